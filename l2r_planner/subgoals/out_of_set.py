"""The one-class model, which tells states that the demonstrations cover from those they do not."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from l2r_planner.subgoals.demonstrations import Array
from l2r_planner.subgoals.networks import fit, network, outputs

_FEATURES, _FREQUENCY, _UPDATES = 32, 1.5, 1000
_KEPT_PERCENT = 99


class _Distance(nn.Module):
    """|f(s) - c|^2, with c = 0 and f a trained network less fixed, random waves of the state.

    Without the waves f could become constant; without biases, it could hardly tell places apart.
    """

    waves: Tensor
    phases: Tensor

    def __init__(self, states: Array) -> None:
        super().__init__()
        size, self.trained = states[0].size, network(states, _FEATURES)
        self.register_buffer("waves", torch.randn(size, _FEATURES) * _FREQUENCY / size**0.5)
        self.register_buffer("phases", torch.rand(_FEATURES) * 2 * torch.pi)

    def forward(self, states: Tensor) -> Tensor:
        waves = torch.sin(self.trained[0](states).flatten(1) @ self.waves + self.phases)
        return (self.trained(states) - waves).square().mean(1)


@dataclass(frozen=True)
class OutOfSet:
    model: nn.Module
    threshold: float

    @classmethod
    def of(cls, states: Array, held_out: Array) -> "OutOfSet":
        """The gate lets 99% of `held_out` through."""
        model, inputs = _Distance(states), torch.as_tensor(states)
        fit(model, lambda rows: model(inputs[rows]).mean(), np.ones(len(states)), _UPDATES)
        return cls(model, float(np.percentile(outputs(model, held_out), _KEPT_PERCENT)))

    def __call__(self, states: Array) -> Array:
        return self.distances(states) > self.threshold

    def distances(self, states: Array) -> Array:
        return outputs(self.model, states)
