"""Augmentation for the U-Net, on batches. `augment` is the paper's (its appendix A.1)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

BRIGHTNESS = CONTRAST = SATURATION = HUE_TURNS = 0.2
FLIP_CHANCE = 0.5
MAX_ZOOM = 0.2
MAX_ROTATION_RAD = 0.3
MAX_SHIFT_ROWS, MAX_SLIDE, MAX_NOISE = 5, 0.25, 0.08
MAX_SHADE, MAX_TINT, MAX_GAMMA = 0.3, 0.06, 0.5  # As logarithms.

Augmentation = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def augment(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Images (n, 3, h, w) in 0..1 and masks (n, 1, h, w), moved alike. Masks come back soft."""
    count = len(images)
    angle = MAX_ROTATION_RAD * torch.rand(count) * _spread(count, 1).sign()
    shrink = 1 / (1 + MAX_ZOOM * torch.rand(count))
    flip = torch.where(torch.rand(count) < FLIP_CHANCE, -1.0, 1.0)
    cos, sin, zero = shrink * angle.cos(), shrink * angle.sin(), torch.zeros(count)
    affine = torch.stack([flip * cos, -sin, zero, flip * sin, cos, zero], 1)
    return _moved(_recolour(images), masks, affine)


def augment_level(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """As `augment`, for rows that crowd at the horizon: they slide, but stay level and sharp."""
    count, _, rows, _ = images.shape
    across = torch.exp(_spread(count, MAX_ZOOM)) * _spread(count, 1).sign()
    down = torch.randint(-MAX_SHIFT_ROWS, MAX_SHIFT_ROWS + 1, (count,)) * 2 / rows
    zero, shear, shift = torch.zeros(count), _spread(count, MAX_SLIDE), _spread(count, MAX_SLIDE)
    affine = torch.stack([across, shear, shift, zero, zero + 1, down], 1)
    images = _reshade(_recolour(images), masks)
    noise = MAX_NOISE * torch.rand(count, 1, 1, 1) ** 2 * images.mean((1, 2, 3), keepdim=True)
    return _moved(images + noise * torch.randn_like(images), masks, affine)


def _reshade(images: Tensor, masks: Tensor) -> Tensor:
    """What cameras and roads add to half of the pictures: glare, shade, rubber and soft focus."""
    count, _, rows, columns = images.shape

    def amount(most: float) -> Tensor:
        return most * torch.rand(count, 1, 1, 1)

    def patches(channels: int, across: int) -> Tensor:
        coarse = torch.randn(count, channels, 3, across)
        return functional.interpolate(coarse, (rows, columns), mode="bilinear", align_corners=True)

    shade = amount(MAX_SHADE) * (patches(1, 5) + masks * patches(1, 9))
    shaded = images * (shade + amount(MAX_TINT) * patches(3, 5)).exp()
    soft = functional.avg_pool2d(shaded, 3, 1, 1, count_include_pad=False)
    shaded = shaded.lerp(soft, amount(1) ** 3) ** (amount(2 * MAX_GAMMA) - MAX_GAMMA).exp()
    return torch.where(amount(1) < 0.5, shaded.clamp(0, 1), images)


def _moved(images: Tensor, masks: Tensor, affine: Tensor) -> tuple[Tensor, Tensor]:
    grid = functional.affine_grid(affine.view(-1, 2, 3), list(images.shape), align_corners=False)
    both = torch.cat([images, masks], 1)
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
