"""Trains a U-Net from labelled pictures, however few."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from l2r_planner.core.config import Config
from l2r_planner.core.progress import Progress
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.logs.labels import Labelled
from l2r_planner.perception.augment import augment, augment_level
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.unet import train_unet
from l2r_planner.perception.view import row_weights, view_image, view_mask, view_target
from l2r_planner.store.generation import Networks


@contextmanager
def seeded_torch(config: Config, rng: np.random.Generator) -> Iterator[None]:
    torch.set_num_threads(config.training.threads)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield


def new_networks(images: Pixels, targets: Floats, config: Config, progress: Progress) -> Networks:
    """A U-Net alone, from what `view_image` and `view_target` give."""
    change = augment if config.planner.kind == "paper" else augment_level
    unet, losses = train_unet(
        images, targets, row_weights(config.view), config.unet, change, progress
    )
    return Networks(
        to_onnx(unet, (3, *targets.shape[1:])), b"", {}, np.array(losses), np.empty((0, 2))
    )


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
