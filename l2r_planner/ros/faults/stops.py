"""How soon the vehicle is told to stop, whether that holds, and whether it can drive again."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from l2r_planner.core.errors import ConfigError, GraphError
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.ros.faults.injuries import INJURIES, OLD_BUTTONS, Injury, killed
from l2r_planner.ros.faults.rig import Rig, car_rig
from l2r_planner.ros.faults.updates import small_run
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.vehicle.gate import State

_WATCH_S, _HELD_S, _STANDING_MPS = 0.3, 0.4, 0.3
_REJOIN_S = 45.0


class Trial(NamedTuple):
    stop_ms: float
    """From the fault to the stop that no order to move followed."""
    reason: str
    held: bool
    """Whether it stayed stopped once the fault was mended."""
    gap_ms: float
    """The longest silence between stops."""
    rejoin_s: float | None
    """From mending it to driving again, if it did."""
    peak_of_cap: float
    """The car's highest true speed after the fault."""


def trial(rig: Rig, injury: Injury, delay_s: float) -> Trial:
    with injury.prepare(rig) as cause:
        while True:
            rig.drive()
            rig.wait(
                lambda: rig.car.speed_mps >= injury.least_mps or not rig.is_driving, "some speed"
            )
            rig.pause(delay_s)
            if rig.is_driving and rig.moved_since(time.monotonic() - delay_s):
                break
        caused_s, rig.car.peak_mps = time.monotonic(), 0.0
        cause()
        if injury.silences_gate:
            rig.wait(
                lambda: rig.car.heard[-1][0] > caused_s and rig.car.heard[-1][1].drive <= 0,
                "a stop",
            )
        else:
            rig.wait(lambda: not rig.is_driving, "the gate to notice")
        rig.pause(_WATCH_S)
        reason = rig.gate.reason
        if not (injury.silences_gate or rig.car.by_hand):
            rig.wait(lambda: rig.car.speed_mps < _STANDING_MPS, "the car to stand")
    mended_s = time.monotonic()
    if injury.silences_gate:
        rig.wait(lambda: rig.gate.state is State.FAULT or rig.moved_since(mended_s), "the gate")
        reason = rig.gate.reason
    rig.pause(_HELD_S * injury.latches)
    moved_s = rig.last_move_s()
    rig.wait(lambda: rig.car.heard[-1][0] > max(moved_s, caused_s), "a stop")
    stops_s = [at_s for at_s, _ in rig.car.heard if at_s > max(moved_s, caused_s)]
    gap_s = float(np.diff(stops_s).max(initial=0))
    rejoin_s, peak = None, rig.car.peak_mps / rig.options.gate.top_mps
    with suppress(GraphError):
        rig.drive(_REJOIN_S)
        rejoin_s = time.monotonic() - mended_s
    stop_ms = 1000 * (stops_s[0] - caused_s)
    return Trial(stop_ms, reason, moved_s < mended_s, 1000 * gap_s, rejoin_s, peak)


def bench_stops(
    folder: Path, given: Mapping[str, Any], repeats: int, only: list[str], progress: Progress
) -> list[dict[str, Any]]:
    """Each fault gets a new graph, as does the next trial after a node has not rejoined."""
    faults = {name: (more, each) for more, group in _graphs(folder) for name, each in group.items()}
    for name in set(only) - faults.keys():
        raise ConfigError(f"there is no fault {name!r}; choose from {', '.join(faults)}")
    rows = []
    for name in only or faults:
        (more, injury), rng, trials = faults[name], stream(name), list[Trial]()
        while len(trials) < repeats:
            shutil.rmtree(folder / "bag", ignore_errors=True)
            with car_rig(folder, {"gate.top_mps": 10.0, **given, **more}) as rig:
                while len(trials) < repeats:
                    trials.append(trial(rig, injury, rng.uniform(0.3, 0.5)))
                    progress(name, len(trials), repeats)
                    if trials[-1].rejoin_s is None:
                        break
        rows.append(_row(name, injury, trials) | {"bags": len(os.listdir(folder / "black_box"))})
        shutil.rmtree(folder / "black_box")
    return rows


def _graphs(folder: Path) -> Iterator[tuple[dict[str, Any], dict[str, Injury]]]:
    yield {}, INJURIES
    yield {"vehicle.joy_topic": "joy"}, {"enable 60 s old": OLD_BUTTONS}
    learning = {"run": str(small_run(folder / "stops").path), "car.trainer": "local"}
    yield learning, {"kill -9 trainer": killed("trainer")}
    yield {"record.bag": str(folder / "bag")}, {"kill -9 recorder": killed("recorder")}
    export = Run.open(STARTER_PATH).copy_to(folder / "export", as_export=True)
    yield {"run": str(export.path), "car.trainer": "remote"}, {"kill -9 courier": killed("courier")}
    yield {"one_process": True}, {"kill -9 stack": killed("stack")}


def _row(name: str, injury: Injury, trials: list[Trial]) -> dict[str, Any]:
    stops_ms = [each.stop_ms for each in trials]
    return {
        "fault": name,
        "trials": len(trials),
        "limit_ms": injury.limit_ms,
        "in_time": sum(each <= injury.limit_ms for each in stops_ms),
        "median_ms": float(np.median(stops_ms)),
        "worst_ms": max(stops_ms),
        "right_reason": sum(each.reason in injury.reasons for each in trials),
        "held": sum(each.held for each in trials),
        "gap_ms": max(each.gap_ms for each in trials),
        "peak_of_cap": max(each.peak_of_cap for each in trials),
        "rejoined": sum(each.rejoin_s is not None for each in trials),
        "rejoin_s": max(each.rejoin_s or 0.0 for each in trials),
    }
