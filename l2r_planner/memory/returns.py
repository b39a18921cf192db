"""Discounted returns and the look-ahead over them."""

import numpy as np
import scipy

from l2r_planner.core.types import Floats


def discounted_returns(rewards: Floats, discount: float, final_value: float = 0.0) -> Floats:
    """Each step's reward plus the discounted rest; `final_value` stands for what came after."""
    returns = np.empty(len(rewards))
    for step, reward in reversed(list(enumerate(rewards.tolist()))):
        returns[step] = final_value = reward + discount * final_value
    return returns


def crash_returns(rewards: Floats, discount: float, unsafe_offset_steps: int) -> Floats:
    """Algorithm 4, line 11: the last frames are unsafe, so each is worth what the crash was."""
    safe = rewards[:-unsafe_offset_steps]
    unsafe = np.full(len(rewards) - len(safe), float(rewards[-1]))
    return np.concatenate([discounted_returns(safe, discount, unsafe[0]), unsafe])


def best_ahead(values: Floats, steps: int) -> Floats:
    """`ngrid_max`: the highest of one episode's values over t..t+steps."""
    size = steps + 1
    return np.asarray(
        scipy.ndimage.maximum_filter1d(values, size, mode="nearest", origin=-(size // 2))
    )
