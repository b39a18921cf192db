"""Builds the memory of place from the surveys of races and of practice."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from l2r_planner.core.config import RacingConfig
from l2r_planner.core.road import NODE_M, Road
from l2r_planner.core.types import Floats, Ints, Mask
from l2r_planner.learning.hindsight import Hindsight
from l2r_planner.learning.survey import Survey
from l2r_planner.memory.places import LEAST_CLEARANCE, MAX_TRAIL_NODES, Place, count_bends

_MIN_LAP_NODES, _MAX_LAP_NODES, _OVERLAP_NODES = 60, 13_000, 60
_CLOSURE_RAD, _DRIFT_RAD, _DRIFT_SHARE = 0.06, 1.0, 0.2
_WINDOW_NODES, _STRIDE_NODES = (120, MAX_TRAIL_NODES), 30
_PACE_STEP, _CLEARANCE_STEP_M = 0.035, 0.1
_CLOSE_CALL_M, _SETBACK_M = 0.1, 0.4
_TIGHT, _TIGHT_M, _CHICANE_M = 0.35, 2.0, 0.7
_BEFORE_NODES, _AFTER_NODES = 30, 5
_INNER, _MOVED_M = slice(3, -3), 12.0
FLYING_LAPS = 1.5


class Pass(NamedTuple):
    """An episode on a lap: the station, counting on past the line, of each node of its survey."""

    episode: int
    crashed: bool
    hindsight: Hindsight
    survey: Survey
    stations_m: Floats

    @property
    def at_m(self) -> Floats:
        """The station at each step; it never falls."""
        at_m = np.interp(self.survey.station_m, self.survey.nodes_m, self.stations_m)
        return np.maximum.accumulate(at_m)

    def last_lap_s(self, length_m: float) -> float | None:
        """None unless that lap was a flying one."""
        at_m = self.at_m
        if at_m[-1] - at_m[0] < FLYING_LAPS * length_m:
            return None
        # The last steps are left out, as they lie past the end of the survey.
        ends_m = at_m[-1] - 3 * NODE_M - np.array([length_m, 0])
        return float(np.diff(np.interp(ends_m, at_m, self.survey.times_s))[0])


def map_places(
    drives: Mapping[int, tuple[Hindsight, bool]], config: RacingConfig
) -> list[tuple[Place, list[Pass]]]:
    """A place for each layout that some episode lapped, with the one driven last at the end.

    The flags say which episodes crashed.
    """
    layouts: list[tuple[Place, list[Pass]]] = []
    unplaced: list[tuple[int, Survey]] = []

    def pass_of(number: int, survey: Survey, lap: Place) -> Pass | None:
        (seen, crashed), stations_m = drives[number], _align(survey.road, lap)
        return None if stations_m is None else Pass(number, crashed, seen, survey, stations_m)

    for number, (seen, _) in drives.items():
        if (survey := seen.survey) is None:
            continue
        fits = [(*each, own) for each in layouts if (own := pass_of(number, survey, each[0]))]
        same = [(lap, passes, own) for lap, passes, own in fits if _is_same_layout(own, lap)]
        lap = None if same else close_lap(survey.road)
        if lap and (own := pass_of(number, survey, lap)):
            earlier = [found for each in unplaced if (found := pass_of(*each, lap))]
            unplaced = [each for each in unplaced if each[0] not in {p.episode for p in earlier}]
            layouts.append((lap, [*earlier, own]))
        elif fits:
            _, passes, own = (same or fits)[-1]
            passes.append(own)
        else:
            unplaced.append((number, survey))
    layouts.sort(key=lambda layout: layout[1][-1].episode)
    return [(_with_experience(_averaged(lap, own), own, config), own) for lap, own in layouts]


def _is_same_layout(driven: Pass, lap: Place) -> bool:
    """Unless some place differs on each visit, or the distances between the bends have changed."""
    road, stations_m = driven.survey.road, driven.stations_m[:-1]
    differs = lap.differs(stations_m, road.headings, road.half_width_m[:-1])
    visits = _on_lap(differs[_INNER].astype(float), stations_m[_INNER], len(lap))
    is_repeated = np.fmin.reduce(visits, axis=0) > 0.5
    nodes = np.arange(len(stations_m))
    leads_m = stations_m - np.polyval(np.polyfit(nodes, stations_m, 1), nodes)
    stretch_m = np.ptp(np.percentile(leads_m, [5, 95]))
    return not (is_repeated.any() or stretch_m > _MOVED_M)


def close_lap(road: Road) -> Place | None:
    """The first lap of a road that comes round to repeat itself, one whole turn later."""
    headings = road.headings
    blurred, misfits = gaussian_filter1d(headings, 2, mode="nearest"), {}
    for nodes in range(_MIN_LAP_NODES, min(len(headings) - _OVERLAP_NODES, _MAX_LAP_NODES)):
        gaps = blurred[nodes : 2 * nodes] - blurred[: min(nodes, len(blurred) - nodes)]
        apart_m = abs(road.middle[nodes] - road.middle[0])
        if (
            abs(abs(gaps.mean()) - math.tau) < _DRIFT_RAD
            and apart_m < _DRIFT_SHARE * nodes * NODE_M
        ):
            misfits[nodes] = gaps.std()
    close = [nodes for nodes, misfit in misfits.items() if misfit < _CLOSURE_RAD]
    nodes = min(close, key=misfits.__getitem__, default=0)
    if not nodes or not count_bends(headings[nodes:]):  # A straight fits itself anywhere.
        return None
    first = min(_OVERLAP_NODES // 2, len(headings) - nodes - 1)  # A survey's ends are its worst.
    turns = np.diff(headings)[first - 1 : first - 1 + nodes]
    zeros = np.zeros(nodes)
    widths_m = road.half_width_m[first : first + nodes]
    return Place(_closed(turns), widths_m, zeros, zeros, zeros, np.zeros((nodes, 2), int))


def _closed(turns_rad: Floats) -> Floats:
    """Takes out the gyro's bias: a lap turns once."""
    total = turns_rad.sum()
    return np.asarray(turns_rad + (math.copysign(math.tau, total) - total) / len(turns_rad))


