"""Why a fault happened."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from l2r_planner.core.plan import Plan
from l2r_planner.core.types import KPH_PER_MPS
from l2r_planner.core.wording import rule_words
from l2r_planner.evaluation.evidence import Evidence
from l2r_planner.evaluation.ticks import Tick
from l2r_planner.learning.agent import Agent, Mind
from l2r_planner.store.run import Run


class Cause(StrEnum):
    BAD_MASK = "bad mask"
    UNFAMILIAR = "unfamiliar place"
    BAD_MEMORY = "bad memory"
    WRONG_PLACE = "wrong place estimate"
    TOO_FAST = "too fast"
    LATE = "late command"
    VEHICLE = "outside the planner"
    UNCLEAR = "unclear"


class Verdict(NamedTuple):
    cause: Cause
    evidence: list[str]
    span: str
    """The seconds that it rests on, in words."""
    cited: list[int]
    """The episodes behind those decisions, the most cited first."""
    plan: Plan | None
    stop: str = ""
    """The gate's reason, if it stopped the car."""


_BY_GATE = {
    Cause.BAD_MASK: ("black_frames", "wrong_camera", "no_road"),
    Cause.UNFAMILIAR: ("unfamiliar",),
    Cause.LATE: ("stale_camera", "stale_odometry", "stale_command", "late_frames", "gate_stalled"),
}
_WAIT_S, _DELAY_S, _DELAY_FIT = 0.35, 0.25, 1.5
_UNSURE, _RAGGED, _LOST, _FAMILIAR = 0.5, 0.2, 0.3, 0.73
_MISFIT_RAD, _BETTER, _SHIFT_M, _BOLD = 0.2, 2.0, 16.0, 1.25
_SHORTFALL_MPS2, _HARD_MPS2 = 3.0, 7.0


def _late(seen: Evidence) -> str | None:
    delay_s, gain = seen.delay
    if seen.longest_wait_s > _WAIT_S:
        return f"The car went {seen.longest_wait_s:.1f} s too long without a new command."
    if delay_s > _DELAY_S and gain > _DELAY_FIT:
        return (
            f"The car answered its steering {delay_s:.1f} s late: that fits the yaw rate "
            f"{gain:.1f} times as well as no delay."
        )
    return None


def _bad_mask(seen: Evidence) -> str | None:
    if seen.unsure_share > _UNSURE:
        size = "larger than" if seen.unsure_share > 1 else "over half as large as"
        return f"The U-Net could not tell road from the rest in an area {size} the road it found."
    if seen.ragged_share > _RAGGED:
        return f"{seen.ragged_share:.0%} of the masks was holes, or pieces apart from the road."
    return None


def _wrong_place(seen: Evidence) -> str | None:
    found = seen.placing
    if found and abs(found.shift_m) >= _SHIFT_M and found.misfit > _BETTER * found.shifted_misfit:
        return (
            f"The road fits the remembered lap {found.misfit / found.shifted_misfit:.1f} times as "
            f"well {abs(found.shift_m):.0f} m {'further on' if found.shift_m > 0 else 'back'} as "
            "where the car took itself to be."
        )
    return None


def _bad_memory(seen: Evidence) -> str | None:
    if (found := seen.placing) and found.shifted_misfit > _MISFIT_RAD:
        return (
            f"The road's direction is {math.degrees(found.shifted_misfit):.0f} degrees off the "
            "remembered lap's, and no other place within 100 m fits it."
        )
    if seen.boldness > _BOLD:
        return f"The cited memories allowed {seen.boldness:.1f} times the speed that the views do."
    return None


def _unfamiliar(seen: Evidence) -> str | None:
    if seen.familiarity < _FAMILIAR:
        return f"The last views were only {seen.familiarity:.0%} familiar; 90% is usual."
    if seen.lost_share > _LOST:
        return f"Memory had nothing like {seen.lost_share:.0%} of the last views."
    return None


def _overdriven(seen: Evidence) -> str | None:
    if seen.shortfall_mps2 > _SHORTFALL_MPS2:
        return f"The car slowed or turned {seen.shortfall_mps2:.1f} m/s² less than it was asked to."
    return None


def _at_the_limit(seen: Evidence) -> str | None:
    if seen.cornering_mps2 > _HARD_MPS2:
        return f"It cornered at {seen.cornering_mps2:.1f} m/s²."
    return None


# A cause comes before those that it would bring about.
_SIGNS: list[tuple[Cause, Callable[[Evidence], str | None]]] = [
    (Cause.LATE, _late),
    (Cause.BAD_MASK, _bad_mask),
    (Cause.WRONG_PLACE, _wrong_place),
    (Cause.BAD_MEMORY, _bad_memory),
    (Cause.UNFAMILIAR, _unfamiliar),
    (Cause.TOO_FAST, _overdriven),
    (Cause.TOO_FAST, _at_the_limit),
]


def weigh(seen: Evidence) -> tuple[Cause, list[str]]:
    """The cause, and every sign that there is, the deciding one first."""
    found = [(cause, told) for cause, sign in _SIGNS if (told := sign(seen))]
    if not found:
        return Cause.UNCLEAR, ["Timing, masks, memory and grip all look usual."]
    return found[0][0], [told if cause is found[0][0] else f"Also: {told}" for cause, told in found]


class Judge:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._kept = {each.number: each for each in run.kept_generations()}
        self._current = run.trained().number
        self._agent = lru_cache(2)(lambda number: Agent(self._kept[number], run.config))

    def mind(self) -> Mind:
        return self._agent(self._current).mind

    def verdict(self, ticks: Sequence[Tick]) -> Verdict:
        """`ticks` are an unbroken drive whose last has the fault."""
        last, scale = ticks[-1], self._run.config.scale
        seen = Evidence(
            ticks, self._agent(last.generation if last.generation in self._kept else self._current)
        )
        cause, evidence = weigh(seen)
        if last.detail:
            told = next(
                (c for c, reasons in _BY_GATE.items() if last.fault in reasons), Cause.VEHICLE
            )
            # A car that has left the road sees none, whatever took it off.
            cause = cause if last.fault == "no_road" and seen.has_left_road else told
            evidence = [
                f"The gate stopped the car: {last.detail}.",
                *evidence * (cause is not told),
            ]
        first = seen.approach[-1]
        if first.odometry.speed_mps >= 0:
            kph = first.odometry.speed_mps / scale.time * KPH_PER_MPS
            evidence.append(
                f"Just before, the odometry showed {kph:.0f} km/h. The planner drove "
                f"{rule_words(first.decision.rule)}, and the speed was held by {first.held_by}."
            )
        if not last.is_recorded:
            evidence.append("The log's own driver had the controls, and not this run.")
        span = " to ".join(f"{seen.recent[at].time_s / scale.time:.1f}" for at in (0, -1))
        cited = Counter(t.decision.support[0].episode for t in seen.recent if t.decision.support)
        episodes, stop = [n for n, _ in cited.most_common()], last.fault if last.detail else ""
        return Verdict(cause, evidence, span, episodes, last.plan, stop)
