"""Trajectories that reach the goal, and how to gather them from a demonstrator."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.errors import ConfigError

Array = NDArray[Any]
Env = gymnasium.Env[Any, Any]
Demonstrator = Callable[[Array, bool], Any]
"""From a state, and whether it begins an episode, to an action."""
_MOST_TRIES = 20


class Trajectory(NamedTuple):
    """Row t has a state, and the action taken in it. The last action reaches the goal."""

    states: Array
    actions: Array


def demonstrate(
    env: Env, demonstrator: Demonstrator, count: int, seed: int
) -> tuple[list[Trajectory], float]:
    """Episodes whose last step has `info["is_success"]`, and their share of all that were tried."""
    kept: list[Trajectory] = []
    tries = 0
    while len(kept) < count:
        if tries >= _MOST_TRIES * (len(kept) + 2):
            raise ConfigError(f"the demonstrator reached the goal {len(kept)} times in {tries}")
        state, info = env.reset(seed=None if tries else seed)
        rows: list[tuple[Array, Any]] = []
        tries, ended, cut = tries + 1, False, False
        while not (ended or cut):
            rows.append((state, action := demonstrator(state, not rows)))
            state, _, ended, cut, info = env.step(action)
        if info.get("is_success"):
            kept.append(Trajectory(*map(np.array, zip(*rows, strict=True))))
    return kept, count / tries


def checked(states: Sequence[Array]) -> Array:
    """All the trajectories' states in one array."""
    if not len(states) or not all(map(len, states)):
        raise ConfigError("give at least one trajectory, and none that is empty")
    if len({np.shape(each)[1:] for each in states}) > 1 or np.ndim(states[0]) not in (2, 4):
        raise ConfigError("states must all be vectors, or (channels, rows, columns), of one size")
    if not np.isfinite(joined := np.concatenate(states)).all():
        raise ConfigError("a state is not finite")
    return joined
