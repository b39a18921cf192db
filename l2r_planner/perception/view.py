"""The one path from a camera frame to the networks' inputs, and back."""

from collections.abc import Iterable

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Floats, Mask, Pixels
from l2r_planner.perception import horizon

MASK_ROWS, MASK_COLUMNS = 96, 128
"""The size of a mask with `view.rows = band`. It covers the whole frame."""
VAE_SIZE_PX = 28


def _band(height: int, view: ViewConfig) -> slice:
    """Its edges lie between rows of the mask, whatever the height."""
    top, bottom = (round(edge * MASK_ROWS) * height / MASK_ROWS for edge in (view.top, view.bottom))
    first = min(round(top), height - 1)
    return slice(first, max(round(bottom), first + 1))


def view_image(frame: Pixels, view: ViewConfig) -> Pixels:
    """The U-Net's input, from a frame of any size."""
    if view.rows == "horizon":
        return horizon.squeeze(horizon.sample_rows(frame, view))
    band, size = frame[_band(len(frame), view)], view.size_px
    # Averaging by a whole factor is several times faster than by any other.
    fine = cv2.resize(band, (4 * size, 2 * size), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA), np.uint8)


def view_target(mask: Mask, view: ViewConfig) -> Floats:
    """The share of road in each pixel of `view_image`, from what `view_mask` gives."""
    if view.rows == "horizon":
        return horizon.squeeze(mask * np.uint8(255)) / np.float32(255)
    return view_image(mask * np.uint8(255), view) / np.float32(255)


def row_weights(view: ViewConfig) -> Floats:
    """How much each row of `view_target` counts in training."""
    return horizon.ROW_WEIGHTS if view.rows == "horizon" else np.ones(view.size_px, np.float32)


def mask_from_logits(logits: Floats, view: ViewConfig) -> Mask:
    """The U-Net's output as a mask. Nothing outside a band is road."""
    if view.rows == "horizon":
        return horizon.spread(logits) > 0
    return laid_in_band(logits, view)


def view_mask(mask: Mask, view: ViewConfig) -> Mask:
    """A mask of the whole frame, of any size, in the form that the U-Net's masks have."""
    if view.rows == "horizon":
        return horizon.sample_rows(mask * np.uint8(255), view) > 127
    return resize_mask(mask)


def fitted_mask(mask: Mask, view: ViewConfig) -> Mask:
    """One of the U-Net's masks as it is; one of any other size is taken to cover the frame."""
    is_own = view.rows == "horizon" and mask.shape == (horizon.ROWS, horizon.COLUMNS)
    return mask if is_own else view_mask(mask, view)


def frame_mask(mask: Mask, view: ViewConfig, rows: int, columns: int) -> Mask:
    """One of the U-Net's masks laid back on a frame of this size."""
    if view.rows == "horizon":
        return horizon.lay_on_frame(mask, view, rows, columns)
    return resize_mask(mask, rows, columns)


def resize_mask(mask: Mask, rows: int = MASK_ROWS, columns: int = MASK_COLUMNS) -> Mask:
    how = cv2.INTER_AREA if rows < len(mask) else cv2.INTER_LINEAR
    return cv2.resize(mask * np.uint8(255), (columns, rows), interpolation=how) > 127


def shrink_masks(masks: Iterable[Mask], band: ViewConfig | None = None) -> Pixels:
    """To the VAE's size, (n, 28, 28), with 255 for all road.

    With a `band`, only its rows count, and only the largest piece of road in them.
    """
    size = (VAE_SIZE_PX, VAE_SIZE_PX)
    parts = (largest_piece(mask[_band(len(mask), band)]) if band else mask for mask in masks)
    return np.array(
        [cv2.resize(m * np.uint8(255), size, interpolation=cv2.INTER_AREA) for m in parts]
    )


def laid_in_band(scores: Floats, band: ViewConfig | None = None) -> Mask:
    """A mask of the whole frame, with road where a network's scores are above 0."""
    mask = np.zeros((MASK_ROWS, MASK_COLUMNS), bool)
    part = mask[_band(MASK_ROWS, band)] if band else mask
    part[:] = cv2.resize(scores, part.shape[::-1]) > 0
    return mask


def largest_piece(mask: Mask) -> Mask:
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    return np.asarray(mask & (pieces == np.bincount(pieces[mask], minlength=1).argmax()))


def vae_input(shrunk: Pixels) -> Floats:
    """What `shrink_masks` gives, as (n, 1, 28, 28) in 0..1."""
    return shrunk[:, None] / np.float32(255)
