"""Laps of an imperfect driver, as the bag that a team would bring."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from l2r_planner.benchmarks.demo_runs import imported
from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import NS_PER_S, STEP_S, Action
from l2r_planner.evaluation.baselines import follow_centre_line
from l2r_planner.labelling.picking import diverse
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.scribe import Scribe
from l2r_planner.logs.writer import BagWriter
from l2r_planner.sim.simulator import Simulator

NOISE, NOISE_TIME_S = 0.15, 0.7
"""The standard deviation of what is added to the steering, and how long it lasts."""
LABELS = 20
_START_NS = 1_700_000_000 * NS_PER_S


def noisy_laps(simulator: Simulator, seed: int, laps: int) -> Iterator[Action]:
    """Drives in one light, from a start that no evaluation has. Yields before each step."""
    simulator.reset(Plan(phase=Phase.RACE, track="", seed=seed, number=1000, laps=laps))
    rng, noise, kept = stream("noisy driver", seed), 0.0, math.exp(-STEP_S / NOISE_TIME_S)
    while True:
        noise = kept * noise + math.sqrt(1 - kept**2) * NOISE * rng.normal()
        steer, accel = follow_centre_line(simulator)
        yield (action := Action(max(-1.0, min(1.0, steer + noise)), accel))
        if simulator.step(action).done:
            return


def record_laps(simulator: Simulator, seed: int, laps: int, bag: Path) -> Score:
    """The bag has frames, odometry and the commands with their noise, and nothing else."""
    with closing(BagWriter(bag)) as writer:
        scribe = Scribe(writer)
        for action in noisy_laps(simulator, seed, laps):
            seen = simulator.observe()
            scribe.add(_START_NS + round(seen.time_s * NS_PER_S), seen.frame, seen.odometry, action)
    return simulator.score()


def dataset_of_laps(
    simulator: Simulator, folder: Path, laps: int = 5, seed: int = 0
) -> tuple[Dataset, Score]:
    """Recorded and imported. The frames that `label` picks get true masks, as if drawn."""
    score = record_laps(simulator, seed, laps, folder / "laps.mcap")
    labels = Labels(imported(folder / "laps.mcap", folder / "dataset"))
    (folder / "laps.mcap").unlink()
    picked = set(diverse(labels.frames(), LABELS))
    for number, _ in enumerate(noisy_laps(simulator, seed, laps)):
        if (name := labels.dataset.recordings[0].name(number)) in picked:
            labels.write(name, simulator.true_mask())
    return labels.dataset, score
