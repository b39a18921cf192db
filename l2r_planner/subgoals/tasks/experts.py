"""The ants' demonstrator: the actor-critic, paid for the distance it gains, and stopped early."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from l2r_planner.subgoals.actor_critic import improve
from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.rollouts import side_by_side
from l2r_planner.subgoals.tasks.task import Task

_PAID_M, _FALL_COST = 5.0, 0.2
_GOOD_ENOUGH, _RECENT = 0.3, 100


class _Dense(gymnasium.Wrapper[Any, Any, Any, Any]):
    env: Task

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before_m = self.env.distance()
        state, reward, ended, cut, info = self.env.step(action)
        gain = (before_m - self.env.distance()) / _PAID_M - _FALL_COST * (ended and not reward)
        return state, reward + gain, ended, cut, info


def dense_expert(make: Callable[[], Task], most_steps: int, seed: int) -> Policy:
    """Trained until it arrives in three of ten episodes."""
    envs = side_by_side(lambda: _Dense(make()))
    unit = np.array([-1, 1], np.float32)[:, None] * np.ones(make().state().shape, np.float32)
    policy = Policy(unit, envs.single_action_space)
    for rollouts in improve(policy, envs, seed):
        arrivals = sum(each.succeeded for each in rollouts.attempts[-_RECENT:])
        if arrivals >= _GOOD_ENOUGH * _RECENT or rollouts.steps >= most_steps:
            break
    return policy
