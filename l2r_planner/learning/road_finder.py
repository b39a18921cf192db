"""Trains a U-Net from labelled pictures, however few."""

from collections.abc import Sequence

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.learning.weights import new_networks, seeded_torch
from l2r_planner.logs.labels import Labelled
from l2r_planner.perception.view import view_image, view_mask, view_target
from l2r_planner.store.generation import Networks


def networks_from_labels(
    labelled: Sequence[Labelled], config: Config, progress: Progress
) -> Networks:
    """An epoch has `unet.images` frames, so a few labels are shown many times over."""
    view, rng = config.view, stream("labels", config.training.seed)
    images = np.array([view_image(each.frame(), view) for each in labelled])
    targets = np.array([view_target(view_mask(each.mask(), view), view) for each in labelled])
    chosen = np.resize(rng.permutation(len(labelled)), config.unet.images)
    with seeded_torch(config, rng):
        return new_networks(images[chosen], targets[chosen], config, progress)
