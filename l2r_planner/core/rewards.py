"""What a drive is paid: by a referee, by its odometer, or by the sectors that it passes."""

import numpy as np

from l2r_planner.core.plan import Ending
from l2r_planner.core.types import Floats, Ints

REWARD_PER_M = 2.0
MIN_PENALTY, PENALTY_PER_MPS = 25.0, 5.0
_NOMINAL_MPS = 10.0  # Without odometry, a car whose throttle is open is paid as for this speed.


def penalty(speed_mps: float) -> float:
    """What a fault costs."""
    return max(MIN_PENALTY, PENALTY_PER_MPS * speed_mps)


def earned(speeds_mps: Floats, pedals: Floats, spans_s: Floats, ending: Ending | None) -> Floats:
    """For the distance driven, less the cost of a bad ending at the last step."""
    speeds_mps = np.where(np.isnan(speeds_mps), _NOMINAL_MPS * (pedals > 0), speeds_mps)
    return _ended(REWARD_PER_M * speeds_mps * spans_s, speeds_mps[-1], ending)


def lap_reward(times_s: Floats) -> float:
    """What sectors pay for a lap that took the demonstrator these times."""
    return REWARD_PER_M * _NOMINAL_MPS * float(times_s.sum())


def for_sectors(met: Ints, times_s: Floats, last_mps: float, ending: Ending | None) -> Floats:
    """A sector is paid for as the car leaves it, and paid back if the car returns to it.

    Nothing is paid out of set, nor for a leap past a sector.
    """
    known, count = np.flatnonzero(met >= 0), len(times_s)
    before, after, rewards = met[known[:-1]], met[known[1:]], np.zeros(len(met))
    prices = lap_reward(times_s) * times_s / times_s.sum()
    onward, back = ((after - before) % count == way % count for way in (1, -1))
    rewards[known[1:] - 1] = (before != after) * np.where(
        onward, prices[before], -prices[after] * back
    )
    return _ended(rewards, np.nan_to_num(last_mps, nan=_NOMINAL_MPS), ending)


def _ended(rewards: Floats, last_mps: float, ending: Ending | None) -> Floats:
    rewards[-1] -= 0 if ending in (None, Ending.CUT) else penalty(float(last_mps))
    return rewards.astype(np.float32)
