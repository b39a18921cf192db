"""Finds ordered sub-goals: split equally, then classify and relabel until the labels settle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from l2r_planner.core.config import MAX_SUBGOALS
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.types import Floats, Ints
from l2r_planner.subgoals.demonstrations import Array, checked
from l2r_planner.subgoals.networks import fit, network, outputs, seeded
from l2r_planner.subgoals.ordering import equal_split, relabel
from l2r_planner.subgoals.out_of_set import OutOfSet

_UPDATES, _MOST_ROUNDS, _SETTLED_SHARE = 150, 20, 0.01
_HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Subgoals:
    classifier: nn.Module
    alive: Ints
    """Those of the classifier's outputs that still win some state."""
    rounds: int
    out_of_set: OutOfSet | None

    @property
    def found(self) -> int:
        return len(self.alive)

    def labels(self, states: Array) -> Ints:
        """From 0, in the order in which they are met; -1 is out of set."""
        labels = outputs(self.classifier, states)[:, self.alive].argmax(axis=1)
        return np.where(self.out_of_set(states), -1, labels) if self.out_of_set else labels

    def potential(self, states: Array) -> Floats:
        """Each sub-goal, and then a goal that pays 1, is worth the same more than the last."""
        return (self.labels(states) + 1) / (self.found + 1)


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_SUBGOALS:
        raise ConfigError(f"the count of sub-goals is {count}; give 1 to {MAX_SUBGOALS}")


def discover(
    trajectories: Sequence[Array], count: int, seed: int = 0, gate: bool = True
) -> Subgoals:
    """From each trajectory's states. With the `gate`, a state unlike them all has no sub-goal."""
    check_count(count)
    states, lengths = checked(trajectories), np.array([len(each) for each in trajectories])
    with seeded(seed):
        classifier, rounds = _settle(states, lengths, count)
        # Whole trajectories are held out, as a state is much like the next of its own.
        held = np.repeat(np.arange(len(lengths)) % _HELD_OUT_EVERY == 1, lengths)
        out_of_set = OutOfSet.of(states[~held], states[held | ~held.any()]) if gate else None
    return Subgoals(
        classifier, np.unique(outputs(classifier, states).argmax(axis=1)), rounds, out_of_set
    )


def _settle(states: Array, lengths: Ints, count: int) -> tuple[nn.Module, int]:
    classifier, inputs = network(states, count), torch.as_tensor(states)
    labels = np.concatenate([equal_split(steps, count) for steps in lengths])

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(classifier(inputs[rows]), torch.as_tensor(labels)[rows])

    rounds, changed = 0, 1.0
    while changed >= _SETTLED_SHARE and rounds < _MOST_ROUNDS:
        fit(classifier, loss, np.repeat(1 / lengths, lengths), _UPDATES)
        odds = np.split(softmax(outputs(classifier, states), axis=1), lengths.cumsum()[:-1])
        before, labels = labels, np.concatenate([relabel(each) for each in odds])
        rounds, changed = rounds + 1, float(np.mean(labels != before))
    return classifier, rounds
