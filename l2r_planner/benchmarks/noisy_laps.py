"""Laps of an imperfect driver, as the bag that a team would bring."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from l2r_planner.core.plan import Phase, Plan, Score
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import NS_PER_S, STEP_S, Action, Mask
from l2r_planner.evaluation.baselines import follow_centre_line
from l2r_planner.logs.scribe import Scribe
from l2r_planner.logs.writer import BagWriter
from l2r_planner.sim.simulator import Simulator

NOISE, NOISE_TIME_S = 0.15, 0.7
"""The standard deviation of what is added to the steering, and how long it lasts."""
_START_NS = 1_700_000_000 * NS_PER_S


def noisy_laps(simulator: Simulator, seed: int, laps: int) -> Iterator[Action]:
    """Drives in one light, from a start that no evaluation has. Yields each action before it acts."""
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


def true_masks(simulator: Simulator, seed: int, laps: int, frames: set[int]) -> dict[int, Mask]:
    """What a careful user would draw on these frames of that bag."""
    drive = enumerate(noisy_laps(simulator, seed, laps))
    return {number: simulator.true_mask() for number, _ in drive if number in frames}
