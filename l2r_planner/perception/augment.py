"""The paper's augmentation for the U-Net (its appendix A.1), on batches."""

import math

import torch
from torch import Tensor
from torch.nn import functional

BRIGHTNESS = CONTRAST = SATURATION = HUE_TURNS = 0.2
FLIP_CHANCE = 0.5
MAX_ZOOM = 0.2
MAX_ROTATION_RAD = 0.3


def augment(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Images (n, 3, h, w) in 0..1 and masks (n, 1, h, w), moved alike. Masks come back soft."""
    count = len(images)
    angle = MAX_ROTATION_RAD * torch.rand(count) * _spread(count, 1).sign()
    shrink = 1 / (1 + MAX_ZOOM * torch.rand(count))
    flip = torch.where(torch.rand(count) < FLIP_CHANCE, -1.0, 1.0)
    cos, sin, zero = shrink * angle.cos(), shrink * angle.sin(), torch.zeros(count)
    affine = torch.stack([flip * cos, -sin, zero, flip * sin, cos, zero], 1).view(count, 2, 3)
    grid = functional.affine_grid(affine, list(images.shape), align_corners=False)
    both = torch.cat([_recolour(images), masks], 1)
    moved = functional.grid_sample(both, grid, padding_mode="border", align_corners=False)
    return moved[:, :3], moved[:, 3:]


def _spread(count: int, reach: float) -> Tensor:
    return reach * (2 * torch.rand(count) - 1)


def _recolour(images: Tensor) -> Tensor:
    def draw(reach: float) -> Tensor:
        return _spread(len(images), reach).view(-1, 1, 1, 1)

    images = images * (1 + draw(BRIGHTNESS))
    images = images + draw(CONTRAST) * (images - images.mean((1, 2, 3), keepdim=True))
    grey = images.mean(1, keepdim=True)
    chroma = (images - grey) * (1 + draw(SATURATION))
    # A change of hue is a rotation about the grey axis.
    hue, across = 2 * math.pi * draw(HUE_TURNS), chroma.roll(1, 1) - chroma.roll(-1, 1)
    return (grey + hue.cos() * chroma + hue.sin() * across / math.sqrt(3)).clamp(0, 1)
