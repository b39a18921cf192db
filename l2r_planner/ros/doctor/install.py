"""Whether this host can drive a run. It needs no ROS."""

import time
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from l2r_planner.core.errors import PlannerError
from l2r_planner.core.types import STEP_S, Observation, Odometry
from l2r_planner.learning.agent import Agent
from l2r_planner.ros.environment import require_ros, shell_domain
from l2r_planner.store.run import Run

_LIBRARIES = ("numpy", "scipy", "cv2", "onnxruntime")
_FRAMES = 20


class Finding(NamedTuple):
    check: str
    level: str
    """ok, unchecked, warning or failed."""
    text: str


def judged(check: str, text: str, problem: str, level: str = "failed") -> Finding:
    return (
        Finding(check, level, f"{text}; {problem}".lstrip("; "))
        if problem
        else Finding(check, "ok", text)
    )


def check_install(run: Run) -> Iterator[Finding]:
    yield Finding(
        "libraries", "ok", ", ".join(f"{n} {import_module(n).__version__}" for n in _LIBRARIES)
    )
    trains = (
        "torch is there" if find_spec("torch") else "no torch: this host drives, but cannot train"
    )
    yield Finding("training", "ok", trains)
    yield _ros()
    try:
        yield _speed(run)
    except PlannerError as error:
        yield Finding("run", "failed", str(error))


def _ros() -> Finding:
    try:
        require_ros()
        from rclpy.utilities import get_rmw_implementation_identifier

        middleware = get_rmw_implementation_identifier()
    except (PlannerError, ImportError, RuntimeError) as error:
        return Finding("ros", "failed", str(error))
    domain = shell_domain()
    ackermann = "with" if find_spec("ackermann_msgs") else "without"
    return Finding("ros", "ok", f"{middleware}, domain {domain}, {ackermann} ackermann_msgs")


def _speed(run: Run) -> Finding:
    agent, spans_s = Agent(run.trained(), run.config), []
    frame = np.random.default_rng(0).integers(256, size=(384, 512, 3), dtype=np.uint8)
    for step in range(_FRAMES):
        started_s = time.perf_counter()
        agent.think(Observation(step * STEP_S, frame, Odometry(1.0, 0.0)))
        spans_s.append(time.perf_counter() - started_s)
    span_s, step_s = float(np.median(spans_s)), run.config.scale.step_s
    text = f"{run.path}, generation {agent.generation.number}: {1000 * span_s:.1f} ms a frame"
    return judged(
        "run", text, f"too slow for a step of {1000 * step_s:.0f} ms" * (span_s > step_s / 2)
    )
