"""The shaped reward, r + discount * potential(s') - potential(s), as Gymnasium wrappers."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from l2r_planner.core.errors import ConfigError
from l2r_planner.subgoals.demonstrations import Array, Env

DISCOUNT = 0.99
Potential = Callable[[Array], Array]
"""From a stack of states to a number for each."""
Envs = VectorEnv[Any, Any, Any]


def shaping(before: Any, after: Any, ended: Any, discount: float) -> Any:
    """A state that ends the task has no potential, which keeps the best policy the best."""
    return discount * np.where(ended, 0, after) - before


def last_states(states: Array, info: dict[str, Any]) -> Array:
    """What each step led to, before any reset."""
    states = states.copy()
    for at in np.flatnonzero(info.get("_final_obs", ())):
        states[at] = info["final_obs"][at]
    return states


class ShapedReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, potential: Potential, discount: float = DISCOUNT) -> None:
        super().__init__(env)
        self._potential, self._discount, self._now = potential, discount, 0.0

    def reset(self, **terms: Any) -> tuple[Any, dict[str, Any]]:
        state, info = self.env.reset(**terms)
        self._now = self._potential(np.asarray(state)[None])[0]
        return state, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        state, reward, ended, cut, info = self.env.step(action)
        before, self._now = self._now, self._potential(np.asarray(state)[None])[0]
        extra = shaping(before, self._now, ended, self._discount)
        return state, float(reward) + float(extra), ended, cut, info


class ShapedRewards(VectorWrapper):
    """The same for many environments, with one call of `potential` for all."""

    def __init__(self, env: Envs, potential: Potential, discount: float = DISCOUNT) -> None:
        if env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise ConfigError("make the vector environment with autoreset_mode=SAME_STEP")
        super().__init__(env)
        self._potential, self._discount = potential, discount

    def reset(self, **terms: Any) -> tuple[Any, dict[str, Any]]:
        states, info = self.env.reset(**terms)
        self._now = self._potential(states)
        return states, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        states, rewards, ended, cut, info = self.env.step(actions)
        before, self._now = self._now, self._potential(states)
        after = self._potential(last_states(states, info)) if cut.any() else self._now
        return states, rewards + shaping(before, after, ended, self._discount), ended, cut, info
