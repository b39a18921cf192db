"""What the seconds before a fault show. It uses only what a car records, never the truth."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from l2r_planner.core.road import NODE_M, Reading
from l2r_planner.core.types import CUES, STEP_S, Floats
from l2r_planner.evaluation.masks import iou
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.learning.agent import Agent
from l2r_planner.memory.places import Place
from l2r_planner.memory.racing import RacingMemory
from l2r_planner.perception import outline
from l2r_planner.perception.view import fitted_mask, largest_piece

HISTORY_STEPS, FILMED_STEPS = 150, 40
RECENT_S = 4.0
_LEAVING_STEPS = 5  # In the last of them the car is off its line, and every view is strange.
_UNSURE_LOGIT, _MOST_DELAY_STEPS, _FIT_STEPS, _FIT_MPS = 2.0, 7, 50, 5.0
_SHIFTS_M = np.arange(-100.0, 101.0, 4.0)
_SEEN_NODES, _SLIDING = 10, 0.6


class Placing(NamedTuple):
    """How the road that was seen and driven fits the remembered one; misfits are in radians."""

    misfit: float
    shift_m: float
    """How much further along the lap it fits best."""
    shifted_misfit: float


class Evidence:
    """`ticks` are one unbroken drive up to the fault. NaN is what they cannot tell."""

    def __init__(self, ticks: Sequence[Tick], agent: Agent) -> None:
        self._ticks, self._agent = ticks, agent
        self.recent = [each for each in ticks if ticks[-1].time_s - each.time_s < RECENT_S]
        self.approach = self.recent[:-_LEAVING_STEPS] or self.recent
        self._racing = agent.memory if isinstance(agent.memory, RacingMemory) else None

    @cached_property
    def longest_wait_s(self) -> float:
        """The most that a frame waited for its command, or a command for the next, past a step."""
        ticks = self._ticks[-len(self.recent) - 1 :]
        gaps_s = np.diff([each.time_s for each in self._ticks])
        usual_s = float(np.median(gaps_s)) if len(gaps_s) else STEP_S
        waits_s = [
            *(np.diff([each.time_s for each in ticks]) - usual_s),
            *(t.latency_s for t in ticks),
        ]
        return float(np.nanmax([0.0, *waits_s, ticks[-1].held_s - usual_s]))

    @cached_property
    def delay(self) -> tuple[float, float]:
        """The delay with which the steering best explains the yaw rate, and by what factor."""
        rows = np.array([(*t.odometry, *t.applied, STEP_S) for t in self._ticks])
        rows = rows[-_FIT_STEPS - _MOST_DELAY_STEPS :]
        moving = rows[_MOST_DELAY_STEPS:, 0] > _FIT_MPS
        if not (self._racing and moving.sum() > 10 and np.isfinite(rows).all()):
            return math.nan, math.nan
        windows = np.array([rows[_MOST_DELAY_STEPS:]] * (_MOST_DELAY_STEPS + 1))
        for late, window in enumerate(windows):
            window[:, 2:4] = rows[_MOST_DELAY_STEPS - late : len(rows) - late, 2:4]
        misses = np.abs(self._racing.car.replay(windows)[1] - windows[..., :2])[:, moving, 1].mean(
            1
        )
        return float(misses.argmin() * STEP_S), float(misses[0] / max(misses.min(), 1e-6))

    @cached_property
    def unsure_share(self) -> float:
        """The pixels that the U-Net could not decide, over those of the road."""
        frames = [each.frame for each in self.approach if each.frame is not None]
        if not frames or not self._agent.generation.networks().segmenter:
            return math.nan
        logits = np.array([self._agent.segmenter.logits(frame) for frame in frames[::2]])
        return float((np.abs(logits) < _UNSURE_LOGIT).sum() / max((logits > 0).sum(), 1))

    @cached_property
    def ragged_share(self) -> float:
        """How much of the masks is holes, or pieces apart from the road."""
        view, shares = self._agent.mind.config.view, []
        for mask in (fitted_mask(t.mask, view) for t in self.approach if t.mask is not None):
            whole = outline.painted(outline.trace(mask)) if self._racing else largest_piece(mask)
            shares.append(1 - iou(mask, whole) if mask.any() else 1.0)
        return float(np.mean(shares)) if shares else math.nan

    @property
    def has_left_road(self) -> bool:
        """Whether the road slid out of the masks, and did not vanish from one to the next."""
        areas = [np.count_nonzero(each.mask) for each in self.recent if each.mask is not None]
        return len(areas) > 1 and -np.diff(areas).min() < _SLIDING * max(areas)

    @cached_property
    def lost_share(self) -> float:
        return float(np.mean([each.decision.is_lost for each in self.approach]))

    @cached_property
    def familiarity(self) -> float:
        told = [t.decision.familiarity for t in self.approach if t.decision.familiarity is not None]
        return float(np.mean(told)) if told else math.nan

    @cached_property
    def cornering_mps2(self) -> float:
        return float(np.max([abs(math.prod(each.odometry)) for each in self.recent]))

    @cached_property
    def shortfall_mps2(self) -> float:
        """How much less the car slowed or turned than it was asked, in its worst half second."""
        rows = np.array([(*t.odometry, *t.applied, STEP_S) for t in self.recent])
        if not (self._racing and len(rows) > 8 and np.isfinite(rows).all()):
            return math.nan
        foreseen, (speeds, yaws) = self._racing.car.replay(rows[None])[1][0], rows[:, :2].T
        unbraked = (speeds - foreseen[:, 0]) / STEP_S
        unturned = np.abs(foreseen[:, 1] - yaws) * speeds * 3
        return float(np.convolve(np.maximum(unbraked, unturned)[3:], np.ones(5) / 5, "valid").max())

    @cached_property
    def boldness(self) -> float:
        """The safe speed of the cited memories, over what the views themselves suggest."""
        ratios = [
            tick.decision.support[0].value / math.exp(row[-2])
            for tick, row in self._readings
            if tick.decision.rule == "first_sight" and tick.decision.support
        ]
        return float(np.median(ratios)) if ratios else math.nan

    @cached_property
    def placing(self) -> Placing | None:
        """None unless the car took itself to be on a practised circuit."""
        placed = [each for each in self._readings if each[0].decision.station_m is not None]
        if not (
            self._racing and placed and placed[-1][0].generation == self._agent.generation.number
        ):
            return None
        found = [self._placing(place, placed[-1][0]) for place in self._racing.places]
        return min(found, key=lambda each: each.shifted_misfit, default=None)

    @cached_property
    def _readings(self) -> list[tuple[Tick, Floats]]:
        """From the masks, as the recorded latents may be of a generation that is gone."""
        if not self._racing:
            return []
        encode, read = self._agent.encoder.latent, self._agent.mind.reader.read
        return [(t, read(encode(t.mask)[:-CUES])) for t in self.recent if t.mask is not None]

    def _placing(self, place: Place, last: Tick) -> Placing:
        """The headings of the whole drive, carried on to the fault, against the lap's."""
        times_s = np.array([each.time_s for each in self._ticks])
        speeds, yaws = np.nan_to_num([each.odometry for each in self._ticks]).T
        spans_s = np.diff(times_s, prepend=times_s[0])
        driven_m, headings = np.cumsum(speeds.clip(0) * spans_s), np.cumsum(yaws * spans_s)
        nodes_m = np.arange(0, driven_m[-1], NODE_M)
        trail = np.interp(nodes_m, driven_m, headings)
        # The road's own heading, where it was seen, is better than the car's.
        for tick, row in self._readings[:-_LEAVING_STEPS]:
            at = int(np.searchsorted(times_s, tick.time_s))
            first = round(driven_m[at] / NODE_M)
            seen = headings[at] + Reading.of(row).road.headings[:_SEEN_NODES]
            trail = np.append(trail[:first], seen)
        start_m = (last.decision.station_m or 0) - driven_m[np.searchsorted(times_s, last.time_s)]
        misfits = [
            np.std(place.headings(start_m + shift_m, len(trail)) - trail) for shift_m in _SHIFTS_M
        ]
        near = float(np.min(np.array(misfits)[np.abs(_SHIFTS_M) <= 8]))
        return Placing(near, float(_SHIFTS_M[np.argmin(misfits)]), float(np.min(misfits)))
