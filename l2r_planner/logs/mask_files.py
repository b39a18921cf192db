"""Labels from other tools: folders of mask pictures, and LabelMe's files."""

import base64
import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import DatasetError, MessageError
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.logs.folders import PICTURE_SUFFIXES, listed
from l2r_planner.logs.labels import BONNET, Frame, Labels
from l2r_planner.logs.photos import read_picture
from l2r_planner.logs.recording import Recording

MAX_FILES, MAX_FILE_BYTES = 20_000, 100 * 10**6
_ROAD_WORDS, _BONNET_WORDS = ("road", "track"), ("bonnet", "hood")
_MASK_ENDING = re.compile(r"[-_. ](mask|label|road|seg)$", re.IGNORECASE)
_SHAPE_SLACK, _BLURRED_SHARE, _SOFT_LEVELS = 0.03, 0.1, 12


class Drawn(NamedTuple):
    file: Path
    mask: Mask
    picture: Callable[[], Pixels] | None
    """For a mask that is of none of the dataset's frames."""


def import_masks(labels: Labels, path: Path, road: str | None, beside: Path | None) -> int:
    """Takes all of a folder's masks, or none. `beside` has pictures that the dataset lacks."""
    files = _files(path, PICTURE_SUFFIXES)
    masked = {_stem(each) for each in files if _MASK_ENDING.search(each.stem)}
    shown = {each for each in files if _stem(each) in masked and not _MASK_ENDING.search(each.stem)}
    files = [each for each in files if each not in shown]
    others = {_stem(each): each for each in (_files(beside, PICTURE_SUFFIXES) if beside else shown)}
    colour = _colour(road) if road else None
    if colour is None:
        _check_two_classes(files)

    def drawn(file: Path) -> Drawn:
        pixels, other = _pixels(file), others.get(_stem(file))
        grey = pixels.max(axis=2)
        mask = grey > grey.max() // 2 if colour is None else (pixels == colour).all(axis=2)
        return Drawn(file, mask, partial(read_picture, other) if other else None)

    return _store(labels, files, drawn, f"no pixel in {path} is {road or 'road'}")


def import_labelme(labels: Labels, path: Path, road: str | None) -> int:
    """Shapes that are not road are cut out of it, in the order in which they were drawn."""
    words, files = (road.strip().lower(),) if road else _ROAD_WORDS, _files(path, (".json",))

    def drawn(file: Path) -> Drawn:
        try:
            document = json.loads(_bytes(file))
            rows, columns = int(document["imageHeight"]), int(document["imageWidth"])
            if not 0 < rows * columns <= pictures.MAX_PIXELS or rows < 0:
                raise ValueError("a size that no picture has")
            canvas = np.zeros((rows, columns), np.uint8)
            shapes = [(str(each["label"]).strip().lower(), each) for each in document["shapes"]]
            if (used := {word for word, _ in shapes} - {*_BONNET_WORDS}) and not used & {*words}:
                raise DatasetError(
                    f"no shape in {file} is labelled {' or '.join(words)}; mend it, or "
                    f"give --road, from: {', '.join(map(repr, sorted(used)))}"
                )
            for word, shape in sorted(shapes, key=lambda each: each[0] in _BONNET_WORDS):
                _fill(canvas, shape, word in words, file)
            return Drawn(file, canvas > 0, _own_picture(document, file))
        except (ValueError, KeyError, TypeError, RecursionError, cv2.error) as error:
            raise DatasetError(f"{file} is not a whole LabelMe file ({error!r})") from error

    return _store(labels, files, drawn, f"no road is drawn in {path}")


def _store(labels: Labels, files: list[Path], draw: Callable[[Path], Drawn], no_road: str) -> int:
    frames, names, has_road = _by_stem(labels.dataset.recordings), dict[str, Path](), False
    for file in files:
        drawn = draw(file)
        name, picture = _placed(drawn, frames)
        if name in names:
            raise DatasetError(f"{names[name].name} and {file.name} are of one frame; keep one")
        (rows, columns), (own_rows, own_columns) = picture.shape[:2], drawn.mask.shape
        if abs(own_rows * columns / own_columns / rows - 1) > _SHAPE_SLACK:
            raise DatasetError(
                f"{file} is {own_columns} x {own_rows}, and its frame {columns} x {rows}; "
                "a mask must cover the whole frame"
            )
        names[name], has_road = file, has_road or bool(drawn.mask.any())
    if not has_road:
        raise DatasetError(no_road)
    for name, file in names.items():
        drawn = draw(file)
        is_loose = _stem(file) not in frames
        labels.write(name, drawn.mask, drawn.picture() if is_loose and drawn.picture else None)
    return len(names)


def _placed(drawn: Drawn, frames: dict[str, list[Frame]]) -> tuple[str, Pixels]:
    """The label's name, and its picture."""
    found = frames.get(_stem(drawn.file), [])
    if len(found) == 1:
        return found[0].recording.name(found[0].row), found[0].recording.frame(found[0].row)
    if found:
        names = " or ".join(each.recording.name(each.row) for each in found)
        raise DatasetError(f"{drawn.file.name} fits several frames; name it {names}")
    if drawn.picture is None:
        raise DatasetError(
            f"{drawn.file.name} is named after no frame, such as {next(iter(frames), BONNET)}; if "
            "resampling dropped its frame, or it is of another picture, give --pictures FOLDER"
        )
    try:
        return f"picture-{_stem(drawn.file).replace('.', '_')}", drawn.picture()
    except MessageError as error:
        raise DatasetError(f"the picture of {drawn.file} is of no use: {error}") from error


