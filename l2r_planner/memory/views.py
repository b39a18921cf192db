"""The memory of views: what followed each, and how fast it was survived."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.road import SEEN_NODES
from l2r_planner.core.types import Floats, Ints, Mask, Support
from l2r_planner.memory import search

SAFE_NODE = 6
"""Safe speeds are for this many nodes ahead of the car; nearer road is seen well enough."""
SPEED_KEY, SHAPE_KEY = 0, 3
"""The entries of a key that say how fast the road looks, and how far it runs to the left."""
LATENT_KEYS = slice(5, -1)
_CITED = 5
_SHAPE_NODES = np.array([3, 7, 12])
_SHAPE_SCALES_M = np.array([3.0, 5.0, 10.0])
_SPEED_SCALE, _SPREAD_SCALE, _LATENT_SCALE, _ERROR_SCALE = 0.05, 0.05, 1.5, 0.04
_SAMPLE, _RARE_PERCENTILE, _STRANGE = 1000, 99, 1.45
_SEARCH_SLACK = 1.0


class Recall(NamedTuple):
    safe_mps: float
    survived_mps: float
    familiarity: float
    support: tuple[Support, ...]
    """The point that gave `safe_mps`, the one that gave `survived_mps`, and then the nearest."""


def view_keys(latents: Floats, readings: Floats, latent_sd: float) -> Floats:
    """The metric: views are alike if their latents are, and the reader says the same of them."""
    shape = readings[..., SEEN_NODES + _SHAPE_NODES] / _SHAPE_SCALES_M
    speed = readings[..., -2:] / [_SPEED_SCALE, _SPREAD_SCALE]
    own, error = latents[..., :-1] / (_LATENT_SCALE * latent_sd), latents[..., -1:] / _ERROR_SCALE
    parts = [speed, shape, own, error]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


@dataclass(frozen=True)
class Views:
    """One array per attribute, indexed by point number."""

    keys: Floats
    episodes: Ints
    steps: Ints
    mirrored: Mask
    steers: Floats
    safe_mps: Floats
    survived_mps: Floats
    latent_sd: float

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self.keys, leafsize=32)

    @cached_property
    def strange_distance(self) -> float:
        """Well past how far nearly all remembered views lie from those of other drives."""
        sample = np.arange(0, len(self), len(self) // _SAMPLE + 1)
        distances, points = self.nearest(self.keys[sample].astype(float), 64)
        same = self.episodes[points] == self.episodes[sample, None]
        apart = np.where(same, distances[:, -1:], distances).min(axis=1)
        return max(_STRANGE * float(np.percentile(apart, _RARE_PERCENTILE)), 1e-6)

    def recall(self, latent: Floats, reading: Floats, count: int, caution: float) -> Recall:
        distances, points = self.nearest(view_keys(latent, reading, self.latent_sd), count)
        safe, survived = self.safe_mps[points], self.survived_mps[points]
        cautious, boldest = (
            int(safe.argsort()[int((1 - caution) * len(safe))]),
            int(survived.argmax()),
        )
        cited = list(dict.fromkeys([cautious, boldest, *range(len(points))]))[:_CITED]
        chosen = points[cited]
        columns = (
            self.episodes[chosen],
            self.steps[chosen],
            self.mirrored[chosen],
            distances[cited],
            safe[cited],
            self.steers[chosen],
        )
        return Recall(
            float(safe[cautious]),
            float(survived[boldest]),
            search.familiarity(distances[0], self.strange_distance),
            search.support(*columns),
        )

    def nearest(self, keys: Floats, count: int) -> tuple[Floats, Ints]:
        return search.nearest(self._tree, keys, count, _SEARCH_SLACK)
