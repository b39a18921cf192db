"""Follows the car along a remembered lap: odometry moves it, and each view corrects it."""

import math

import numpy as np

from l2r_planner.core.road import NODE_M, Reading, Road
from l2r_planner.core.types import Floats, Mask
from l2r_planner.memory.places import Fix, Place
from l2r_planner.planning.chassis import Move
from l2r_planner.planning.outlook import onward

HORIZON_NODES = 60
_FIRST_SD = np.array([3.0, 1.0, 0.06, 0.007])
_DRIFT_PER_M = np.array([2e-3, 5e-4, 2e-7, 2e-9])
_DRIFT_PER_RAD = np.array([0.6, 0.2, 1e-3, 0.0])
_VIEW_RAD = 0.7
_COMPARED = slice(1, 18)
_SLACK_M, _SLACK_SHARE = 0.1, 0.01
_REDUNDANCY = 8.0  # The errors of a view's points, and of successive views, are much the same.
_TOLERANCE_M, _MISFIT_GAIN = 0.5, 0.25
_SLIP_MEMORY_M = 200.0


def edges_in_view(road: Road, count: int) -> tuple[Mask, Mask]:
    """For each of the first nodes, whether the camera faces its left edge, and its right."""
    middle, across = road.middle[:count], (road.half_width_m * road.normals)[:count]
    left, right = (np.abs(np.angle(middle + side * across)) < _VIEW_RAD for side in (1, -1))
    return left, right


def edge_gaps_m(remembered: Road, seen: Road) -> Floats:
    """How far left of the seen road the remembered one lies, going by the edges that are in view.

    In a hairpin only the outer one is, and a reading's width and middle are guesses.
    """
    count = len(seen.middle)
    left, right = edges_in_view(remembered, count)
    aside_m = ((remembered.middle[:count] - seen.middle) / remembered.normals[:count]).real
    return aside_m + (1.0 * left - right) * (remembered.half_width_m[:count] - seen.half_width_m)


class Tracker:
    """A Kalman filter on the car's place and heading, and on the odometer's scale."""

    def __init__(self, place: Place, fix: Fix, seen: Road) -> None:
        self.place, self._scale = place, fix.scale
        self._node, past_m = int(fix.station_m // NODE_M), fix.station_m % NODE_M
        self._along = (seen.middle[1] - seen.middle[0]) / abs(seen.middle[1] - seen.middle[0])
        self._origin = seen.middle[0] - past_m * self._along
        self._doubt = np.diag(_FIRST_SD**2)
        self.station_m, self.misfit = fix.station_m, 0.0
        """The misfit is how far recent views lay from the remembered road, in their own spreads."""
        self.slip_m = 0.0
        """How far recent views have moved the car along the road from where odometry had it."""

    @property
    def station_sd_m(self) -> float:
        return math.sqrt(self._doubt[0, 0])

    def follow(self, move: Move, seen: Reading | None) -> Road:
        """The remembered road ahead, in the car's plane."""
        self._move(move)
        shape = self.place.road(self._node * NODE_M, HORIZON_NODES + 4)
        laid = Road(self._origin + self._along * shape.middle, shape.half_width_m)
        road, from_m = onward(laid, 0j, HORIZON_NODES)
        self.station_m = (self._node * NODE_M + from_m) % self.place.length_m
        passed = max(int(from_m // NODE_M) - 1, 0)
        self._node = (self._node + passed) % len(self.place)
        self._origin, self._along = (
            laid.middle[passed],
            np.diff(laid.middle[passed:][:2])[0] / NODE_M,
        )
        if seen is None:
            return road
        shift, turn = self._correct(road, seen)
        self.slip_m = self.slip_m * math.exp(-abs(move.place) / _SLIP_MEMORY_M) + shift.real
        self._origin, self._along = (self._origin - shift) * turn, self._along * turn
        return Road((road.middle - shift) * turn, road.half_width_m)

    def _move(self, move: Move) -> None:
        step, turn = (
            move.place * self._scale,
            complex(math.cos(move.yaw_rad), -math.sin(move.yaw_rad)),
        )
        self._origin, self._along = (self._origin - step) * turn, self._along * turn
        carried, slopes = np.array([1, 1j, 1j * step, move.place]) * turn, np.eye(4)
        slopes[0], slopes[1] = carried.real, carried.imag
        drift = _DRIFT_PER_M * abs(step) + _DRIFT_PER_RAD * abs(move.yaw_rad)
        self._doubt = slopes @ self._doubt @ slopes.T + np.diag(drift)

    def _correct(self, road: Road, seen: Reading) -> tuple[complex, complex]:
        """How far the car is from where it thought, and the turn that undoes its error."""
        points, normals = road.middle[_COMPARED], road.normals[_COMPARED]
        gaps_m = edge_gaps_m(road, seen.road)[_COMPARED]
        slopes = np.array([normals.real, normals.imag, (1j * points / normals).real, 0 * gaps_m])
        spread_m = seen.spread_m[_COMPARED] + _SLACK_M + _SLACK_SHARE * np.abs(points)
        weights = 1 / (_REDUNDANCY * (spread_m**2 + gaps_m**2 / 4))
        self._doubt = np.linalg.inv(np.linalg.inv(self._doubt) + (slopes * weights) @ slopes.T)
        change = self._doubt @ slopes @ (weights * gaps_m)
        misses = (gaps_m - change @ slopes) / (2 * spread_m + _TOLERANCE_M)
        self.misfit += _MISFIT_GAIN * (min(math.sqrt(np.mean(misses**2)), 5.0) - self.misfit)
        self._scale += change[3]
        return complex(change[0], change[1]), complex(math.cos(change[2]), -math.sin(change[2]))
