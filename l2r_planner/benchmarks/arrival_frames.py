"""A U-Net on real frames from Arrival's front camera."""

from pathlib import Path

import cv2
import numpy as np

from l2r_planner.core.errors import ConfigError, OutputError
from l2r_planner.core.types import Pixels
from l2r_planner.evaluation.masks import iou
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import frame_mask
from l2r_planner.sim.arrival import wire

_FRONT, _TRUTH = "CameraFrontRGB.png", "CameraFrontSegm.png"
_TILE, _TINT = (512, 384), np.array([0, 110, 120], np.uint8)


def front_iou(segmenter: Segmenter, folder: Path, picture: Path | None = None) -> float:
    """Over the whole frame. `picture` shows it and the unlabelled frames, with their masks."""
    others = sorted(path for path in folder.glob("*.png") if not path.name.startswith("Camera"))
    frames = [_read(path) for path in (folder / _FRONT, *others)]
    masks = [frame_mask(segmenter.road_mask(f), segmenter.view, *f.shape[:2]) for f in frames]
    tiles = [
        cv2.resize(np.where(mask[..., None], frame // 2 + _TINT, frame), _TILE)
        for frame, mask in zip(frames, masks, strict=True)
    ]
    if picture and not cv2.imwrite(str(picture), np.hstack(tiles)[..., ::-1]):
        raise OutputError(f"cannot write {picture}")
    return iou(masks[0], _read(folder / _TRUTH)[..., 1] == wire.ROAD_RGB[1])


def _read(path: Path) -> Pixels:
    pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) if path.is_file() else None
    if pixels is None:
        raise ConfigError(f"{path} is no picture; give the folder of Learn-to-Race's sample frames")
    return np.asarray(pixels, np.uint8)
