"""The supplement's trunks, and the one loop that fits them to labelled states."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from l2r_planner.subgoals.demonstrations import Array

WIDTH = 128
_BATCH, _RATE, _DECAY, _CHUNK = 256, 2e-3, 0.01, 4096
_LEAST_SPREAD = 0.01


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


class Standardised(nn.Module):
    """Each number of a vector by its own mean and spread in `states`; a picture as a whole."""

    mean: Tensor
    spread: Tensor

    def __init__(self, states: Array) -> None:
        super().__init__()
        some = states[:: len(states) // _CHUNK + 1].astype(np.float32)
        spread = some.std(axis=0 if some.ndim == 2 else None)
        self.register_buffer("mean", torch.as_tensor(some.mean(axis=0)))
        spread = np.maximum(spread, _LEAST_SPREAD * spread.max()) if spread.any() else spread + 1
        self.register_buffer("spread", torch.as_tensor(spread))

    def forward(self, states: Tensor) -> Tensor:
        return (states.float() - self.mean) / self.spread


def trunk(states: Array, width: int = WIDTH) -> nn.Sequential:
    """Three dense layers for vectors; two convolutions and a dense layer for pictures."""
    layers: list[nn.Module] = [Standardised(states)]
    sizes = [states.shape[1], width, width, width]
    if states.ndim == 4:
        layers += [nn.Conv2d(sizes[0], 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()]
        layers += [nn.Flatten()]
        sizes = [nn.Sequential(*layers)(torch.as_tensor(states[:1])).shape[1], width]
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers)


def network(states: Array, outputs: int) -> nn.Sequential:
    return trunk(states).append(nn.Linear(WIDTH, outputs))


def fit(
    model: nn.Module,
    loss: Callable[[Tensor], Tensor],
    weights: Array,
    updates: int,
    batch: int = _BATCH,
) -> None:
    """`loss` is given the numbers of some rows, which are drawn in proportion to `weights`."""
    optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, updates)
    for rows in torch.multinomial(torch.as_tensor(weights), updates * batch, True).view(-1, batch):
        optimiser.zero_grad()
        torch.autograd.backward(loss(rows))
        optimiser.step()
        schedule.step()


def outputs(model: nn.Module, states: Array) -> Array:
    with torch.inference_mode():
        return torch.cat(
            [model(part) for part in torch.split(torch.as_tensor(states), _CHUNK)]
        ).numpy()
