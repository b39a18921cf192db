"""Trains a `Policy` on rewards. A synchronous, clipped update (PPO) stands in for A3C."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.rollouts import Rollouts, Steps
from l2r_planner.subgoals.shaping import DISCOUNT, Envs

_ROLLOUT_STEPS, _SEQUENCE_STEPS, _BATCHES, _EPOCHS = 64, 8, 4, 4
_RATE, _CRITIC_RATE, _TRACE, _CLIP, _MOST_DIVERGENCE = 3e-4, 1e-3, 0.95, 0.2, 0.03
_VALUE_WEIGHT, _ENTROPY_WEIGHT, _MOST_NORM = 5.0, 0.001, 0.5
_LEAST_SPREAD = 0.01  # Before any reward, the critic's noise must not be blown up into a lesson.


def improve(
    policy: Policy, envs: Envs, seed: int, discount: float = DISCOUNT
) -> Iterator[Rollouts]:
    """Yields after each update, without end. Returns are taken to be of the order of 1."""
    critic = list(policy.critic.parameters())
    rest = [each for name, each in policy.named_parameters() if not name.startswith("critic")]
    groups: list[dict[str, Any]] = [{"params": critic, "lr": _CRITIC_RATE}, {"params": rest}]
    optimiser = torch.optim.Adam(groups, _RATE, eps=1e-5, fused=True)
    rollouts = Rollouts(policy, envs, seed)
    while True:
        steps = rollouts.take(_ROLLOUT_STEPS)
        with torch.no_grad():
            values = policy.critic(steps.features)[..., 0]
            drawn = policy.odds(steps.features).log_prob(steps.actions)
        gains = advantages(steps, values, rollouts.value, discount)
        scaled = (gains - gains.mean()) / gains.std().clamp(min=_LEAST_SPREAD)
        _update(policy, optimiser, (*steps[:4], drawn, scaled, gains + values))
        yield rollouts


def advantages(steps: Steps, values: Tensor, onward: Tensor, discount: float) -> Tensor:
    """The generalised estimate; `onward` is the value after the last step."""
    after = torch.where(steps.lasts, steps.beyond, torch.cat([values[1:], onward[None]]))
    gains, kept = steps.rewards + discount * after - values, discount * _TRACE * ~steps.lasts
    for at in reversed(range(len(gains) - 1)):
        gains[at] += kept[at] * gains[at + 1]
    return gains


def _update(policy: Policy, optimiser: torch.optim.Optimizer, columns: tuple[Tensor, ...]) -> None:
    sequences = [torch.cat(torch.split(each, _SEQUENCE_STEPS), 1) for each in columns]
    count = sequences[0].shape[1]
    for chosen in (part for _ in range(_EPOCHS) for part in torch.randperm(count).chunk(_BATCHES)):
        states, memories, firsts, actions, drawn, gains, returns = (x[:, chosen] for x in sequences)
        features = policy.unroll(states, actions, firsts, memories[0])
        odds = policy.odds(features)
        ratios = (change := odds.log_prob(actions) - drawn).exp()
        if (ratios - 1 - change).mean() > _MOST_DIVERGENCE:
            return
        gain = torch.minimum(ratios * gains, ratios.clamp(1 - _CLIP, 1 + _CLIP) * gains)
        error = (policy.critic(features)[..., 0] - returns).square()
        optimiser.zero_grad()
        loss = _VALUE_WEIGHT * error - gain - _ENTROPY_WEIGHT * odds.entropy()
        torch.autograd.backward(loss.mean())
        nn.utils.clip_grad_norm_(policy.parameters(), _MOST_NORM, foreach=True)
        optimiser.step()
