"""Shows an agent a log, frame by frame. The car goes where the recorded driver took it."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from l2r_planner.core.ahead import ahead
from l2r_planner.core.errors import LogError
from l2r_planner.core.types import NS_PER_S, Decision, Mask, Odometry
from l2r_planner.evaluation.masks import iou
from l2r_planner.learning.agent import Agent, Thought
from l2r_planner.logs.steps import Step
from l2r_planner.memory.demos import Demos
from l2r_planner.perception.lens import corrected_mask, lens_for
from l2r_planner.perception.view import frame_mask, view_mask
from l2r_planner.store.run import Run

_BATCH, _ASSUMED_MPS = 8, 10.0


class Moment(NamedTuple):
    """One frame of a replay. What is unknown is NaN."""

    frame: int
    time_s: float
    recorded_steer: float
    recorded_accel: float
    last_steer: float
    steer: float
    accel: float
    familiarity: float
    mask_iou: float
    latency_ms: float
    """The processor's time from the frame to the command."""
    trained_on: bool
    generation: int | None
    """That of the recorded driver, in a bag of our own graph."""
    reason: str
    told_steer: float
    """What it would steer if it were told the recorded past actions, as in shadow driving."""
    told_accel: float


class Sight(NamedTuple):
    mask: Mask
    overlap: float
    spent_s: float


class Replayer:
    """The agent takes its own actions as applied, as when it drives. A second pilot gets the same
    latents, and is told the recorded actions.

    `as_recorded` changes generations where the graph did.
    """

    thought: Thought
    """That of the last step."""

    def __init__(self, run: Run, as_recorded: bool = False) -> None:
        self._run, self._as_recorded = run, as_recorded
        self._agent = self._first = Agent(run.trained(), run.config)
        self._told = self._agent.mind.pilot(None)
        self._sources = run.sources(self._agent.generation)
        self._last: Step | None = None
        self.assumed_mps: float | None = None
        """The speed that the agent was told, where it needs odometry and the log has none."""
        self._mismatch = ""

    @property
    def notes(self) -> list[str]:
        """Of the steps so far."""
        notes = [f"wrong camera: {self._mismatch}"] if self._mismatch else []
        if self.assumed_mps:
            notes.append(
                f"the log has no odometry, so {self._run.path} steers as at a steady "
                f"{self.assumed_mps / self._run.config.scale.time:.1f} m/s; familiarity and mask "
                "IoU do not depend on that"
            )
        return notes

    def look(self, step: Step) -> Sight:
        """It keeps no state, so it may run ahead of `decide`. A run has one U-Net for good."""
        view = self._run.config.view
        if step.frame is None:
            assert step.mask is not None
            return Sight(view_mask(step.mask, view), math.nan, 0.0)
        segmenter, started_s = self._first.segmenter, time.thread_time()
        lens = lens_for(self._run.config, step.camera, *step.frame.shape[:2])
        mask = segmenter.road_mask(lens.corrected(step.frame))
        spent_s, self._mismatch = time.thread_time() - started_s, lens.mismatch
        if step.mask is None:
            return Sight(mask, math.nan, spent_s)
        truth = corrected_mask(self._run.config, step.camera, step.mask, *step.frame.shape[:2])
        return Sight(mask, iou(frame_mask(mask, view, *truth.shape), truth), spent_s)

    def decide(self, step: Step, sight: Sight, is_own: bool) -> Moment:
        self._begin(step, is_own)
        agent = self._agent
        odometry = step.odometry
        if agent.mind.needs_odometry and math.isnan(odometry.speed_mps):
            usual_mps = agent.memory.usual_mps if isinstance(agent.memory, Demos) else _ASSUMED_MPS
            odometry, self.assumed_mps = Odometry(float(usual_mps), 0.0), float(usual_mps)
        started_s, stamp_s = time.thread_time(), step.stamp_ns / NS_PER_S
        self.thought = agent.think_of(sight.mask, stamp_s, odometry)
        decision = self.thought.decision
        latency_ms = 1000 * (sight.spent_s + time.thread_time() - started_s)
        # A message carries single precision, and the planner goes on from its own double.
        told = self._told.decide(stamp_s, self.thought.latent, odometry).action.as_sent
        if not (told == step.action or math.isnan(step.action.steer)):
            self._told.overruled(step.action)
        last, self._last = self._last, step
        return Moment(
            step.number,
            step.time_s,
            *step.action,
            last.action.steer if last and not last.ending else 0.0,
            *decision.action.as_sent,
            _familiarity(decision),
            sight.overlap,
            latency_ms,
            any(
                s.fingerprint == step.log and s.start_s <= step.time_s <= s.end_s
                for s in self._sources
            ),
            step.generation,
            decision.reason,
            *told,
        )

    def _begin(self, step: Step, is_own: bool) -> None:
        """Our own planner node lives on through a fault, and starts anew with each plan."""
        if self._as_recorded and step.generation != self._agent.generation.number:
            kept = {each.number: each for each in self._run.kept_generations()}
            if step.generation not in kept:
                raise LogError(
                    f"the frame at {step.time_s:.1f} s was driven by generation {step.generation}, "
                    f"and {self._run.path} keeps {', '.join(map(str, kept))}; see --start and --end"
                    if step.generation
                    else "--as-recorded is for a bag of our own nodes, with its topic `latent`"
                )
            self._agent = Agent(kept[step.generation], self._run.config)
            self._told = self._agent.mind.pilot(None)
        if step.plan or (self._last and self._last.ending and not is_own):
            self._agent.begin(step.plan)
            self._told = self._agent.mind.pilot(step.plan)


def replay(
    replayers: Sequence[Replayer], steps: Iterable[Step], is_own: bool = False
) -> Iterator[list[Moment]]:
    """What each agent made of each step. Another thread decodes and segments the next few."""
    looked = ((step, [each.look(step) for each in replayers]) for step in steps)
    for step, sights in ahead(looked, _BATCH):
        yield [r.decide(step, s, is_own) for r, s in zip(replayers, sights, strict=True)]


def _familiarity(decision: Decision) -> float:
    """To the paper's planner, a view is familiar if it has a neighbour worth following."""
    return (
        float(decision.rule == "neighbour")
        if decision.familiarity is None
        else decision.familiarity
    )
