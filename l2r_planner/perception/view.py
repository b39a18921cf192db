"""The one path from a camera frame to the networks' inputs, and back."""

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Floats, Mask, Pixels

VAE_SIZE_PX = 28


def _band(height: int, view: ViewConfig) -> slice:
    top = min(round(view.top * height), height - 1)
    return slice(top, max(round(view.bottom * height), top + 1))


def view_image(frame: Pixels, view: ViewConfig) -> Pixels:
    """The band of a frame of any size, squeezed to the U-Net's square."""
    band, size = frame[_band(len(frame), view)], view.size_px
    # Averaging by a whole factor is several times faster than by any other.
    fine = cv2.resize(band, (4 * size, 2 * size), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def view_mask(mask: Mask, view: ViewConfig) -> Mask:
    """A frame-sized mask as the U-Net should give it."""
    return view_image(mask * np.uint8(255), view) > 127


def frame_mask(mask: Mask, view: ViewConfig, height: int, width: int) -> Mask:
    """The U-Net's mask laid back on the frame; nothing outside the band is road."""
    full = np.zeros((height, width), bool)
    band = full[_band(height, view)]
    band[:] = cv2.resize(mask * np.uint8(255), band.shape[::-1]) > 127
    return full


def shrink_masks(masks: Mask) -> Pixels:
    """(n, size, size) masks to the VAE's size, (n, 28, 28), with 255 for all road."""
    size = (VAE_SIZE_PX, VAE_SIZE_PX)
    return np.array(
        [cv2.resize(m * np.uint8(255), size, interpolation=cv2.INTER_AREA) for m in masks]
    )


def vae_input(shrunk: Pixels) -> Floats:
    """What `shrink_masks` gives, as (n, 1, 28, 28) in 0..1."""
    return shrunk[:, None] / np.float32(255)
