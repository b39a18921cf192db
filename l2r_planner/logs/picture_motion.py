"""The car's turning as its camera saw it, from the sideways flow above the road."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import cv2
import numpy as np

from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import MAX_GAP_S, Floats, Pixels
from l2r_planner.logs.log import Shot

_SPAN_S, _LEAST_STEP_S, _LEAST_PAIRS = 30.0, 0.06, 30
_SIZE, _SKY_SHARE = (160, 56), 0.47
"""The road is left out, as its edges stay put while the car follows a bend."""
_POINTS = np.stack(np.meshgrid(np.linspace(8, 151, 16), np.linspace(6, 51, 6)), -1)
_STARTS = _POINTS.reshape(-1, 2).astype(np.float32)
_ROAD_SIZE = (8, 2)
_LEAST_POINTS, _RETURN_PX = 8, 1.0


def picture_turning(shots: Iterable[Shot], times_s: Floats, signal: Floats) -> Floats:
    """In frame widths a second, positive left; NaN where it was not measured.

    Only half a minute is decoded, in which `signal` varies, so a long log takes no longer.
    """
    middles_s, rates = [], []
    last, last_s = None, -np.inf
    for time_s, frame in _frames(shots, times_s, signal):
        scenery = _scenery(frame)
        if last is not None:
            middles_s.append((time_s + last_s) / 2)
            is_gap = time_s - last_s > MAX_GAP_S
            rates.append(np.nan if is_gap else _pan(last, scenery) / (time_s - last_s))
        last, last_s = scenery, time_s
    if np.isfinite(rates).sum() < _LEAST_PAIRS:
        return np.full(len(times_s), np.nan)
    return np.asarray(np.interp(times_s, middles_s, rates, np.nan, np.nan))


def road_swing(shots: Iterable[Shot], times_s: Floats, signal: Floats) -> Floats:
    """The main way in which the frame's lower half varies from side to side, at any scale and sign.

    It stands in where there is no scenery to follow. NaN where it was not measured.
    """
    seen_s, profiles = [], []
    for time_s, frame in _frames(shots, times_s, signal):
        lower = cv2.resize(frame[len(frame) // 2 :], _ROAD_SIZE, interpolation=cv2.INTER_AREA)
        seen_s.append(time_s)
        profiles.append((lower - lower[:, ::-1].astype(float)).ravel())
    if len(seen_s) < _LEAST_PAIRS:
        return np.full(len(times_s), np.nan)
    weights, sizes, _ = np.linalg.svd(profiles - np.mean(profiles, axis=0), full_matrices=False)
    return np.asarray(np.interp(times_s, seen_s, weights[:, 0] * sizes[0], np.nan, np.nan))


def _frames(
    shots: Iterable[Shot], times_s: Floats, signal: Floats
) -> Iterator[tuple[float, Pixels]]:
    start_s, last_s = _lively_start_s(times_s, signal), -np.inf
    for time_s, shot in zip(times_s.tolist(), shots, strict=False):
        if time_s > start_s + _SPAN_S or shot.frame is None:
            break
        if time_s >= start_s and time_s - last_s >= _LEAST_STEP_S:
            with suppress(MessageError):
                yield time_s, shot.frame()
                last_s = time_s


def _lively_start_s(times_s: Floats, signal: Floats) -> float:
    """The earliest span in which the signal changes at least half as much as in any."""
    changes = np.nancumsum(np.abs(np.diff(signal, prepend=signal[0])))
    gains = np.interp(times_s + _SPAN_S, times_s, changes) - changes
    return float(times_s[np.argmax(gains >= gains.max() / 2)])


def _scenery(frame: Pixels) -> Pixels:
    skip = max(frame.shape[1] // (3 * _SIZE[0]), 1)
    upper = np.ascontiguousarray(frame[: max(int(_SKY_SHARE * len(frame)), 1) : skip, ::skip])
    grey = cv2.cvtColor(upper, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _pan(before: Pixels, after: Pixels) -> float:
    """Driving forward moves the two halves apart, which cancels in their mean."""
    ends, returns = _tracked(before, after, _STARTS), _STARTS.copy()
    found = np.isfinite(ends[:, 0])
    if found.sum() < 2 * _LEAST_POINTS:
        return np.nan
    returns[found] = _tracked(after, before, ends[found])
    found &= np.abs(returns - _STARTS).max(axis=1) < _RETURN_PX
    moves, is_left = (ends - _STARTS)[:, 0] / _SIZE[0], _STARTS[:, 0] < _SIZE[0] / 2
    halves = moves[found & is_left], moves[found & ~is_left]
    if min(map(len, halves)) < _LEAST_POINTS:
        return np.nan
    return float(np.mean([np.median(half) for half in halves]))


def _tracked(before: Pixels, after: Pixels, starts: Floats) -> Floats:
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, starts, starts.copy(), winSize=(13, 13), maxLevel=3
    )
    return np.where(found > 0, ends, np.float32("nan"))
