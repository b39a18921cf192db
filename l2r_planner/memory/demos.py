"""The memory of demonstrations: what another driver did in each view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from l2r_planner.core.types import Floats, Ints, Mask, Support
from l2r_planner.memory import search

CHECKS = 2
"""A latent ends with its error of reconstruction, and the share of its mask that is road."""
EARLIER_STEPS = 2
_TRAILS_S = np.array([[0.4], [2.5]])
_CITED, _PACERS, _CAUTION = 5, 30, 0.3
_FALL_OFF, _RIDGE, _ERROR_SCALE = 4.0, 0.02, 0.05
_SEARCH_SLACK = 0.5


class Advice(NamedTuple):
    steer: float
    pedal: float
    wanted_mps: float
    """NaN if the demonstrations have no odometry."""
    distance: float
    """To the nearest view."""
    support: tuple[Support, ...]
    """The points that weigh most in the steering."""


def demo_keys(latents: Floats, scales: Floats) -> Floats:
    """The metric. `scales` says how much of the mask each dimension of the latent accounts for."""
    parts = [latents[..., :-CHECKS] * scales, latents[..., -CHECKS:-1] / _ERROR_SCALE]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def trail(before: Floats | None, key: Floats, elapsed_s: float) -> Floats:
    """Running means of the keys, a row for each span. One view of a hairpin is like any other."""
    if before is None:
        return np.tile(key, (len(_TRAILS_S), 1))
    return np.asarray(key + (before - key) * np.exp(-elapsed_s / _TRAILS_S))


@dataclass(frozen=True)
class Demos:
    """One array per attribute, indexed by point number."""

    keys: Floats
    context: Floats
    """The `trail`, and the speed over `usual_mps` or else 0."""
    earlier: Floats
    """The last `EARLIER_STEPS` of steering, over `usual_steer`."""
    episodes: Ints
    steps: Ints
    mirrored: Mask
    steers: Floats
    pedals: Floats
    wanted_mps: Floats
    """The least speed that soon followed."""
    values: Floats
    scales: Floats
    usual_mps: float
    """NaN without odometry."""
    usual_steer: float
    strange_distance: float = 1.0
    """Well past how far nearly all remembered views lie from those of other moments."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def knows_speed(self) -> bool:
        return bool(np.isfinite(self.usual_mps))

    @cached_property
    def tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self.keys, leafsize=32)

    def familiarity(self, distance: float) -> float:
        return search.familiarity(distance, self.strange_distance)

    def nearest(self, key: Floats, count: int) -> tuple[Floats, Ints]:
        return search.nearest(self.tree, key, count, _SEARCH_SLACK)

    def advise(self, key: Floats, context: Floats, earlier: Sequence[float], count: int) -> Advice:
        """The steering is read off a plane that is fitted through the neighbours' steering.

        Their plain mean would steer too little wherever the car is at the edge of what was shown.
        `earlier` is another driver's last steering, newest first, and may be empty.
        """
        distances, points = self.nearest(key, count)
        weights = np.exp(-_FALL_OFF * (distances / max(distances[-1], 1e-9)) ** 2)
        weights /= weights.sum()
        parts = [self.keys[points], self.context[points], self.earlier[points, : len(earlier)]]
        known = np.hstack(parts, dtype=float)
        here = np.concatenate([key, context, np.divide(earlier, self.usual_steer)])
        here = np.clip(here, known.min(axis=0), known.max(axis=0))
        middle = weights @ known
        known -= middle
        spread = (known.T * weights) @ known + _RIDGE * np.eye(len(here))
        shares = weights * (1 + known @ np.linalg.solve(spread, here - middle))
        steers = self.steers[points]
        cited = np.argsort(-shares, kind="stable")[:_CITED]
        chosen, pacers = points[cited], points[:_PACERS]
        columns = (
            self.episodes[chosen],
            self.steps[chosen],
            self.mirrored[chosen],
            distances[cited],
            self.values[chosen],
            steers[cited],
        )
        return Advice(
            float(np.clip(shares @ steers, steers.min(), steers.max())),
            float(self.pedals[pacers].mean()),
            float(np.sort(self.wanted_mps[pacers])[int(_CAUTION * len(pacers))]),
            float(distances[0]),
            search.support(*columns),
        )
