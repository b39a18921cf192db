"""The recurrent actor-critic: one trunk, with a head for the action and one for the value."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, distributions, nn

from l2r_planner.core.errors import ConfigError
from l2r_planner.subgoals.demonstrations import Array, Demonstrator
from l2r_planner.subgoals.networks import trunk

_WIDTH, _MEMORY, _FIRST_LOG_SPREAD = 128, 32, -0.8


class Policy(nn.Module):
    """`states` are examples, which set the inputs' shape and scale.

    Its memory is the recurrent layer's state and then, for pictures, the action before.
    """

    def __init__(self, states: Array, actions: spaces.Space[Any]) -> None:
        super().__init__()
        if isinstance(actions, spaces.Discrete) and not actions.start:
            size = int(actions.n)
        elif isinstance(actions, spaces.Box) and len(actions.shape) == 1:
            size = actions.shape[0]
        else:
            raise ConfigError(f"the actions are {actions}; use Discrete from 0, or a flat Box")
        self.actions, self._told = actions, size * (states.ndim == 4)
        self.trunk = trunk(states, _WIDTH)
        self.cell = nn.GRUCell(_WIDTH + self._told, _MEMORY)
        self.actor, self.critic = (nn.Linear(_WIDTH + _MEMORY, n) for n in (size, 1))
        self.log_spread = nn.Parameter(torch.full((size,), _FIRST_LOG_SPREAD))
        for layer in (each for each in self.trunk if isinstance(each, nn.Linear | nn.Conv2d)):
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for head in (self.actor, self.critic):
            nn.init.orthogonal_(head.weight, 0.01)
            nn.init.zeros_(head.bias)

    def blank(self, count: int) -> Tensor:
        """The memory at an episode's start."""
        return torch.zeros(count, _MEMORY + self._told)

    def unroll(self, states: Tensor, actions: Tensor, firsts: Tensor, memory: Tensor) -> Tensor:
        """The heads' inputs for (steps, sequences); `firsts` marks each episode's start."""
        seen, remembered = self.trunk(states.flatten(0, 1)).unflatten(0, states.shape[:2]), []
        for now, action, kept in zip(seen, actions, ~firsts[..., None], strict=True):
            remembered.append(self._recall(now, memory * kept))
            memory = self._with(remembered[-1], action)
        return torch.cat([seen, torch.stack(remembered)], -1)

    def odds(self, features: Tensor) -> distributions.Distribution:
        if isinstance(self.actions, spaces.Discrete):
            return distributions.Categorical(logits=self.actor(features), validate_args=False)
        each = distributions.Normal(self.actor(features), self.log_spread.exp(), False)
        return distributions.Independent(each, 1, validate_args=False)

    @torch.no_grad()
    def act(self, states: Array, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Actions drawn at random, the heads' inputs, and the next memory."""
        seen = self.trunk(torch.as_tensor(states))
        features = torch.cat([seen, remembered := self._recall(seen, memory)], -1)
        actions = self.odds(features).sample()
        return actions, features, self._with(remembered, actions)

    def allowed(self, actions: Tensor) -> Array:
        space, drawn = self.actions, actions.numpy()
        return np.clip(drawn, space.low, space.high) if isinstance(space, spaces.Box) else drawn

    def driver(self) -> Demonstrator:
        """For one environment."""
        memory = self.blank(1)

        def drive(state: Array, is_first: bool) -> Any:
            nonlocal memory
            actions, _, memory = self.act(state[None], memory * (not is_first))
            return self.allowed(actions)[0]

        return drive

    def _recall(self, seen: Tensor, memory: Tensor) -> Tensor:
        if self._told:
            seen, memory = torch.cat([seen, memory[:, _MEMORY:]], 1), memory[:, :_MEMORY]
        return self.cell(seen, memory)

    def _with(self, remembered: Tensor, actions: Tensor) -> Tensor:
        if not self._told:
            return remembered
        if isinstance(self.actions, spaces.Discrete):
            actions = nn.functional.one_hot(actions, self._told)
        return torch.cat([remembered, actions], 1)
