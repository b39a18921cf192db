"""Hindsight: the road that an episode turned out to follow, from its odometry and near edges."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.road import NODE_M, Road, stations_m
from l2r_planner.core.types import Floats, Ints, Mask, Points
from l2r_planner.perception.horizon import ROWS_PX
from l2r_planner.perception.outline import ground_points

_NEAR_ROWS = slice(18, None)  # Within about 25 m.
_RUN_OUT_M, _MIN_LENGTH_M = 1, 40
_ROUNDS = 3
_WIDTH_REACH_M = 101
_REACH_M = 60  # A point of the road is sought this far ahead of the car that saw it.


@dataclass(frozen=True)
class Survey:
    """The road, in the plane of the episode's start, and where the car was on it at each step."""

    road: Road
    places: Points
    yaws_rad: Floats
    station_m: Floats
    left_m: Floats
    times_s: Floats

    @property
    def length_m(self) -> float:
        return (len(self.road.middle) - 1) * NODE_M

    @property
    def nodes_m(self) -> Floats:
        return np.arange(len(self.road.middle)) * NODE_M

    @property
    def room_m(self) -> Floats:
        """From the car's centre to the nearer edge."""
        half_m = np.interp(self.station_m, self.nodes_m, self.road.half_width_m)
        return np.asarray(half_m - np.abs(self.left_m))


def dead_reckon(odometry: Floats, sideways_mps: Floats, spans_s: Floats) -> tuple[Points, Floats]:
    """The car's place and yaw at each step, from the origin."""
    rates = odometry[:, 1].astype(float)
    yaws = np.append(0, np.cumsum((rates[1:] + rates[:-1]) * spans_s[:-1]) / 2)
    velocity = (odometry[:, 0] + 1j * sideways_mps) * np.exp(1j * yaws)
    return np.append(0, np.cumsum((velocity[1:] + velocity[:-1]) * spans_s[:-1]) / 2), yaws


def survey(
    outlines: Floats, odometry: Floats, sideways_mps: Floats, spans_s: Floats, view: ViewConfig
) -> Survey | None:
    """None if the episode was too short, or saw too little of both edges."""
    places, yaws = dead_reckon(odometry, sideways_mps, spans_s)
    travelled_m = stations_m(places)
    if travelled_m[-1] < _MIN_LENGTH_M:
        return None
    path = np.append(places, places[-1] + _RUN_OUT_M * np.exp(1j * yaws[-1]))
    guide, along_m, lift_px = _even(path, 1.0), travelled_m, np.zeros(len(places))
    # The edges are measured from a guide: first the car's own path, then the middle so found.
    for _ in range(_ROUNDS):
        offsets = ground_points(outlines, view, lift_px, _NEAR_ROWS) * _turn(yaws)[:, None, None]
        frames, rows, ends = np.nonzero(np.isfinite(offsets))
        offsets = offsets[np.isfinite(offsets)]
        at_m, left_m = _project(places[frames] + offsets, along_m[frames], guide)
        rays = offsets - view.ahead_m * _turn(yaws)[frames]
        weights = ((at_m > 0) & (at_m < len(guide) - 1)) / (np.abs(rays) ** 2 + 25)
        found = _cross_sections(at_m, left_m, 1 - 2 * ends, weights, len(guide))
        if found is None:
            return None
        shift_m, half_m, misses_m = found
        normals = Road(guide, half_m).normals
        slopes = (rays / normals[np.clip(at_m.astype(int), 0, len(guide) - 1)]).real
        slopes /= ROWS_PX[_NEAR_ROWS][rows] + lift_px[frames]
        lift_px += _pitch(frames, slopes, misses_m, len(places))
        middle = guide + normals * shift_m
        lengths_m = stations_m(middle)
        along_m = np.interp(along_m, np.arange(len(guide)), lengths_m)
        guide = _even(middle, 1.0)
    station_m, left_m = _project(places, np.maximum(along_m - 10, 0), guide)
    nodes = _even(guide, NODE_M)
    road = Road(nodes, np.interp(np.arange(len(nodes)) * NODE_M, lengths_m, half_m))
    times_s = np.append(0, np.cumsum(spans_s[:-1], dtype=float))
    return Survey(road, places, yaws, station_m, left_m, times_s) if len(nodes) > 4 else None


