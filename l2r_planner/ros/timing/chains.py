"""From frame to command across a car's nodes, beside as many nodes that do nothing."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Bool

from l2r_planner.benchmarks.jobs import Row
from l2r_planner.benchmarks.latency import spread_ms
from l2r_planner.core.errors import GraphError
from l2r_planner.core.types import NS_PER_S, Observation
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.car import car_nodes
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.options import resolve
from l2r_planner.ros.timing import relay
from l2r_planner.ros.transport import transport_variables
from l2r_planner.store.run import Run

_RATES_HZ, _RELAYS, _SLOW_FRAMES = (10, 100), len(names.THINKERS) + 1, 150
_SETTLING_FRAMES, _PATIENCE_S = 20, 60.0


class Feeder(Node):
    """Sends a race's frames at any rate, but stamped a step apart, so that none is thinned out."""

    def __init__(self, step_s: float, frames: str, answers: tuple[type, str]) -> None:
        super().__init__("feeder", namespace=names.NAMESPACE)
        self._frames = self.create_publisher(Image, frames, qos.STREAM)
        self._odometry = self.create_publisher(Odometry, names.ODOMETRY, qos.STREAM)
        self._enable = self.create_publisher(Bool, names.ENABLE, qos.STREAM)
        self.create_subscription(*answers, self._on_answer, qos.RECORD)
        self._step_ns, self._stamp_ns = round(step_s * NS_PER_S), time.time_ns()
        self._sent_s: dict[int, float] = {}
        self._latencies_s: list[float] = []
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def connect(self, seen: Observation, check: Callable[[], None]) -> None:
        until_s = time.monotonic() + _PATIENCE_S
        while len(self.feed([seen] * _SETTLING_FRAMES, 30)) < _SETTLING_FRAMES:
            check()
            if time.monotonic() > until_s:
                raise GraphError(f"the nodes did not answer every frame within {_PATIENCE_S:g} s")

    def feed(self, seen: Sequence[Observation], rate_hz: float) -> list[float]:
        self._sent_s, self._latencies_s, due_s = {}, [], time.monotonic()
        for each in seen:
            self._stamp_ns += self._step_ns
            frame = messages.frame_to_msg(each.frame, messages.header_at(self._stamp_ns))
            self._enable.publish(Bool(data=True))
            self._odometry.publish(messages.odometry_to_msg(each.odometry, self._stamp_ns))
            self._spin_until(due_s := max(due_s + 1 / rate_hz, time.monotonic()))
            self._sent_s[self._stamp_ns] = time.monotonic()
            self._frames.publish(frame)
            self._spin_until(due_s + 0.8 / rate_hz, lambda: self._stamp_ns not in self._sent_s)
        self._spin_until(time.monotonic() + 0.1)
        return self._latencies_s

    def _spin_until(self, steady_s: float, done: Callable[[], bool] = bool) -> None:
        while (left_s := steady_s - time.monotonic()) > 0 and not done():
            self._spinner.spin_once(timeout_sec=left_s)

    def _on_answer(self, message: Any) -> None:
        if sent_s := self._sent_s.pop(messages.stamp_of(message), None):
            self._latencies_s.append(time.monotonic() - sent_s)


def across_nodes(run: Run, seen: Sequence[Observation], compute_ms: float) -> list[Row]:
    """`ratio` is to the empty chain's time plus `compute_ms`."""
    os.environ |= simulation_variables() | transport_variables()
    with ros_context([]):
        empty, own = list(_empty(run, seen)), list(_own(run, seen))
    return [row | {"ratio": None} for row in empty] + [
        row | {"ratio": row["p50_ms"] / (peer["p50_ms"] + compute_ms)}
        for row, peer in zip(own, empty, strict=True)
    ]


def _empty(run: Run, seen: Sequence[Observation]) -> Iterator[Row]:
    with ExitStack() as stack:
        for number in range(_RELAYS):
            line = [sys.executable, "-m", relay.__name__, str(number)]
            stack.callback(stack.enter_context(subprocess.Popen(line)).kill)
        feeder = Feeder(run.config.scale.step_s, relay.link(0), (Image, relay.link(_RELAYS)))
        yield from _rows("an empty chain", feeder, seen, lambda: None)


def _own(run: Run, seen: Sequence[Observation]) -> Iterator[Row]:
    with TemporaryDirectory(prefix="l2r-planner-") as name:
        given = {"job": "car", "run": str(run.path), "black_box": name, "gate.max_age_s": 0.0}
        options, run = resolve(given | {"gate.mode": "full", "gate.top_mps": 150.0})
        with car_nodes(options, run, names.NAMESPACE, Path(name)) as nodes:
            feeder = Feeder(run.config.scale.step_s, names.CAMERA, (Joy, names.DRIVE))
            yield from _rows("the car's nodes", feeder, seen, nodes.check)


def _rows(
    what: str, feeder: Feeder, seen: Sequence[Observation], check: Callable[[], None]
) -> Iterator[Row]:
    try:
        feeder.connect(seen[0], check)
        for rate_hz in _RATES_HZ:
            frames = seen if rate_hz == _RATES_HZ[-1] else seen[:_SLOW_FRAMES]
            started_s, latencies_s = time.monotonic(), feeder.feed(frames, rate_hz)
            held_hz = len(frames) / (time.monotonic() - started_s - 0.1)
            told = {"what": what, "hz": held_hz, "frames": len(frames)}
            yield told | {"lost": len(frames) - len(latencies_s)} | spread_ms(latencies_s)
    finally:
        feeder.destroy_node()
