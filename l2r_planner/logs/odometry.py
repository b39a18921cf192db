"""Checks an odometry's twist against its own poses, and mends the twist where they disagree."""

from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.errors import LogError
from l2r_planner.core.types import Floats, Mask
from l2r_planner.logs.agreement import LEAST_TURNING_RPS
from l2r_planner.logs.controls import CREEP_MPS

SPEED, YAW_RATE, X, Y, SIDE_SPEED, HEADING = range(6)
"""The columns of an odometry's `Stream.numbers`."""
JUMP_M = 1.0
_WINDOW_S, _SMOOTH_S, _HELD_S, _JUMP_SPEEDS = 0.2, 0.6, 1.5, 3
_LEAST_PATH_M, _LEAST_MOVES, _ALONG_SHARE = 1.0, 10, 0.8
_SCALE_ERROR, _CLOSE, _UNLIKE, _DROPPED_SHARE = 0.15, 0.25, 0.4, 0.03


class Rates(NamedTuple):
    """Columns of speed and yaw rate, with the odometry's own signs."""

    used: Floats
    of_poses: Floats
    """NaN where the poses cannot tell a sign."""
    notes: list[str]


class _Path:
    """The poses, without jumps and without the repeats of a slow fix."""

    def __init__(self, times_s: Floats, rows: Floats) -> None:
        self._at_s, poses = times_s, rows[:, [X, Y, HEADING]]
        known = np.isfinite(poses).all(axis=1)
        is_new = known & np.append(True, np.diff(poses[:, :2], axis=0).any(axis=1))
        changes_s = np.append(times_s[is_new], np.inf)
        is_standing = changes_s[np.searchsorted(changes_s, times_s)] - times_s > _HELD_S
        kept = is_new | (known & is_standing)
        self._times_s, moves = times_s[kept], np.diff(poses[kept], axis=0)
        moves[:, 2] = _wrapped(moves[:, 2])
        spans_s, moves_m = np.diff(self._times_s), np.hypot(*moves[:, :2].T)
        usual_mps = scipy.ndimage.median_filter(moves_m / spans_s.clip(1e-3), 9)
        is_driven = moves_m < JUMP_M + _JUMP_SPEEDS * usual_mps * spans_s
        is_driven &= spans_s < 2 * _HELD_S
        self._moves, self._is_driven, self._kept = moves, is_driven, kept
        driven_m = moves_m[is_driven & (moves_m > 0)]
        self.has_moved = len(driven_m) >= _LEAST_MOVES and driven_m.sum() > _LEAST_PATH_M

    def velocities(self, window_s: float) -> Floats:
        """Rows of the rates of x, y and heading, at each of the odometry's times."""
        return np.array([self._rates(each, window_s) for each in self._moves.T])

    def averaged(self, rates: Floats, window_s: float) -> Floats:
        """A rate of the twist, with no more detail than the poses can show."""
        known = np.isfinite(rates)
        filled = np.interp(self._at_s, self._at_s[known], rates[known]) if known.any() else rates
        sums = _summed((filled[1:] + filled[:-1]) / 2 * np.diff(self._at_s))
        return self._rates(np.diff(sums[self._kept]), window_s)

    def _rates(self, moves: Floats, window_s: float) -> Floats:
        gained, spans_s = (
            _gained(self._at_s, self._times_s, _summed(each * self._is_driven), window_s)
            for each in (moves, np.diff(self._times_s))
        )
        return np.asarray(gained / spans_s.clip(1e-9))


def checked_rates(times_s: Floats, rows: Floats, source: str) -> Rates:
    """`source` is `controls.odometry`."""
    twist = rows[:, [SPEED, YAW_RATE]]
    if source == "twist" or not (path := _Path(times_s, rows)).has_moved:
        if source == "poses":
            raise LogError("the odometry's poses do not move; leave out controls.odometry")
        return Rates(twist, np.full_like(twist, np.nan), [])
    headings = np.nan_to_num(rows[:, HEADING])
    (speeds, yaws, has_heading), (slow_speeds, slow_yaws, _) = (
        _pose_rates(times_s, path.velocities(window_s), headings)
        for window_s in (_WINDOW_S, _SMOOTH_S)
    )
    poses = np.column_stack([speeds, yaws])
    of_poses = poses if has_heading else np.full_like(poses, np.nan)
    if source == "poses":
        return Rates(poses, of_poses, [])
    moving, notes = np.abs(slow_speeds) > CREEP_MPS, []
    told_mps, told_rps = twist.T
    turned = told_mps * np.cos(headings) + rows[:, SIDE_SPEED] * np.sin(headings)
    if not has_heading:
        turned = np.hypot(told_mps, rows[:, SIDE_SPEED])
    if _fit(told_mps, speeds, moving)[1] > max(2 * _fit(turned, speeds, moving)[1], _CLOSE / 5):
        told_mps = turned
        notes.append("the odometry's twist is in the world's frame; it was turned into the car's")
    if not has_heading:  # Poses alone cannot tell forward from backward.
        speeds, slow_speeds = (np.where(told_mps < 0, -s, s) for s in (speeds, slow_speeds))
    told_mps, note = _mended("speed", told_mps, path, speeds, slow_speeds, moving)
    notes += note
    is_turning = _rms(slow_yaws[moving]) > LEAST_TURNING_RPS
    if is_turning and (np.ptp(headings) or not np.nan_to_num(told_rps).any()):
        told_rps, note = _mended("yaw rate", told_rps, path, yaws, slow_yaws, moving)
        notes += note
    return Rates(np.column_stack([told_mps, told_rps]), of_poses, notes)