def _turn(angles_rad: Floats) -> Points:
    return np.asarray(np.exp(1j * angles_rad))


def _even(line: Points, spacing_m: float) -> Points:
    along_m = stations_m(line)
    return np.asarray(np.interp(np.arange(0, along_m[-1], spacing_m), along_m, line))


def _project(points: Points, from_m: Floats, guide: Points) -> tuple[Floats, Floats]:
    """Each point's distance along a guide with points a metre apart, and to the left of it."""
    last, normals = len(guide) - 1, Road(guide, np.empty(0)).normals
    tried = np.clip(from_m.astype(int)[:, None] + np.arange(0, _REACH_M, 4), 0, last)
    nearest = tried[np.arange(len(points)), np.abs(guide[tried] - points[:, None]).argmin(axis=1)]
    local = (points - guide[nearest]) / normals[nearest]
    nearest = np.clip(nearest - local.imag.clip(-3, 3).round().astype(int), 0, last)
    local = (points - guide[nearest]) / normals[nearest]
    return nearest - local.imag, local.real


def _cross_sections(
    at_m: Floats, left_m: Floats, sides: Ints, weights: Floats, count: int
) -> tuple[Floats, Floats, Floats] | None:
    """For each metre, the middle's offset and the half width; and how far each point is off."""
    bins = np.clip(at_m.round().astype(int), 0, count - 1)
    # Seen across a tight bend, both ends of a row lie on the outer edge.
    trust = weights = weights * np.where(left_m * sides > 0, 1, 1e-3)

    def mean(values: Floats, among: Floats, reach_m: float) -> tuple[Floats, Floats]:
        total, mass = (
            gaussian_filter1d(np.bincount(bins, each, count), reach_m, mode="constant")
            for each in (among * values, among)
        )
        return total / np.maximum(mass, 1e-12), mass

    for _ in range(3):
        (left, on_left), (right, on_right) = (
            mean(left_m, trust * (sides == s), 2) for s in (1, -1)
        )
        both = on_left * on_right / np.maximum(on_left + on_right, 1e-12)
        if not both.any():
            return None
        widths_m = _filled(left - right, both > 0.05 * np.median(both[both > 0]))
        both /= 1 + (widths_m - median_filter(widths_m, _WIDTH_REACH_M, mode="mirror")) ** 4
        total, mass = (gaussian_filter1d(each, 15) for each in (both * (left - right) / 2, both))
        half_m = _filled(total / np.maximum(mass, 1e-12), mass > 1e-6 * mass.max())
        shift_m, mass = mean(left_m - sides * half_m[bins], trust, 2)
        shift_m = _filled(shift_m, mass > 1e-6 * mass.max())
        misses_m = left_m - np.interp(at_m, np.arange(count), shift_m) - sides * half_m[bins]
        trust = weights / (1 + (misses_m / 0.7) ** 2)  # A mask may take in run-off.
    return shift_m, half_m, misses_m


def _filled(values: Floats, known: Mask) -> Floats:
    return np.asarray(np.interp(np.arange(len(values)), np.flatnonzero(known), values[known]))


def _pitch(frames: Ints, slopes: Floats, misses_m: Floats, count: int) -> Floats:
    """The lift of each frame's horizon that best explains where its points fell."""
    trust = 1 / (0.15**2 + misses_m**2 + 0.3 * slopes**2)
    pull, mass = (np.bincount(frames, trust * slopes * each, count) for each in (misses_m, slopes))
    return np.asarray(np.clip(pull / (mass + 0.5), -2, 2))
