"""Rows that crowd at the horizon, where all of the road beyond 25 m lies in a dozen pixels.

Positions are in the pixels of a frame 512 wide, whatever the camera's own size.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Floats, Ints, Mask, Pixels

COLUMNS = 512
ROWS_PX: Floats = np.append(np.arange(-8.0, 12), np.geomspace(13, 106, 12).round()) + 0.5
"""How far each row of a mask lies below the horizon. Those above it allow for pitch."""
ROWS = len(ROWS_PX)
INPUT_COLUMNS = 128
ROW_WEIGHTS: Floats = np.where((ROWS_PX > -4) & (ROWS_PX < 9), 4, 1).astype(np.float32)
"""In the U-Net's loss. The far road has few pixels, and sets the speed."""

# Far road is narrow and near the middle, so the U-Net's columns are finest there.
_STRETCH = 2.0
_EVEN = (np.arange(COLUMNS) + 0.5) / (COLUMNS / 2) - 1
_ROW_NUMBERS = np.repeat(np.arange(ROWS, dtype=np.float32)[:, None], COLUMNS, axis=1)


def _column_map(places: Floats, columns: int) -> Floats:
    return np.tile((places + 1) * columns / 2 - 0.5, (ROWS, 1)).astype(np.float32)


_SQUEEZE = _column_map(np.sinh(_STRETCH * _EVEN) / math.sinh(_STRETCH), COLUMNS)
_SPREAD = _column_map(np.arcsinh(_EVEN * math.sinh(_STRETCH)) / _STRETCH, INPUT_COLUMNS)


def focal_px(view: ViewConfig) -> float:
    return COLUMNS / 2 / math.tan(math.radians(view.fov_deg) / 2)


@lru_cache(8)
def _frame_rows(height: int, width: int, horizon: float) -> list[int]:
    rows = np.floor(horizon * height + ROWS_PX * width / COLUMNS)
    return list(np.clip(rows, 0, height - 1).astype(int))


def sample_rows(image: Pixels, view: ViewConfig) -> Pixels:
    """(32, 512), from a frame or a grey image of any size."""
    rows = image[_frame_rows(len(image), image.shape[1], view.horizon)]
    return np.asarray(cv2.resize(rows, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA), np.uint8)


def squeeze(rows: Pixels) -> Pixels:
    """From what `sample_rows` gives to the U-Net's (32, 128)."""
    fine = cv2.remap(rows, _SQUEEZE, _ROW_NUMBERS, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    size = (INPUT_COLUMNS, ROWS)
    return np.asarray(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), np.uint8)


def spread(logits: Floats) -> Floats:
    """Undoes `squeeze`."""
    even = cv2.remap(logits, _SPREAD, _ROW_NUMBERS, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.asarray(even, np.float32)


def lay_on_frame(mask: Mask, view: ViewConfig, rows: int, columns: int) -> Mask:
    """Each row of the frame takes the nearest row of the mask."""
    wide = np.zeros((ROWS + 1, columns), bool)
    wide[:ROWS] = mask.take(np.arange(columns) * COLUMNS // columns, axis=1)
    return wide[_mask_rows(view, rows, columns)]


@lru_cache(8)
def _mask_rows(view: ViewConfig, rows: int, columns: int) -> Ints:
    """`ROWS` for a row that the mask does not reach."""
    below_px = (np.arange(rows) + 0.5 - view.horizon * rows) * COLUMNS / columns
    nearest = np.abs(below_px[:, None] - ROWS_PX).argmin(axis=1)
    seen = (below_px >= ROWS_PX[0]) & (np.arange(rows) < view.bottom * rows)
    return np.where(seen, nearest, ROWS)
