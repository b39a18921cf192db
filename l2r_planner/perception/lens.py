"""From a camera's frames to those of the camera that a run was learned with."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from l2r_planner.core.config import PINHOLE_FOV_DEG, Config, ViewConfig
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.types import Floats, Mask, Pixels

_COLUMNS, _USUAL_ASPECT = 512, 4 / 3
_ALIKE, _LEAST_COVER, _NEGLIGIBLE_PX = 0.03, 0.9, 1.0
_FISHEYE = "equidistant"
_TERMS = {"": 0, "plumb_bob": 14, "rational_polynomial": 14, _FISHEYE: 4}
"""The most of each model; OpenCV's longer lists of terms begin with its shorter ones."""
_WIDEST_DEG, _RAYS = 120, 1800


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
        model = "" if rectified else info.distortion_model.lower().replace("fisheye", _FISHEYE)
        roi, d = info.roi, () if rectified else tuple(map(float, np.trim_zeros(np.array(d), "b")))
        # Binning changes only the frame's size, which `matrix` allows for.
        width, height = roi.width or info.width, roi.height or info.height
        if not (min(fx, fy, width, height) > 0 and math.isfinite(fx + fy + cx + cy + sum(d))):
            return None
        if model != _FISHEYE:  # A fisheye's projection is no pinhole's, even with no terms.
            model = (model or "plumb_bob") if d else ""
        return cls(width, height, fx, fy, cx - roi.x_offset, cy - roi.y_offset, model, d)

    @property
    def fov_deg(self) -> float:
        """The angle that the frame's width spans through this lens."""
        return _fov_deg(self) if self.model and self.is_known else self.pinhole_fov_deg

    @property
    def pinhole_fov_deg(self) -> float:
        return math.degrees(2 * math.atan2(self.width / 2, self.focal_x))

    @property
    def horizon(self) -> float:
        """The optical axis's share of the height."""
        return (self.centre_y + 0.5) / self.height

    @property
    def is_known(self) -> bool:
        return len(self.distortion) <= _TERMS.get(self.model, -1)

    @property
    def terms(self) -> Floats:
        """Padded to a length that OpenCV takes."""
        return np.append(self.distortion, np.zeros(14))[: _TERMS[self.model] or 4]

    def matrix(self, rows: int, columns: int) -> Floats:
        across, down = columns / self.width, rows / self.height
        x, y = (self.centre_x + 0.5) * across - 0.5, (self.centre_y + 0.5) * down - 0.5
        return np.array([[self.focal_x * across, 0, x], [0, self.focal_y * down, y], [0, 0, 1]])


@lru_cache(16)
def _fov_deg(camera: Intrinsics) -> float:
    """Follows rays outwards until one meets the frame's edge, or the model folds back."""
    if camera.model == _FISHEYE:
        angles = np.linspace(0, math.pi, _RAYS)
        reaches = angles * np.polyval([*camera.terms[::-1], 1], angles**2)
    else:
        angles, still = np.linspace(0, math.pi / 2, _RAYS, endpoint=False), np.zeros(3)
        rays = np.column_stack([np.tan(angles), np.zeros(_RAYS), np.ones(_RAYS)])
        places = cv2.projectPoints(rays, still, still, np.eye(3), camera.terms)[0]
        reaches = places[:, 0, 0].astype(float)
    rising = int(np.argmin(np.append(np.diff(reaches) > 0, False))) + 1
    edge = camera.width / 2 / camera.focal_x
    return math.degrees(2 * np.interp(edge, reaches[:rising], angles[:rising]))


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


def corrected_mask(
    config: Config, camera: Intrinsics | None, mask: Mask, rows: int, columns: int
) -> Mask:
    """A mask of any size over a frame of `rows` by `columns`, redrawn as that frame is."""
    lens = lens_for(config, camera, rows, columns)
    if lens.maps is None:
        return mask
    grey = cv2.resize(mask * np.uint8(255), (columns, rows), interpolation=cv2.INTER_LINEAR)
    return lens.corrected(np.asarray(grey, np.uint8)) > 127


def pinhole_settings(camera: Intrinsics, rows: int, columns: int) -> dict[str, Any]:
    """The `view.*` of the widest pinhole that this camera's frames fill once undistorted.

    Racing measures the road by a pinhole's geometry, so it cannot learn a lens as it is.
    """
    least_deg, most_deg = PINHOLE_FOV_DEG
    is_plain = not camera.model and camera.fov_deg <= most_deg
    widest_deg = round(camera.fov_deg if is_plain else min(camera.fov_deg, _WIDEST_DEG), 3)
    shape = {"horizon": round(camera.horizon, 3), "aspect": round(columns / rows, 2)}
    problem = f"it sees {camera.fov_deg:.0f} degrees across, and racing needs {least_deg}"
    for fov_deg in np.arange(widest_deg, least_deg - 1e-6, -2).round(3).tolist():
        view = ViewConfig.model_validate({"rows": "horizon", "fov_deg": fov_deg, **shape})
        if not (problem := _lens(view, 0.0, camera, rows, columns).mismatch):
            told = {"lens": view.lens, "fov_deg": fov_deg, **shape}
            return {f"view.{name}": value for name, value in told.items()}
    raise DatasetError(f"this camera cannot race: {problem}; use --preset imitation")


@lru_cache(4)
def _lens(
    view: ViewConfig, pitch_deg: float, camera: Intrinsics | None, rows: int, columns: int
) -> Lens:
    aspect = columns / rows
    reshaped = bool(view.aspect) and abs(aspect / view.aspect - 1) > _ALIKE
    if camera is None or view.lens == "unknown":
        told = f"the frames are {aspect:.2f} times as wide as high, and the run's {view.aspect:.2f}"
        return Lens(mismatch=told * reshaped)
    # A run of format 5 or less knows any lens by a pinhole's angle.
    angles_deg = np.array([camera.fov_deg, camera.pinhole_fov_deg])
    if view.lens == "logged" and not reshaped and min(abs(angles_deg / view.fov_deg - 1)) < _ALIKE:
        return Lens()  # The run has learned this lens, distortion and all.
    if not camera.is_known:
        known = ", ".join(f"{model} with up to {most}" for model, most in _TERMS.items() if model)
        return Lens(
            mismatch=f"the lens model {camera.model!r} with {len(camera.distortion)} terms is "
            f"none of {known}"
        )
    if view.fov_deg > PINHOLE_FOV_DEG[1]:
        return Lens(
            mismatch=f"the camera sees {camera.fov_deg:.0f} degrees across, and the run has "
            f"learned a fisheye of {view.fov_deg:.0f}; train a run for this camera"
        )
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
    make: Any = (cv2.fisheye if camera.model == _FISHEYE else cv2).initUndistortRectifyMap
    size = (_COLUMNS, height)
    return make(camera.matrix(rows, columns), camera.terms, levelled, wanted, size, cv2.CV_32FC1)
