"""Trains and tests the planner under one seed."""

import resource
import time
from pathlib import Path

from l2r_planner.benchmarks.trial import Result, Trial
from l2r_planner.evaluation.evaluate import camera_driver
from l2r_planner.evaluation.masks import segmentation_iou
from l2r_planner.learning import loop
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.local import local_rig
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import Run

IOU_FRAMES = 200


def measure_planner(trial: Trial, folder: Path) -> Result:
    """Leaves the trained run in `folder`, which must be empty."""
    run, marks = Run(folder, trial.config), trial.marks
    curve: list[tuple[int, float]] = []
    started_s, testing_s = time.monotonic(), 0.0
    with local_rig(run) as rig:
        for _, _, tally in loop.train(rig, trial.config):
            if tally.generation and tally.steps >= marks[len(curve)]:
                paused_s, agent = time.monotonic(), Agent(run.trained(), run.config)
                score = trial.test(camera_driver(agent))
                curve += [(tally.steps, score.success_pct)] * (
                    sum(mark <= tally.steps for mark in marks) - len(curve)
                )
                testing_s += time.monotonic() - paused_s
    return Result(
        score=score,
        curve=curve,
        crashes=tally.crashes,
        wall_s=time.monotonic() - started_s - testing_s,
        peak_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        mask_iou={
            Path(track).stem: segmentation_iou(
                agent.segmenter, Simulator(load_track(track)), trial.seed, IOU_FRAMES
            )
            for track in trial.test_tracks
        },
    )
