"""One of LabelMe's files: its shapes as a road mask, and the picture that they were drawn on."""

import base64
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.types import Floats, Mask, Pixels
from l2r_planner.logs.folders import PICTURE_SUFFIXES
from l2r_planner.logs.photos import read_picture

_ROAD_WORDS, _BONNET_WORDS = ("road", "track"), ("bonnet", "hood")
_LINE_WIDTH_PX, _POINT_RADIUS_PX = 10, 5  # As in the masks that LabelMe itself exports.
_LINES = ("line", "linestrip")
_FRACTION_BITS = 4
_Shape = dict[str, Any]


def road_mask(document: dict[str, Any], road: str | None, file: Path) -> Mask:
    """Shapes that are not road are cut out of it, in the order in which they were drawn.

    The bonnet is always cut out, and so is a shape that later road would hide altogether.
    """
    words = {road.strip().lower()} if road else set(_ROAD_WORDS)
    size = int(document["imageHeight"]), int(document["imageWidth"])
    if min(size) < 1 or size[0] * size[1] > pictures.MAX_PIXELS:
        raise ValueError("a size that no picture has")
    shapes = [(str(each["label"]).strip().lower(), each) for each in document["shapes"]]
    if (used := {word for word, _ in shapes} - {*_BONNET_WORDS}) and not used & words:
        raise DatasetError(
            f"no shape in {file} is labelled {' or '.join(sorted(words))}; mend it, or "
            f"give --road, from: {', '.join(map(repr, sorted(used)))}"
        )
    layered, cut = np.zeros(size, bool), np.zeros(size, bool)
    for word, shape in shapes:
        if word in words and _kind(shape) in (*_LINES, "point"):
            raise DatasetError(f"{file} has the road as a {_kind(shape)}; draw it as a polygon")
        layered[_area(shape, size, file)] = word in words
    for word, shape in (each for each in shapes if each[0] not in words):
        area = _area(shape, size, file)
        if word in _BONNET_WORDS or layered[area].all():
            cut |= area
    return layered & ~cut


def own_picture(document: dict[str, Any], file: Path) -> Pixels | None:
    """The one that it embeds, or names, or lies beside."""
    if data := document.get("imageData"):
        return pictures.frame_from_compressed(base64.b64decode(data))
    named = PureWindowsPath(document.get("imagePath") or "")
    places = [file.parent / named.as_posix(), file.parent / named.name]
    places += [file.with_suffix(suffix) for suffix in PICTURE_SUFFIXES]
    return next((read_picture(place) for place in places if place.is_file()), None)


def _kind(shape: _Shape) -> str:
    return str(shape.get("shape_type") or "polygon").strip().lower()


def _area(shape: _Shape, size: tuple[int, int], file: Path) -> Mask:
    kind, points = _kind(shape), np.array(shape["points"], float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e6).all():
        raise ValueError("a point that no picture has")
    if kind == "mask":
        patch = pictures.decoded(base64.b64decode(shape["mask"]), cv2.IMREAD_GRAYSCALE)
        shift = np.c_[np.eye(2), points.min(axis=0).astype(int)]
        return cv2.warpAffine(patch, shift, size[::-1], flags=cv2.INTER_NEAREST) > 0
    canvas = np.zeros(size, np.uint8)
    corners = points if kind in _LINES else _outline(kind, points)
    if corners is None or len(corners) < 2:
        raise DatasetError(
            f"{file} has {shape['label']!r} as a {kind!r} of {len(points)} points, which covers "
            "no area; draw it as a polygon, or delete it"
        )
    fixed = [np.rint(2**_FRACTION_BITS * (corners - 0.5)).astype(np.int32)]
    if kind in _LINES:
        cv2.polylines(canvas, fixed, False, (1,), _LINE_WIDTH_PX, shift=_FRACTION_BITS)
    else:
        cv2.fillPoly(canvas, fixed, (1,), shift=_FRACTION_BITS)
    return canvas > 0


def _outline(kind: str, points: Floats) -> Floats | None:
    if kind in ("polygon", "oriented_rectangle") and len(points) > 2:
        return points
    if kind == "rectangle" and len(points) > 1:
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    if (kind, len(points)) in (("circle", 2), ("point", 1)):
        radius = np.hypot(*points[1] - points[0]) if kind == "circle" else _POINT_RADIUS_PX
        turns = np.linspace(0, 2 * np.pi, 90)
        return points[0] + radius * np.c_[np.cos(turns), np.sin(turns)]
    return None