def _pose_rates(
    times_s: Floats, velocities: Floats, headings: Floats
) -> tuple[Floats, Floats, bool]:
    """The speed and the yaw rate, and whether the heading points along the path."""
    x_mps, y_mps, yaws = velocities
    along, speeds = x_mps * np.cos(headings) + y_mps * np.sin(headings), np.hypot(x_mps, y_mps)
    if np.ptp(headings):
        has_heading = bool(np.abs(along).sum() > _ALONG_SHARE * speeds.sum())
        return along if has_heading else speeds, yaws, has_heading
    # With no orientation the course stands in, which flips when the car reverses.
    turns = _wrapped(2 * np.diff(np.arctan2(y_mps, x_mps))) / 2
    turns *= np.minimum(speeds[1:], speeds[:-1]) > CREEP_MPS
    return speeds, _gained(times_s, times_s, _summed(turns), _WINDOW_S) / _WINDOW_S, False


def _mended(
    name: str, told: Floats, path: _Path, posed: Floats, smooth: Floats, moving: Mask
) -> tuple[Floats, list[str]]:
    """The twist keeps its sign here, as the commands have a say in that."""
    if not moving.any():
        return told, []
    values = np.nan_to_num(told)
    if not values[moving].any():
        return posed, [f"the odometry's twist has no {name}; it was taken from the poses"]
    if _fit(posed, smooth, moving)[1] > _CLOSE:  # Noisy poses prove nothing.
        return told, []
    averaged = path.averaged(told, _WINDOW_S)
    # Noise in the twist averages out over the longer window, and a fault does not.
    fits = _fit(averaged, posed, moving), _fit(path.averaged(told, _SMOOTH_S), smooth, moving)
    scale, error = min(fits, key=lambda fit: fit[1])
    drops_out = np.mean(averaged[_large(posed, moving)] == 0) > _DROPPED_SHARE
    way_out = "(controls.odometry=twist keeps it)"
    if drops_out or error > (_UNLIKE if np.ptp(values[moving]) else _SCALE_ERROR):
        return posed, [f"the odometry's {name} does not fit its poses, which stand in {way_out}"]
    if abs(np.log(abs(scale))) > _SCALE_ERROR:
        finding = f"the odometry's {name} is {1 / abs(scale):.3g} times that of its poses"
        return told * abs(scale), [f"{finding}; it was scaled to fit {way_out}"]
    return told, []


def _fit(told: Floats, true: Floats, rows: Mask) -> tuple[float, float]:
    """The usual factor from `told` to `true`, and the share of `true` that is then amiss."""
    known = rows & np.isfinite(told)
    telling = _large(true, known) & (told != 0) & (true != 0)
    if not telling.any():
        return 1.0, float(true[known].any())
    scale = float(np.quantile(true[telling] / told[telling], 0.5, method="lower"))
    return scale, float(np.abs(scale * told - true)[known].sum() / np.abs(true[known]).sum())


def _large(values: Floats, rows: Mask) -> Mask:
    return rows & (np.abs(values) >= _rms(values[rows]) / 2)


def _gained(at_s: Floats, times_s: Floats, sums: Floats, window_s: float) -> Floats:
    ends, starts = (np.interp(at_s + side * window_s / 2, times_s, sums) for side in (1, -1))
    return np.asarray(ends - starts)


def _summed(moves: Floats) -> Floats:
    return np.append(0, moves.cumsum())


def _wrapped(angles: Floats) -> Floats:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def _rms(values: Floats) -> float:
    return float(np.sqrt(values @ values / max(len(values), 1)))
