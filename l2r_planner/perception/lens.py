"""From a camera's frames to those of the camera that a run was learned with."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from l2r_planner.core.config import Config, ViewConfig
from l2r_planner.core.types import Floats, Pixels

_COLUMNS, _USUAL_ASPECT = 512, 4 / 3
_ALIKE, _LEAST_COVER, _NEGLIGIBLE_PX = 0.03, 0.9, 1.0
_TERMS = {"": 0, "plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


class Intrinsics(NamedTuple):
    """In the pixels of a frame `width` by `height`."""

    width: float
    height: float
    focal_x: float
    focal_y: float
    centre_x: float
    centre_y: float
    model: str = ""
    distortion: tuple[float, ...] = ()

    @classmethod
    def of(cls, info: Any, rectified: bool = False) -> "Intrinsics | None":
        """From a CameraInfo of ROS 1 or 2; None if the camera is not calibrated."""
        k, p, d = (getattr(info, name if hasattr(info, "k") else name.upper()) for name in "kpd")
        fx, fy, cx, cy = map(
            float, np.take(p, [0, 5, 2, 6]) if rectified else np.take(k, [0, 4, 2, 5])
        )
        roi, d = info.roi, () if rectified or not np.any(d) else tuple(map(float, d))
        width, height = roi.width or info.width, roi.height or info.height
        if not (min(fx, fy, width, height) > 0 and math.isfinite(fx + fy + cx + cy + sum(d))):
            return None
        model = info.distortion_model if d else ""
        return cls(width, height, fx, fy, cx - roi.x_offset, cy - roi.y_offset, model, d)

    @property
    def fov_deg(self) -> float:
        return math.degrees(2 * math.atan2(self.width / 2, self.focal_x))

    def matrix(self, rows: int, columns: int) -> Floats:
        across, down = columns / self.width, rows / self.height
        x, y = (self.centre_x + 0.5) * across - 0.5, (self.centre_y + 0.5) * down - 0.5
        return np.array([[self.focal_x * across, 0, x], [0, self.focal_y * down, y], [0, 0, 1]])


class Lens(NamedTuple):
    maps: tuple[Floats, Floats] | None = None
    """None where the frames are right as they are."""
    mismatch: str = ""
    """Why this camera cannot stand in for the run's."""

    def corrected(self, frame: Pixels) -> Pixels:
        if self.maps is None:
            return frame
        warped = cv2.remap(frame, *self.maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(warped, np.uint8)


def is_rectified(topic: str) -> bool:
    return "image_rect" in topic


def lens_for(config: Config, camera: Intrinsics | None, rows: int, columns: int) -> Lens:
    """An outside simulator's camera is the one that its runs were learned with."""
    if config.sim.is_outside:
        return Lens()
    return _lens(config.view, config.controls.pitch_deg, camera, rows, columns)


@lru_cache(4)
def _lens(
    view: ViewConfig, pitch_deg: float, camera: Intrinsics | None, rows: int, columns: int
) -> Lens:
    aspect = columns / rows
    reshaped = bool(view.aspect) and abs(aspect / view.aspect - 1) > _ALIKE
    if camera is None or view.lens == "unknown":
        told = f"the frames are {aspect:.2f} times as wide as high, and the run's {view.aspect:.2f}"
        return Lens(mismatch=told * reshaped)
    if view.lens == "logged" and not reshaped and abs(camera.fov_deg / view.fov_deg - 1) < _ALIKE:
        return Lens()  # The run has learned this lens, distortion and all.
    if len(camera.distortion) > _TERMS.get(camera.model, -1):
        return Lens(mismatch=f"the lens model {camera.model!r} is none of {', '.join(_TERMS)[2:]}")
    maps = _maps(view, pitch_deg, camera, rows, columns)
    height = len(maps[0])
    x, y = ((each + 0.5) / size for each, size in zip(maps, (columns, rows), strict=True))
    first = view.horizon if view.rows == "horizon" else view.top
    inside = ((x > 0) & (x < 1) & (y > 0) & (y < 1))[round(first * height) :]
    cover = inside[: max(round((view.bottom - first) * height), 1)].mean()
    if cover < _LEAST_COVER:
        return Lens(
            mismatch=f"the camera sees {camera.fov_deg:.0f} degrees across, which is {cover:.0%} "
            f"of the run's view of {view.fov_deg:.0f}; train a run for this camera"
        )
    down, across = np.mgrid[:height, :_COLUMNS] + 0.5
    moved_px = max(np.abs(x * _COLUMNS - across).max(), np.abs(y * height - down).max())
    is_same = moved_px < _NEGLIGIBLE_PX and abs(aspect * height / _COLUMNS - 1) < _ALIKE
    return Lens(None if is_same else maps)


def _maps(
    view: ViewConfig, pitch_deg: float, camera: Intrinsics, rows: int, columns: int
) -> tuple[Floats, Floats]:
    height = round(_COLUMNS / (view.aspect or _USUAL_ASPECT))
    focal = _COLUMNS / 2 / math.tan(math.radians(view.fov_deg) / 2)
    centre = (_COLUMNS - 1) / 2, view.horizon * height - 0.5
    wanted = Intrinsics(_COLUMNS, height, focal, focal, *centre).matrix(height, _COLUMNS)
    levelled = cv2.Rodrigues(np.array([-math.radians(pitch_deg), 0, 0]))[0]
    terms = np.zeros(_TERMS[camera.model] or 4)
    terms[: len(camera.distortion)] = camera.distortion
    make: Any = (cv2.fisheye if camera.model == "equidistant" else cv2).initUndistortRectifyMap
    size = (_COLUMNS, height)
    return make(camera.matrix(rows, columns), terms, levelled, wanted, size, cv2.CV_32FC1)
