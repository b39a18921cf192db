"""A memory laid out on a plane, for drawing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import CUES, Floats
from l2r_planner.learning.agent import Mind
from l2r_planner.memory.demos import Demos, demo_keys
from l2r_planner.memory.memory import Memory
from l2r_planner.memory.views import SHAPE_KEY, SPEED_KEY, view_keys


class Chart(NamedTuple):
    points: Floats
    """(n, 2): rightwards and downwards."""
    values: Floats
    legend: str
    place: Callable[[Floats], Floats]
    """From a latent to its point."""


def chart(mind: Mind) -> Chart:
    memory = mind.memory
    if isinstance(memory, Memory):
        legend = "red: high value   blue: low value"
        return Chart(_grid_axes(memory.latents), memory.values, legend, _grid_axes)
    if isinstance(memory, Demos):
        widest, scales = np.argsort(-memory.keys.std(axis=0))[:2], memory.scales
        legend = "demonstrated: red left, blue right"
        return Chart(
            memory.keys[:, widest], memory.steers, legend, lambda z: demo_keys(z, scales)[widest]
        )
    if memory.views is None:
        return Chart(np.zeros((1, 2)), np.zeros(1), "no views remembered yet", _grid_axes)
    views, axes = memory.views, [SHAPE_KEY, SPEED_KEY]

    def place(latent: Floats) -> Floats:
        own = latent[:-CUES]
        return -view_keys(own, mind.reader.read(own), views.latent_sd)[axes]

    return Chart(
        -views.keys[:, axes], views.safe_mps, "road that followed: red fast, blue slow", place
    )


def _grid_axes(latents: Floats) -> Floats:
    return latents.take([0, 1], axis=-1, mode="clip")
