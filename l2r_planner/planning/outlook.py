"""The road ahead, put together from this view and the ones before it."""

import numpy as np

from l2r_planner.core.road import NODE_M, Reading, Road, stations_m
from l2r_planner.planning.chassis import Move

_DRIFT = 0.5  # How much of its variance an old point gains in a step.
_DRIFT_M, _UNSEEN_M = 0.1, 100.0


def onward(road: Road, place: complex, count: int) -> tuple[Road, float]:
    """`count` nodes of `road` from abreast of `place`, and how far along it that is."""
    chords = road.middle[1:9] - road.middle[:8]
    shares = ((place - road.middle[:8]) / chords).real
    nearest = int(np.abs(road.middle[:8] + chords * shares.clip(0, 1) - place).argmin())
    along_m = stations_m(road.middle)
    from_m = float(along_m[nearest] + max(shares[nearest], 0) * abs(chords[nearest]))
    far = road.middle[-1] + (road.middle[-1] - road.middle[-2]) * count
    wanted_m = from_m + NODE_M * np.arange(count)
    ends_m = np.append(along_m, along_m[-1] + abs(far - road.middle[-1]))
    places = np.interp(wanted_m, ends_m, np.arange(len(ends_m)))
    # Along arcs: chords, taken again at every step, would cut each bend more and more.
    bulges = road.middle[2:] - 2 * road.middle[1:-1] + road.middle[:-2]
    bulge = (
        np.interp(wanted_m, along_m[1:-1], bulges, right=0) * (places % 1) * (places % 1 - 1) / 2
    )
    middle = np.interp(wanted_m, ends_m, np.append(road.middle, far)) + bulge
    return Road(middle, np.interp(wanted_m, along_m, road.half_width_m)), from_m


def carry(last: Reading, move: Move) -> tuple[Reading, float]:
    """What was seen, from where the car is now; and how far along the road the car has come."""
    count, nodes_m = len(last.spread_m), NODE_M * np.arange(len(last.spread_m))
    carried = (last.road.middle - move.place) * np.exp(-1j * move.yaw_rad)
    old, from_m = onward(Road(carried, last.road.half_width_m), 0j, count)
    spread_m = np.interp(from_m + nodes_m, nodes_m, last.spread_m, right=_UNSEEN_M)
    return Reading(old, np.sqrt(spread_m**2 * (1 + _DRIFT) + _DRIFT_M**2)), from_m


def fuse(last: Reading, seen: Reading) -> Reading:
    """Each point is the mean of the two accounts of it, weighted by how sure each is."""
    old = last.road
    gaps = seen.road.middle - old.middle
    # Where the two disagree by more than both allow, the older is taken to be the wrong one.
    doubt = last.spread_m**2 + (np.abs(gaps) / 4) ** 2
    gain = doubt / (doubt + seen.spread_m**2)
    half_m = old.half_width_m + gain * (seen.road.half_width_m - old.half_width_m)
    return Reading(Road(old.middle + gain * gaps, half_m), seen.spread_m * np.sqrt(gain))
