"""`bench simulator`: its speed, its limit speeds, and its masks against Arrival's."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from l2r_planner.benchmarks.arrival import compare_with_arrival
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.evaluation.baselines import follow_centre_line
from l2r_planner.sim.limit import limit_kph
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track


def bench_simulator(
    tracks: Sequence[str], steps: int, arrival: Path | None, progress: Progress
) -> dict[str, Any]:
    cv2.setNumThreads(1)
    circuits, found = [load_track(track) for track in tracks], []
    for track, circuit in zip(tracks, circuits, strict=True):
        found.append(
            {
                "track": Path(track).stem,
                "length_m": circuit.length_m,
                "limit_kph": limit_kph(circuit),
                "rgb_steps_per_s": _steps_per_s(Simulator(circuit), steps),
            }
        )
        progress("Circuits", len(found), len(tracks))
    return {"circuits": found} | ({"arrival": compare_with_arrival(arrival)} if arrival else {})


def _steps_per_s(simulator: Simulator, steps: int) -> float:
    """Car, referee and frame, while the MPC drives; its own time is left out."""
    simulator.reset(Plan(phase=Phase.RACE, track="", seed=0))
    spent_s = 0.0
    for _ in range(steps):
        action = follow_centre_line(simulator)
        started_s = time.perf_counter()
        simulator.step(action)
        simulator.observe()
        spent_s += time.perf_counter() - started_s
    return steps / spent_s
