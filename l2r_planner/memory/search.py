"""What the memories of views and of demonstrations share: the search, and what it says."""

import numpy as np
import scipy

from l2r_planner.core.types import Floats, Ints, Support

UNFAMILIAR = 0.5


def nearest(
    tree: "scipy.spatial.KDTree", keys: Floats, count: int, slack: float
) -> tuple[Floats, Ints]:
    """Distances and points, nearest first; fewer than `count` if the tree has no more."""
    distances, points = tree.query(keys, range(1, min(count, tree.n) + 1), eps=slack)
    return distances, points


def familiarity(distance: float, strange_distance: float) -> float:
    return float(UNFAMILIAR ** float(distance / strange_distance) ** 2)


def support(*columns: np.ndarray) -> tuple[Support, ...]:
    """From one array for each of `Support`'s fields."""
    return tuple(map(Support, *(column.tolist() for column in columns)))
