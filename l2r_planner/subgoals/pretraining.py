"""What is learned from the demonstrations by regression: their actions, and their value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from l2r_planner.subgoals.demonstrations import Trajectory, checked
from l2r_planner.subgoals.networks import fit, network, outputs, seeded
from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.shaping import DISCOUNT, Potential

_SEQUENCE_STEPS, _SEQUENCES, _VALUE_UPDATES = 8, 32, 1000
_PASSES, _UPDATES = 20, (200, 6000)


def pretrained(trajectories: Sequence[Trajectory], actions: spaces.Space[Any], seed: int) -> Policy:
    """Equation 2, by likelihood: cross-entropy, or regression of a mean and a deviation."""
    states = checked([each.states for each in trajectories])
    taken = torch.as_tensor(np.concatenate([each.actions for each in trajectories]))
    taken = taken.long() if isinstance(actions, spaces.Discrete) else taken.float()
    firsts = torch.cat([torch.arange(len(each.states)) == 0 for each in trajectories])
    with seeded(seed):
        policy, inputs = Policy(states, actions), torch.as_tensor(states)

        def loss(starts: torch.Tensor) -> torch.Tensor:
            rows = (starts + torch.arange(_SEQUENCE_STEPS)[:, None]) % len(states)
            features = policy.unroll(
                inputs[rows], taken[rows], firsts[rows], policy.blank(len(starts))
            )
            return -policy.odds(features).log_prob(taken[rows]).mean()

        updates = np.clip(_PASSES * len(states) // (_SEQUENCE_STEPS * _SEQUENCES), *_UPDATES)
        fit(policy, loss, np.ones(len(states)), int(updates), _SEQUENCES)
    return policy


def demonstrators_value(trajectories: Sequence[Trajectory], seed: int) -> Potential:
    """Its discounted return from a state, where only the goal pays 1."""
    states = checked([each.states for each in trajectories])
    left = torch.cat([torch.arange(len(each.states)).flip(0) for each in trajectories])
    with seeded(seed):
        model, inputs = network(states, 1), torch.as_tensor(states)

        def loss(rows: torch.Tensor) -> torch.Tensor:
            return (model(inputs[rows])[:, 0] - DISCOUNT ** left[rows]).square().mean()

        fit(model, loss, np.ones(len(states)), _VALUE_UPDATES)
    return lambda asked: outputs(model, asked)[:, 0].clip(0, 1)
