"""How well a generation of the racing planner drove, from the episodes that it drove."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Merit, Phase
from l2r_planner.learning.hindsight import Hindsight
from l2r_planner.learning.mapping import FLYING_LAPS, Pass
from l2r_planner.memory.places import Place

_CRASH_COST_S, _MIN_STEPS = 10.0, 200
_DEMONSTRATED = -1  # In place of an episode, so that it is never set against a mapped lap.


def merit_of(
    drives: Mapping[int, tuple[Episode, Hindsight]],
    phase: Phase,
    places: Sequence[tuple[Place, list[Pass]]],
) -> Merit | None:
    """`drives` are by episode number. None if they are too short to tell."""
    crashes = sum(episode.failed for episode, _ in drives.values())
    for place, passes in places:
        if mine := [each for each in passes if each.episode in drives]:
            # How soon the car finds its place depends on its start, so only last laps count.
            laps_s = [lap_s for each in mine if (lap_s := each.last_lap_s(place.length_m))]
            if not laps_s and not crashes:
                return None
            lap_s = np.mean(laps_s or math.inf) + _CRASH_COST_S * crashes
            return Merit(worth=place.length_m / lap_s, phase=phase, circuit=passes[0].episode)
    steps = sum(len(episode) for episode, _ in drives.values())
    if steps < _MIN_STEPS and not crashes:
        return None
    ideal_s = sum(seen.ideal_s for _, seen in drives.values())
    driven_s = sum(float(episode.spans_s.sum()) for episode, _ in drives.values())
    worth = ideal_s / (driven_s + _CRASH_COST_S * crashes)
    return Merit(worth=worth, phase=phase, circuit=None)


def paid_merit(races: Sequence[Episode], lap_worth: float) -> Merit | None:
    """By how soon each earned its last lap's worth of reward. None if none had a flying lap."""
    laps_s = []
    for episode in races:
        paid = np.flatnonzero(episode.rewards > 0)
        totals = np.maximum.accumulate(np.cumsum(episode.rewards, dtype=float)[paid])
        if len(paid) and totals[-1] > FLYING_LAPS * lap_worth:
            times_s = episode.times_s[paid]
            laps_s.append(times_s[-1] - np.interp(totals[-1] - lap_worth, totals, times_s))
    if not laps_s:
        return None
    lap_s = np.mean(laps_s) + _CRASH_COST_S * sum(each.failed for each in races)
    return Merit(worth=lap_worth / lap_s, phase=races[-1].phase, circuit=_DEMONSTRATED)
