"""Any planner's memory as one table of points, with a plane to draw them on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import KPH_PER_MPS, Floats, Ints, Mask
from l2r_planner.learning.agent import Mind
from l2r_planner.memory.demos import Demos
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.views import LATENT_KEYS


class Atlas(NamedTuple):
    episodes: Ints
    steps: Ints
    mirrored: Mask
    steers: Floats
    values: Floats
    value_name: str
    distances: Callable[[int], Floats]
    """From one point to all, by the planner's own metric."""
    plane: Floats
    axes: tuple[str, str]


def atlas(mind: Mind) -> Atlas | None:
    """None if nothing is remembered yet."""
    memory = mind.memory
    if isinstance(memory, Memory):
        histories = memory.histories

        def apart(point: int) -> Floats:
            return np.linalg.norm(histories - histories[point], axis=2).sum(axis=1)

        own = memory.episodes, memory.steps, memory.mirrored, memory.steers
        return Atlas(*own, memory.values, "value", apart, *_plane(memory.latents))
    points = memory if isinstance(memory, Demos) else memory.views
    if points is None:
        return None
    keys = points.keys.astype(np.float32)
    if isinstance(points, Demos):
        values, name, latents = points.values, "value", keys[:, :-1]
    else:
        values, name = points.safe_mps * KPH_PER_MPS / mind.config.scale.time, "safe speed, km/h"
        latents = keys[:, LATENT_KEYS]
    own = points.episodes, points.steps, points.mirrored, points.steers
    return Atlas(
        *own, values, name, lambda at: np.linalg.norm(keys - keys[at], axis=1), *_plane(latents)
    )


def _plane(latents: Floats) -> tuple[Floats, tuple[str, str]]:
    size = latents.shape[1]
    if size <= 2:
        return np.pad(latents, ((0, 0), (0, 2 - size))), (
            "latent 1",
            "latent 2" if size > 1 else "",
        )
    centred = latents - latents.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T.astype(float) @ centred)
    shares = variances / max(variances.sum(), 1e-12)
    first, second = (
        f"principal component {n} of {size} ({shares[-n]:.0%} of the variance)" for n in (1, 2)
    )
    return centred @ directions[:, [-1, -2]], (first, second)
