"""A long drive with updates: memory, deadlines, and what is left behind."""

import os
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Joy

from l2r_planner.core.progress import Progress
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.faults.rig import Rig, car_rig
from l2r_planner.ros.processes import resident_mb
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.vehicle.gate import State

DEADLINE_S = 0.1
"""For a frame's command, and for any two of the gate's."""
_STINT_S, _PIT_S = 90.0, 3.0


class Stopwatch:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._heard_s, self._stamp_ns = rig, 0.0, 0
        self.latencies_s: list[float] = []
        self.skipped, self.longest_gap_s, self.late_gaps = 0, 0.0, 0
        rig.car.create_subscription(Joy, names.DRIVE, self._on_drive, qos.RECORD)

    def _on_drive(self, message: Joy) -> None:
        now_s, stamp_ns, sent_s = (
            time.monotonic(),
            messages.stamp_of(message),
            self._rig.car.frames_s,
        )
        if self._heard_s:
            self.longest_gap_s = max(self.longest_gap_s, now_s - self._heard_s)
            self.late_gaps += now_s - self._heard_s > DEADLINE_S
        if self._rig.gate.state is State.DRIVING and self._stamp_ns and stamp_ns != self._stamp_ns:
            self.latencies_s.append(now_s - sent_s[stamp_ns])
            self.skipped += sum(self._stamp_ns < each < stamp_ns for each in sent_s)
        self._heard_s = now_s
        self._stamp_ns = stamp_ns if self._rig.gate.state is State.DRIVING else 0


def bench_soak(
    folder: Path, given: Mapping[str, Any], minutes: float, progress: Progress
) -> dict[str, list[dict[str, Any]]]:
    """Each stop is shorter than its update, which so goes on while the car drives again."""
    run = Run.open(STARTER_PATH).copy_to(folder / "soak")
    first, sizes_mb, shared = run.trained().number, defaultdict(list), set(os.listdir("/dev/shm"))
    settings = {**given, "run": str(run.path), "car.trainer": "local", "gate.top_mps": 150.0}
    with car_rig(folder, settings) as rig:
        rig.drive()
        watch, started_s = Stopwatch(rig), time.monotonic()
        while (left_s := 60 * minutes - (time.monotonic() - started_s)) > 0:
            rig.drive()
            until_s = time.monotonic() + min(_STINT_S, left_s)
            while time.monotonic() < until_s and rig.gate.state is State.DRIVING:
                rig.pause(0.5)
            for name, child in rig.nodes.children.items():
                sizes_mb[name].append(resident_mb(child.pid))
            rig.release()
            rig.pause(_PIT_S)
            progress("Minutes", round((time.monotonic() - started_s) / 60), round(minutes))
        rig.nodes.check()
        sessions = {child.pid for child in rig.nodes.children.values()}
    latencies_ms = 1000 * np.array(watch.latencies_s)
    summary = {
        "minutes": minutes,
        "frames": len(latencies_ms),
        "updates": run.trained().number - first,
        "faults": rig.faults,
        "missed": int((latencies_ms > 1000 * DEADLINE_S).sum()) + watch.skipped + watch.late_gaps,
        **{f"p{n}_ms": float(np.percentile(latencies_ms, n)) for n in (50, 99, 100)},
        "gap_ms": 1000 * watch.longest_gap_s,
        "left_processes": _in_sessions(sessions),
        "left_files": len(set(os.listdir("/dev/shm")) - shared),
    }
    memory = [
        {"node": name}
        | {
            f"quarter_{n}_mb": float(part.max(initial=0))
            for n, part in enumerate(np.array_split(sizes, 4), 1)
        }
        for name, sizes in sizes_mb.items()
    ]
    return {"soak": [summary], "memory": memory}


def _in_sessions(leaders: set[int]) -> int:
    """Each node leads a session, which holds whatever it has started."""
    count = 0
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        try:
            count += os.getsid(int(pid)) in leaders
        except OSError:
            continue
    return count