def _by_stem(recordings: Iterable[Recording]) -> dict[str, list[Frame]]:
    """A frame goes by our name for it, the log's own, and its number in the log."""
    frames: dict[str, list[Frame]] = {}
    for recording in (each for each in recordings if each.has_frames):
        own = [_plain(name) for name in recording.table.names.tolist()]
        numbered = not any(name.isdecimal() and len(name) < 8 for name in own)
        for row, number in enumerate(recording.table.numbers.tolist()):
            for stem in dict.fromkeys([recording.name(row), own[row], *[str(number)] * numbered]):
                frames.setdefault(stem, []).append(Frame(recording, row))
    return frames


def _plain(stem: str) -> str:
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem.lower()


def _stem(file: Path) -> str:
    stem = _MASK_ENDING.sub("", file.stem)
    return _plain(Path(stem).stem if stem.lower().endswith(PICTURE_SUFFIXES) else stem)


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    try:
        path.stat()
        found = [
            f for f in (listed(path) if path.is_dir() else [path]) if f.suffix.lower() in suffixes
        ]
    except OSError as error:
        raise DatasetError(f"cannot read {path}: {error.strerror}") from error
    if not 0 < len(found) <= MAX_FILES:
        raise DatasetError(f"{path} has {len(found)} {suffixes[0]} files; give 1 to {MAX_FILES:,}")
    return found


def _bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise DatasetError(f"{file} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
        return file.read_bytes()
    except OSError as error:
        raise DatasetError(f"cannot read {file}: {error.strerror}") from error


def _pixels(file: Path) -> Any:
    """RGB. What is transparent is black, and what is drawn in black on that is white."""
    try:
        pixels = np.atleast_3d(pictures.decoded(_bytes(file), cv2.IMREAD_UNCHANGED))
    except MessageError as error:
        raise DatasetError(f"cannot read {file}: {error}") from error
    if pixels.shape[2] == 4:
        drawn = pixels[..., 3:] > 127
        pixels = drawn * (
            pixels[..., :3] if drawn.all() or pixels[..., :3].any() else np.uint8(255)
        )
    return np.broadcast_to(pixels[..., ::-1], (*pixels.shape[:2], 3))


def _colour(road: str) -> Any:
    if not re.fullmatch(r"\s*[0-9]{1,5}(\s*[, ]\s*[0-9]{1,5}){2}\s*|\s*[0-9]{1,5}\s*", road):
        raise DatasetError(f"--road is {road!r}; give the road's value, as 3, or as 128,64,128")
    return np.array(re.findall("[0-9]+", road), int)


def _check_two_classes(files: list[Path]) -> None:
    """Black and one other colour, but for soft edges. Else which is road would be a guess."""
    classes: set[tuple[int, ...]] = set()
    for file in files:
        pixels = _pixels(file).reshape(-1, 3).astype(np.int64)
        packed, counts = np.unique(pixels @ [2**32, 2**16, 1], return_counts=True)
        colours = np.column_stack([packed >> 32, packed >> 16 & 0xFFFF, packed & 0xFFFF])
        soft = counts @ ((colours.min(axis=1) < 224) & (colours.max(axis=1) > 31)) / len(pixels)
        if len(colours) > _SOFT_LEVELS and colours.max() == 255 and soft < _BLURRED_SHARE:
            colours = colours[colours.min(axis=1) == 255]
        classes |= {tuple(each) for each in colours.tolist() if any(each)}
        if len(classes) > 1:
            shown = [
                str(c[0]) if len(set(c)) == 1 else ",".join(map(str, c)) for c in sorted(classes)
            ]
            raise DatasetError(
                f"{file.name} is not just black and one colour; say which is the road with --road, "
                f"from: {' | '.join(shown[:20])}"
            )


def _fill(canvas: Pixels, shape: dict[str, Any], is_road: bool, file: Path) -> None:
    points = np.array(shape["points"], float)
    kind = str(shape.get("shape_type") or "polygon").strip().lower()
    if not np.isfinite(points).all() or np.abs(points).max(initial=0) > 1e6:
        raise ValueError("a point that no picture has")
    if kind == "rectangle":
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    elif kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 90)
        points = points[0] + np.hypot(*points[1] - points[0]) * np.c_[np.cos(turns), np.sin(turns)]
    elif kind != "polygon":
        if is_road:
            raise DatasetError(f"{file} has the road as a {kind}; draw it as a polygon")
        return
    cv2.fillPoly(canvas, [np.rint(16 * (points - 0.5)).astype(np.int32)], (int(is_road),), shift=4)


def _own_picture(document: dict[str, Any], file: Path) -> Callable[[], Pixels]:
    if data := document.get("imageData"):
        return partial(pictures.frame_from_compressed, base64.b64decode(data))
    return partial(
        read_picture, file.parent.joinpath(*PureWindowsPath(document["imagePath"]).parts)
    )
