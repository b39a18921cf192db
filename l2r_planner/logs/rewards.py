"""The rewards of a drive that had no referee."""

import numpy as np

from l2r_planner.core.plan import Ending
from l2r_planner.core.types import Floats
from l2r_planner.sim.referee import REWARD_PER_M, penalty

_NOMINAL_MPS = 10.0  # Without odometry, a car whose throttle is open is paid as for this speed.


def earned(speeds_mps: Floats, pedals: Floats, spans_s: Floats, ending: Ending | None) -> Floats:
    """For the distance driven, less the cost of a bad ending at the last step."""
    speeds_mps = np.where(np.isnan(speeds_mps), _NOMINAL_MPS * (pedals > 0), speeds_mps)
    rewards = REWARD_PER_M * speeds_mps * spans_s
    rewards[-1] -= 0 if ending in (None, Ending.CUT) else penalty(float(speeds_mps[-1]))
    return rewards.astype(np.float32)
