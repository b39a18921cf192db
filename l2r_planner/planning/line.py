"""The racing line over a stretch of road, and the speeds that it allows."""

from typing import NamedTuple

import daqp
import numpy as np

from l2r_planner.core.road import NODE_M, Road
from l2r_planner.core.types import Floats, Points

_CENTRING = 2e-6
_DAMPING = 1e-7
_SOFTNESS = 0.1
_RESERVE = 1.4  # 2 is the whole friction circle, which leaves no way back from braking late.
_SOFT = 8  # DAQP's code for a bound that may give.


class Start(NamedTuple):
    """How the car will be moving when the next command takes hold."""

    left_m: float
    course_rad: float
    bend: float
    lag_m: float
    """The distance that the car covers while its path catches up with the steering."""


class Line(NamedTuple):
    offsets_m: Floats
    points: Points
    bends: Floats
    """The curvature at each point but the last."""
    chords_m: Floats


def racing_line(
    road: Road, room_m: Floats, start: Start, guess_m: Floats, weights: Floats, rounds: int
) -> Line:
    """The line of least weighted curvature within `room_m` of the middle, by Gauss-Newton steps.

    The bounds give a little, since a car that is past one cannot jump back.
    """
    normals, count = road.normals, len(road.middle) - 1
    offsets, at = np.append(start.left_m, guess_m[1:]), np.arange(count)
    line = _line(road, normals, offsets, start)
    senses = np.full(count, _SOFT, np.int32)
    for _ in range(rounds):
        # How each chord's direction and length change with the offsets of its two ends.
        chords = line.points[1:] - line.points[:-1]
        ends = np.zeros((count + 1, count + 1), complex)
        ends[at + 1, at], ends[at + 1, at + 1] = -normals[:-1] / chords, normals[1:] / chords
        spans_m = _spans(line.chords_m)
        stretch = ends.real * np.append(0, line.chords_m)[:, None]
        slopes = ends.imag[1:] - ends.imag[:-1]
        slopes = (slopes - line.bends[:, None] * (stretch[1:] + stretch[:-1]) / 4)[:, 1:]
        slopes /= spans_m[:, None]
        # The steering must lead the curvature by the lag, so quick changes cost too.
        lead, scale = start.lag_m / spans_m, np.sqrt(weights[:count] * spans_m / NODE_M)
        changes = np.vstack([slopes[:1], slopes[1:] - slopes[:-1]])
        jumps = line.bends - np.append(start.bend, line.bends[:-1])
        jacobian = np.vstack([slopes * scale[:, None], changes * (lead * scale)[:, None]])
        misses = np.concatenate([line.bends * scale, jumps * lead * scale])
        hessian = jacobian.T @ jacobian
        hessian.flat[:: count + 1] += _CENTRING + _DAMPING
        pull = jacobian.T @ misses + _CENTRING * offsets[1:]
        high, low = room_m[1:] - offsets[1:], -room_m[1:] - offsets[1:]
        step, _, flag, _ = daqp.solve(
            hessian * 1e4, pull * 1e4, np.eye(count), high, low, senses, rho_soft=_SOFTNESS
        )
        offsets[1:] += step if flag > 0 else -offsets[1:] / 2
        line = _line(road, normals, offsets, start)
    return line


def _spans(chords_m: Floats) -> Floats:
    return (chords_m + np.append(0, chords_m[:-1])) / 2


def _line(road: Road, normals: Points, offsets_m: Floats, start: Start) -> Line:
    points = road.middle + normals * offsets_m
    chords = points[1:] - points[:-1]
    turns = np.angle(chords / np.append(np.exp(1j * start.course_rad), chords[:-1]))
    chords_m = np.abs(chords)
    return Line(offsets_m.copy(), points, turns / _spans(chords_m), chords_m)


def braking_speeds(
    bends: Floats, chords_m: Floats, grips_mps2: Floats, caps_mps: Floats, drag_per_m: float
) -> Floats:
    """At each point, the most from which every later bend and cap can still be met."""
    bends = np.abs(bends)
    squares = np.minimum(grips_mps2 / np.maximum(bends, 1e-6), caps_mps**2).tolist()
    steps = list(zip(bends.tolist(), chords_m.tolist(), grips_mps2.tolist(), strict=True))
    for at in range(len(squares) - 2, -1, -1):
        (bend, chord_m, grip), after = steps[at], squares[at + 1]
        if after < squares[at]:
            turning = after * (bend + steps[at + 1][0]) / 2
            spare = max(grip**_RESERVE - turning**_RESERVE, 0.0) ** (1 / _RESERVE)
            squares[at] = min(squares[at], after + 2 * chord_m * (spare + drag_per_m * after))
    return np.sqrt(squares)
