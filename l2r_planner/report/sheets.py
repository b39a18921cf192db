"""Small pictures, many to a file, as a page can hold them."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.perception.view import fitted_mask, frame_mask

ACROSS = 8
_MASK_COLUMNS, _FRAME_COLUMNS, _SKY = 192, 224, 0.04
_QUALITY = 42


class Tiler:
    """A mask's tile is the part of the frame from `top` to `bottom`, where road can be."""

    def __init__(self, view: ViewConfig) -> None:
        self._view, self.aspect = view, view.aspect or 4 / 3
        self._rows = round(_MASK_COLUMNS / self.aspect)
        top = view.horizon - _SKY if view.rows == "horizon" else view.top
        self._band = slice(int(top * self._rows), max(round(view.bottom * self._rows), 1))
        self.top, self.bottom = self._band.start / self._rows, self._band.stop / self._rows
        self.mask_size = _MASK_COLUMNS, self._band.stop - self._band.start
        self.frame_size = _FRAME_COLUMNS, 16 * max(round(_FRAME_COLUMNS / self.aspect / 16), 1)

    def mask(self, mask: Mask | None) -> Mask:
        if mask is None:
            return np.zeros(self.mask_size[::-1], bool)
        return frame_mask(fitted_mask(mask, self._view), self._view, self._rows, _MASK_COLUMNS)[
            self._band
        ]

    def frame(self, frame: Pixels | None) -> Pixels:
        if frame is None:
            return np.zeros((*self.frame_size[::-1], 3), np.uint8)
        return np.asarray(
            cv2.resize(frame, self.frame_size, interpolation=cv2.INTER_AREA), np.uint8
        )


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
    return _address(".jpeg", bgr, cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1)


def _sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % ACROSS)]
    return np.vstack([np.hstack(padded[at : at + ACROSS]) for at in range(0, len(padded), ACROSS)])


def _address(suffix: str, picture: np.ndarray, *settings: int) -> str:
    data = cv2.imencode(suffix, picture, settings)[1].tobytes()
    return f"data:image/{suffix[1:]};base64,{base64.b64encode(data).decode()}"
