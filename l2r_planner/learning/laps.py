"""Where demonstrations come round to views that they have shown before."""

import numpy as np
import scipy

from l2r_planner.core.road import stations_m
from l2r_planner.core.types import Floats, Points

_PROBES, _PROBE_NODES, _LEAST_NODES, _SEARCH_NODES, _BLUR_NODES = 12, 100, 25, 8000, 3
_SURELY_ALIKE, _ALIKE, _NEAR_BEST, _SAME_LENGTH = 0.45, 0.85, 0.3, 0.1
_GAP_SHARE, _GAP_RAD, _REPEATED = 0.25, 1.2, 0.82


def likely_laps(keys: Floats, poses: tuple[Points, Floats]) -> list[range]:
    """Stretches that may be one lap, of keys that are evenly spaced in time.

    Each of some probes is sought further on. Half must agree on a length, unless one fits closely.
    `poses` are places and yaws by odometry, or NaN. They only veto a lap that plainly stays open.
    """
    size = min(_PROBE_NODES, len(keys) // 8)
    if size < 5:
        return []
    keys = scipy.ndimage.gaussian_filter1d(keys[:_SEARCH_NODES], _BLUR_NODES, axis=0)
    # Probes crowd at the start, as there may be little more than one lap.
    lasts = (size + np.linspace(0, 1, _PROBES) ** 2 * len(keys) // 2).astype(int).tolist()
    found = [each for last in lasts if (each := _lap_from(keys, last, size))[1] < _ALIKE]
    found = [(lap, misfit) for lap, misfit in found if not _is_open(lap, *poses)]
    groups = [
        [(lap, misfit) for lap, misfit in found if abs(np.log(len(lap) / len(own))) < _SAME_LENGTH]
        for own, _ in found
    ]
    trusted = [
        [lap for lap, _ in group]
        for group in groups
        if 2 * len(group) >= _PROBES or min(misfit for _, misfit in group) < _SURELY_ALIKE
    ]
    laps = max(trusted, key=lambda laps: (len(laps), -len(laps[0])), default=[])
    if laps and not np.isfinite(poses[0]).all():
        return laps if _repeats(keys, int(np.median([len(each) for each in laps]))) else []
    return laps


def _is_open(lap: range, places: Points, yaws_rad: Floats) -> bool:
    own = places[lap.start : lap.stop + 1]
    turn_rad = np.angle(np.exp(1j * (yaws_rad[lap.stop] - yaws_rad[lap.start])))
    return bool(
        abs(own[-1] - own[0]) > _GAP_SHARE * stations_m(own)[-1] or abs(turn_rad) > _GAP_RAD
    )


def _repeats(keys: Floats, nodes: int) -> bool:
    """Whether all of the first lap comes again, and not just the part that a probe was."""
    size = min(len(keys) - nodes, nodes)
    probe, later = keys[size // 10 : size - size // 10], keys[nodes : 3 * nodes]
    onward, backward = (_costs(probe, each).min() for each in (later, later[::-1]))
    return bool(onward < _REPEATED * backward)


def _lap_from(keys: Floats, last: int, size: int) -> tuple[range, float]:
    """With its misfit, as a share of the usual."""
    costs = _costs(keys[last - size + 1 : last + 1], keys[last:])
    costs[:_LEAST_NODES] = np.inf
    if not (np.isfinite(costs).any() and (usual := np.median(costs[np.isfinite(costs)]))):
        return range(0), np.inf
    best = costs.min()
    # The first time round, though a later one may fit better.
    start = int(np.argmax(costs <= best + _NEAR_BEST * max(_ALIKE * usual - best, 0)))
    nodes = start + int(costs[start : start + size].argmin())
    return range(last, last + nodes), float(costs[nodes] / usual)


def _costs(probe: Floats, later: Floats) -> Floats:
    """How ill the probe fits if it ends at each later step, warped to half or twice its speed."""
    before = last = np.zeros(len(later))
    earlier_misses = np.zeros(len(later))
    for key in probe:
        misses = np.linalg.norm(later - key, axis=1)
        ways = np.full((3, len(later)), np.inf)
        ways[0, 1:], ways[1, 2:], ways[2, 1:] = (
            last[:-1],
            last[:-2],
            before[:-1] + earlier_misses[1:],
        )
        before, last, earlier_misses = last, ways.min(axis=0) + misses, misses
    return last
