"""Small pictures, many to a file, as a page can hold them."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.perception.view import fitted_mask, frame_mask

ACROSS = 8
_MASK_COLUMNS, _SKY = 192, 0.04
_FRAME_COLUMNS = {"horizon": 160, "band": 224}  # Below a horizon, the road is near and large.
_FAR_SIZE, _FAR_SKY_ROWS = (512, 24), 4
_QUALITY, FAR_QUALITY = 32, 40


class Tiler:
    """A mask's tile is the part of the frame from `top` to `bottom`, where road can be.

    The far road is a few rows that a small frame blurs away, so they have a sharp tile too.
    """

    def __init__(self, view: ViewConfig) -> None:
        self._view, self.aspect = view, view.aspect or 4 / 3
        self._rows = round(_MASK_COLUMNS / self.aspect)
        top = view.horizon - _SKY if view.rows == "horizon" else view.top
        self._band = slice(int(top * self._rows), max(round(view.bottom * self._rows), 1))
        self.top, self.bottom = self._band.start / self._rows, self._band.stop / self._rows
        self.mask_size = _MASK_COLUMNS, self._band.stop - self._band.start
        columns = _FRAME_COLUMNS[view.rows]
        self.frame_size = columns, 16 * max(round(columns / self.aspect / 16), 1)
        far_rows = _FAR_SIZE[0] / self.aspect
        far_top = view.horizon - _FAR_SKY_ROWS / far_rows if view.rows == "horizon" else view.top
        high = min(_FAR_SIZE[1] / far_rows, 1)
        self.far_top = min(max(far_top, 0), 1 - high)
        self.far_bottom, self.far_size = self.far_top + high, _FAR_SIZE

    def mask(self, mask: Mask | None) -> Mask:
        if mask is None:
            return np.zeros(self.mask_size[::-1], bool)
        return frame_mask(fitted_mask(mask, self._view), self._view, self._rows, _MASK_COLUMNS)[
            self._band
        ]

    def frame(self, frame: Pixels | None) -> Pixels:
        return _resized(frame, self.frame_size)

    def far(self, frame: Pixels | None) -> Pixels:
        if frame is not None:
            first = min(round(self.far_top * len(frame)), len(frame) - 1)
            frame = frame[first : max(round(self.far_bottom * len(frame)), first + 1)]
        return _resized(frame, self.far_size)


def _resized(frame: Pixels | None, size: tuple[int, int]) -> Pixels:
    if frame is None:
        return np.zeros((*size[::-1], 3), np.uint8)
    how = cv2.INTER_AREA if frame.shape[1] >= size[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(frame, size, interpolation=how), np.uint8)


def mask_sheet(tiles: Sequence[Mask]) -> str:
    return _address(
        ".png",
        _sheet(tiles) * np.uint8(255),
        cv2.IMWRITE_PNG_BILEVEL,
        1,
        cv2.IMWRITE_PNG_COMPRESSION,
        6,
    )


def frame_sheet(tiles: Sequence[Pixels], quality: int = _QUALITY) -> str:
    bgr = cv2.cvtColor(_sheet(tiles), cv2.COLOR_RGB2BGR)
    return _address(".webp", bgr, cv2.IMWRITE_WEBP_QUALITY, quality)


def _sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % ACROSS)]
    return np.vstack([np.hstack(padded[at : at + ACROSS]) for at in range(0, len(padded), ACROSS)])


def _address(suffix: str, picture: np.ndarray, *settings: int) -> str:
    data = cv2.imencode(suffix, picture, settings)[1].tobytes()
    return f"data:image/{suffix[1:]};base64,{base64.b64encode(data).decode()}"
