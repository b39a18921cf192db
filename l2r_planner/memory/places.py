"""The memory of place: one lap of a circuit as it was seen, and how hard to drive each part."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.road import NODE_M, Road, walk
from l2r_planner.core.types import Floats, Ints, Mask

_SCALES = np.linspace(0.96, 1.04, 9)  # Between two drives' odometers.
_BLUR_NODES = 2
_MISFIT_RAD, _MISFIT_SHARE, _WIDTH_MISFIT_M = 0.02, 0.035, 0.6
_RIVAL_NODES, _RIVAL_RATIO = 15, 2.5
_BEND_RAD, _BEND_PER_NODE, _MIN_BENDS = 0.3, 0.012, 2
_SHIFTS_M, _CHANGED_RAD, _CHANGED_WIDTH = np.linspace(-8, 8, 5), 0.1, 1.35
_BIAS_NODES, _TURN_NODES, _WIDTH_NODES = 61, 5, 15
MIN_TRAIL_NODES, MAX_TRAIL_NODES = 90, 250
LEAST_CLEARANCE = 0.8
"""The share of `racing.clearance_m` that practice leaves."""


class Fix(NamedTuple):
    """Where a stretch of road ends on the lap, and the lap's metres to one of its own."""

    station_m: float
    scale: float


@dataclass(frozen=True)
class Place:
    """One entry for each node of a lap. It has no coordinates, as odometry never quite closes."""

    turns_rad: Floats
    """From the chord that ends at a node to the one that leaves it."""
    half_width_m: Floats
    pace: Floats
    clearance_m: Floats
    survived_mps: Floats
    survivors: Ints
    """(nodes, 2): the episode and step of each survived speed."""

    def __len__(self) -> int:
        return len(self.turns_rad)

    @property
    def length_m(self) -> float:
        return len(self) * NODE_M

    @cached_property
    def _unrolled(self) -> Floats:
        """The chords' headings over enough laps for any stretch that starts in the first."""
        return np.cumsum(np.resize(self.turns_rad, len(self) + 2 * MAX_TRAIL_NODES))

    @cached_property
    def _blurred(self) -> Floats:
        return np.asarray(
            scipy.ndimage.gaussian_filter1d(self._unrolled, _BLUR_NODES, mode="nearest")
        )

    def nodes(self, station_m: float, count: int) -> Ints:
        return (round(station_m / NODE_M) + np.arange(count)) % len(self)

    def headings(self, station_m: float, count: int) -> Floats:
        """Of `count` chords from a station. They jump by a whole turn at the lap's end."""
        first, share = divmod(station_m % self.length_m / NODE_M, 1)
        headings = self._unrolled[int(first) : int(first) + count + 1]
        return headings[:-1] + share * (headings[1:] - headings[:-1])

    def road(self, station_m: float, count: int) -> Road:
        """From the origin, along x."""
        headings = self.headings(station_m, count - 1)
        return Road(
            walk(0j, headings - headings[0]), self.half_width_m[self.nodes(station_m, count)]
        )

    def find(self, headings: Floats, half_widths_m: Floats) -> Fix | None:
        """The one part of the lap that a stretch of road fits, if it is distinct enough to tell."""
        if len(headings) < MIN_TRAIL_NODES or count_bends(headings) < _MIN_BENDS:
            return None
        trail = scipy.ndimage.gaussian_filter1d(headings, _BLUR_NODES, mode="nearest")
        misfits = np.array([self._misfits(trail, scale) for scale in _SCALES])
        row, start = np.unravel_index(misfits.argmin(), misfits.shape)
        best, scale = misfits[row, start], float(_SCALES[row])
        rivals = np.roll(misfits.min(axis=0), -start)[_RIVAL_NODES:-_RIVAL_NODES]
        nodes = (start + np.arange(len(trail)) * scale).astype(int) % len(self)
        if (
            best > _MISFIT_RAD + _MISFIT_SHARE * _detrended(trail).std()
            or rivals.min(initial=math.inf) < _RIVAL_RATIO * best
            or np.median(np.abs(self.half_width_m[nodes] - half_widths_m)) > _WIDTH_MISFIT_M
        ):
            return None
        before, here, after = misfits[row].take([start - 1, start, start + 1], mode="wrap") ** 2
        between = (before - after) / max(2 * (before + after - 2 * here), 1e-12)
        return Fix(float(start + between + len(trail) * scale) * NODE_M % self.length_m, scale)

    def differs(self, stations_m: Floats, headings: Floats, half_widths_m: Floats) -> Mask:
        """Where a road that lies at these stations has another direction or width than the lap."""
        laps, nodes = np.divmod((stations_m + _SHIFTS_M[:, None]) / NODE_M, len(self))
        known = np.interp(nodes, np.arange(len(self._unrolled)), self._unrolled)
        gaps = headings - known - laps * self.turns_rad.sum()
        gaps -= _running_median(gaps[len(gaps) // 2], _BIAS_NODES)  # Each gyro drifts its own way.
        # The stations are a few metres off, so a gap counts only if no such shift closes it.
        turned = np.maximum(gaps.min(axis=0), -gaps.max(axis=0))
        widths = half_widths_m / self.half_width_m[(stations_m // NODE_M).astype(int) % len(self)]
        ratios = _running_median(widths, _WIDTH_NODES)
        is_turned = _running_median(turned, _TURN_NODES) > _CHANGED_RAD
        return is_turned | (ratios > _CHANGED_WIDTH) | (ratios < 1 / _CHANGED_WIDTH)

    def _misfits(self, trail: Floats, scale: float) -> Floats:
        """The RMS gap in heading for each start, whichever way the trail points."""
        count = int((len(trail) - 1) * scale) + 1
        trail = np.interp(np.arange(count) / scale, np.arange(len(trail)), trail)
        trail, lap = trail - trail.mean(), self._blurred[: len(self) + count - 1]
        sums, squares = (np.append(0, np.cumsum(each)) for each in (lap, lap**2))
        own = squares[count:] - squares[:-count] - (sums[count:] - sums[:-count]) ** 2 / count
        gaps = own - 2 * np.correlate(lap, trail) + trail @ trail
        return np.asarray(np.sqrt(np.maximum(gaps, 0) / count))


def count_bends(headings: Floats) -> int:
    turns = scipy.ndimage.gaussian_filter1d(np.diff(headings), _BLUR_NODES, mode="nearest")
    ways = np.sign(turns) * (np.abs(turns) > _BEND_PER_NODE)
    starts = np.append(0, np.flatnonzero(np.diff(ways)) + 1)
    return int((np.abs(np.add.reduceat(turns * np.abs(ways), starts)) > _BEND_RAD).sum())


def _detrended(headings: Floats) -> Floats:
    return headings - np.linspace(headings[0], headings[-1], len(headings))


def _running_median(values: Floats, nodes: int) -> Floats:
    return np.asarray(scipy.ndimage.median_filter(values, nodes, mode="mirror"))
