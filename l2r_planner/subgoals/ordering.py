"""Labels that keep their order along a trajectory. They count from 0."""

import numpy as np

from l2r_planner.core.types import Floats, Ints


def equal_split(steps: int, count: int) -> Ints:
    return np.searchsorted(np.arange(1, count) * steps // count, np.arange(steps), "right")


def relabel(probabilities: Floats) -> Ints:
    """Aligns (steps, count) with the sequence of all labels, by dynamic time warping.

    A step that the path gives several labels keeps the likeliest, so a label can die out.
    """
    costs = 1 - probabilities.astype(float)
    steps, count = costs.shape
    entries, shares = np.zeros((2, count, steps), int)
    reached = np.cumsum(costs[:, 0])
    for label in range(1, count):
        before = np.append(np.inf, reached[:-1])
        shares[label] = reached < before
        total = np.cumsum(costs[:, label])
        offers = np.minimum(reached, before) - (total - costs[:, label])
        best = np.minimum.accumulate(offers)
        entries[label] = np.maximum.accumulate(np.where(offers == best, np.arange(steps), 0))
        reached = total + best
    on_path, last = np.zeros((steps, count), bool), steps - 1
    for label in reversed(range(count)):
        first = entries[label, last]
        on_path[first : last + 1, label] = True
        last = first - 1 + shares[label, first]
    return np.where(on_path, probabilities, -1).argmax(axis=1)