def _align(road: Road, lap: Place) -> Floats | None:
    """The station of each node, or None unless most of the road lies on the lap."""
    headings, middles_m, stations_m = road.headings, [], []
    covered = np.zeros(len(headings), bool)
    for end in range(len(headings), _WINDOW_NODES[0] // 2, -_STRIDE_NODES):
        for size in _WINDOW_NODES:
            part = slice(max(end - size, 0), end)
            if fix := lap.find(headings[part], road.half_width_m[part]):
                # The fix is surest where the road bends.
                turning = np.diff(gaussian_filter1d(headings[part], 2, mode="nearest")) ** 2
                middle = np.average(np.arange(part.start + 1, end), weights=turning)
                middles_m.append(middle * NODE_M)
                stations_m.append(fix.station_m - (end - middle) * NODE_M * fix.scale)
                covered[part] = True
                break
    if covered.mean() < 0.6:
        return None
    order, nodes_m = np.argsort(middles_m), np.arange(len(road.middle)) * NODE_M
    at_m = np.array(middles_m)[order]
    leads_m = np.unwrap(np.array(stations_m)[order] - at_m, period=lap.length_m)
    slope = np.polyfit(at_m, leads_m, 1)[0] if np.ptp(at_m) > 200 else 0.0
    rest_m = median_filter(leads_m - slope * at_m, 3, mode="nearest")
    return np.asarray(nodes_m * (1 + slope) + np.interp(nodes_m, at_m, rest_m))


def _on_lap(values: Floats, stations_m: Floats, count: int) -> Floats:
    """(laps, nodes), with NaN where this pass did not go."""
    first, last = (int(end // (count * NODE_M)) for end in (stations_m[0], stations_m[-1]))
    wanted_m = np.arange(first * count, (last + 1) * count) * NODE_M
    return np.interp(wanted_m, stations_m, values, left=np.nan, right=np.nan).reshape(-1, count)


def _averaged(lap: Place, passes: list[Pass]) -> Place:
    turns, widths = [lap.turns_rad[None]], [lap.half_width_m[None]]
    for each in passes:
        road = each.survey.road
        headings = _on_lap(road.headings[_INNER], each.stations_m[:-1][_INNER], len(lap))
        turns.append(np.diff(headings.ravel(), prepend=np.nan).reshape(headings.shape))
        widths.append(_on_lap(road.half_width_m[_INNER], each.stations_m[_INNER], len(lap)))
    turns_rad, half_m = np.vstack(turns), np.vstack(widths)
    # A median of turns would not add up to the bend, so the mean leaves out only the wild ones.
    off = gaussian_filter1d(np.nan_to_num(turns_rad - np.nanmedian(turns_rad, 0)), 1, axis=1)
    wild = maximum_filter1d(np.abs(off) > 0.04, 11, axis=1, mode="wrap")
    weights = np.where(wild, 0.01, 1) * np.isfinite(turns_rad)
    mean = np.average(np.nan_to_num(turns_rad), axis=0, weights=weights)
    return replace(lap, turns_rad=_closed(mean), half_width_m=np.nanmedian(half_m, 0))


def _with_experience(lap: Place, passes: list[Pass], config: RacingConfig) -> Place:
    """Each clean pass earns more pace and less clearance; a close call or a crash takes it back."""
    count = len(lap)
    pace, clearance_m = np.full(count, config.pace), np.full(count, config.clearance_m)
    ceiling = np.full(count, config.practised_pace)
    floor_m = np.full(count, LEAST_CLEARANCE * config.clearance_m)
    survived, survivors = np.zeros(count), np.zeros((count, 2), int)
    for each in passes:
        at_m = each.at_m
        when = _on_lap(np.arange(len(at_m), dtype=float), at_m, count)
        went, steps = np.isfinite(when), np.nan_to_num(when).round().astype(int)
        speeds = each.hindsight.survived_mps[steps] * went
        better = speeds.max(axis=0) > survived
        survived[better] = speeds.max(axis=0)[better]
        survivors[better, 0] = each.episode
        survivors[better, 1] = steps[speeds.argmax(axis=0), np.arange(count)][better]

        nodes = (at_m / NODE_M).round().astype(int) % count
        tight = each.survey.room_m < config.width_m / 2 + _CLOSE_CALL_M
        close = _around(nodes[tight & np.isfinite(each.hindsight.half_width_m[:, 0])], count)
        crash = _around(nodes[-1:] if each.crashed else nodes[:0], count)
        setback = 0.5 * close + 2.0 * crash
        ceiling = np.where(setback > 0, np.minimum(ceiling, pace) - _PACE_STEP * setback, ceiling)
        floor_m = np.where(setback > 0, clearance_m + _SETBACK_M * setback, floor_m)
        ceiling = np.maximum(ceiling, config.pace / 2)
        pace = np.minimum(pace + _PACE_STEP * went.any(axis=0), ceiling)
        clearance_m = np.maximum(clearance_m - _CLEARANCE_STEP_M * went.any(axis=0), floor_m)
    clearance_m += _tight_clearance_m(lap)
    pace, clearance_m = (gaussian_filter1d(each, 2, mode="wrap") for each in (pace, clearance_m))
    return replace(
        lap, pace=pace, clearance_m=clearance_m, survived_mps=survived, survivors=survivors
    )


def _tight_clearance_m(lap: Place) -> Floats:
    """Round a bend that is little wider than its radius, the middle is ill defined."""
    leftward = lap.turns_rad * lap.half_width_m / NODE_M
    tightness = maximum_filter1d(np.abs(leftward), 17, mode="wrap")
    # Where such a bend leads into one the other way, an error in the first grows in the second.
    left, right = (maximum_filter1d(way * leftward, 25, mode="wrap") for way in (1, -1))
    is_chicane = maximum_filter1d(np.minimum(left, right), 17, mode="wrap") > _TIGHT
    return np.asarray(_TIGHT_M * np.clip(tightness - _TIGHT, 0, 0.5) + _CHICANE_M * is_chicane)


def _around(nodes: Ints, count: int) -> Mask:
    """The approach to each of these nodes, and a little beyond."""
    marked = np.zeros(count, bool)
    marked[(nodes[:, None] + np.arange(-_BEFORE_NODES, _AFTER_NODES)) % count] = True
    return marked
