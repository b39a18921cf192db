"""A policy's steps in many environments at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from torch import Tensor

from l2r_planner.subgoals.demonstrations import Env
from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.shaping import Envs, last_states

ENVS = 32


class Attempt(NamedTuple):
    at_step: int
    """Of all environments together, when it ended."""
    steps: int
    succeeded: bool


class Steps(NamedTuple):
    """Each is (steps, environments, ...)."""

    states: Tensor
    memories: Tensor
    firsts: Tensor
    actions: Tensor
    features: Tensor
    rewards: Tensor
    lasts: Tensor
    beyond: Tensor
    """Where a time limit cut an episode short, the value of what was left."""


def side_by_side(make: Callable[[], Env], count: int = ENVS) -> Envs:
    return SyncVectorEnv([make] * count, autoreset_mode=AutoresetMode.SAME_STEP)


class Rollouts:
    def __init__(self, policy: Policy, envs: Envs, seed: int) -> None:
        self._policy, self._envs, count = policy, envs, envs.num_envs
        self._states, _ = envs.reset(seed=seed * count)
        self._memory, self._ages = policy.blank(count), np.zeros(count, int)
        self.steps = 0
        self.attempts: list[Attempt] = []

    def take(self, steps: int) -> Steps:
        return Steps(*map(torch.stack, zip(*(self.step() for _ in range(steps)), strict=True)))

    @torch.no_grad()
    def step(self) -> Steps:
        """One step of each, without the first axis."""
        policy, states, memory, firsts = self._policy, self._states, self._memory, self._ages == 0
        actions, features, onward = policy.act(states, memory)
        self._states, rewards, ended, cut, info = self._envs.step(policy.allowed(actions))
        self.steps, self._ages, lasts = self.steps + len(states), self._ages + 1, ended | cut
        successes = info.get("final_info", {}).get("is_success", lasts & False)
        for at in np.flatnonzero(lasts):
            self.attempts.append(Attempt(self.steps, int(self._ages[at]), bool(successes[at])))
        beyond = torch.zeros(len(states))
        if (cut := cut & ~ended).any():
            beyond = self._value(last_states(self._states, info), onward) * torch.as_tensor(cut)
        self._ages[lasts], self._memory = 0, onward * torch.as_tensor(~lasts)[:, None]
        told = (
            states,
            memory,
            firsts,
            actions,
            features,
            rewards.astype(np.float32),
            lasts,
            beyond,
        )
        return Steps(*map(torch.as_tensor, told))

    @property
    def value(self) -> Tensor:
        """Of the states that are next."""
        return self._value(self._states, self._memory)

    @torch.no_grad()
    def _value(self, states: np.ndarray, memory: Tensor) -> Tensor:
        return self._policy.critic(self._policy.act(states, memory)[1])[:, 0]


def tried(policy: Policy, make: Callable[[], Env], episodes: int, seed: int) -> list[Attempt]:
    """One episode in each of as many environments, so that short ones are not favoured."""
    rollouts, firsts = Rollouts(policy, side_by_side(make, episodes), seed), []
    waiting = np.ones(episodes, bool)
    while waiting.any():
        ended = np.flatnonzero(rollouts.step().lasts.numpy())
        news = rollouts.attempts[len(rollouts.attempts) - len(ended) :]
        firsts += [each for at, each in zip(ended, news, strict=True) if waiting[at]]
        waiting[ended] = False
    return firsts
