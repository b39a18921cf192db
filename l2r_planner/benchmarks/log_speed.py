"""How exact, fast and small the commands for logs are. Each is timed as a process of its own."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from mcap.reader import make_reader

from l2r_planner.benchmarks.demo_runs import fresh
from l2r_planner.benchmarks.jobs import Row
from l2r_planner.benchmarks.noisy_laps import noisy_laps
from l2r_planner.core.errors import GraphError
from l2r_planner.core.types import NS_PER_S, STEP_S
from l2r_planner.logs.scribe import Scribe
from l2r_planner.logs.writer import BagWriter
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track

_TRACK, _HD, _CAMERA_HZ = "generated:1", (1280, 720), 30


def own_bag(out: Path) -> list[Row]:
    """Two races of three laps over the nodes, with an update between them."""
    folder = fresh(out / "own-bag")
    bag, run = folder / "bag", folder / "run"
    _timed("drive", "starter", "--track", _TRACK, "--record", bag, "--out", run)
    told, wall_s, _ = _timed("replay", run, bag, "--as-recorded")
    return [
        {key: told[key] for key in ("frames", "identical_pct", "latency_p50_ms")}
        | {"times_real_time": told["frames"] * STEP_S / wall_s}
    ]


def big_bag(out: Path, gigabytes: float) -> list[Row]:
    """Raw HD frames at 30 Hz with a sensor's noise, uncompressed as in rosbag2."""
    folder, simulator = fresh(out / "big-bag"), Simulator(load_track(_TRACK))
    bag, frames = folder / "big.mcap", count()
    noise = np.random.default_rng(0).integers(0, 6, (*_HD[::-1], 3), np.uint8)
    with closing(BagWriter(bag, compress=False)) as writer:
        scribe = Scribe(writer)
        for action in noisy_laps(simulator, 0, laps=100):
            seen = simulator.observe()
            frame = np.asarray(cv2.add(cv2.resize(seen.frame, _HD), noise), np.uint8)
            for _ in range(round(_CAMERA_HZ * STEP_S)):
                scribe.add(
                    NS_PER_S + next(frames) * NS_PER_S // _CAMERA_HZ, frame, seen.odometry, action
                )
            if (size := bag.stat().st_size) >= gigabytes * 10**9:
                break
    try:
        told, wall_s, peak_mb = _timed("import", bag, "--out", folder / "dataset")
        replay_s = _timed("replay", "starter", bag)[1]
        inspect_s, started_s = _timed("inspect", bag)[1], time.monotonic()
        with bag.open("rb") as file:
            messages = sum(1 for _ in make_reader(file).iter_messages())
        peer_s = time.monotonic() - started_s
    finally:
        bag.unlink()
    return [
        {
            "gigabytes": size / 10**9,
            "messages": messages,
            "frames": told["frames"],
            "import_s": wall_s,
            "peak_mb": peak_mb,
            "inspect_s": inspect_s,
            "mcap_library_s": peer_s,
            "replay_times_real_time": told["duration_s"] / replay_s,
        }
    ]


def _timed(*arguments: object) -> tuple[Row, float, float]:
    """The command's answer, its seconds from start to end, and its peak of memory in MB."""
    line = [sys.executable, "-m", "l2r_planner", *map(str, arguments), "--json"]
    started_s, peak_kb = time.monotonic(), 0
    with subprocess.Popen(line, stdout=subprocess.PIPE) as child:
        while child.poll() is None:  # `ru_maxrss` would count this process too.
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak_kb = int(found[1]) if found else peak_kb
            time.sleep(0.02)
        if child.returncode:
            raise GraphError(f"`l2r-planner {arguments[0]}` failed")
        wall_s = time.monotonic() - started_s
        return json.loads(child.communicate()[0]), wall_s, peak_kb * 1024 / 10**6
