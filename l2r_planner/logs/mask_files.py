"""Labels from other tools: folders of mask pictures, and LabelMe's files."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import DatasetError, MessageError
from l2r_planner.core.types import Floats, Ints, Mask, Pixels
from l2r_planner.logs import labelme
from l2r_planner.logs.folders import PICTURE_SUFFIXES, listed
from l2r_planner.logs.labels import BONNET, MAX_LABELS, Labels, is_blank, same_picture
from l2r_planner.logs.photos import read_picture
from l2r_planner.logs.recording import Recording, png

MAX_FILE_BYTES = 100 * 10**6
_MASK_ENDING = re.compile(r"[-_. ](mask|label|road|seg)$", re.IGNORECASE)
_LOSSY_SUFFIXES = (".jpg", ".jpeg")
_SHAPE_SLACK, _BLURRED_SHARE, _SOFT_LEVELS = 0.03, 0.1, 12
_log = logging.getLogger(__name__)


class Drawn(NamedTuple):
    mask: Mask
    picture: Pixels | None
    """What it was drawn on, where that is known."""


def import_masks(labels: Labels, path: Path, road: str | None, beside: Path | None) -> int:
    """Takes all of a folder's masks, or none. `beside` has the pictures that they were drawn on."""
    files = _files(path, PICTURE_SUFFIXES)
    likeness = {each: _mask_likeness(each) for each in files}
    masks = {_stem(each): each for each in sorted(files, key=likeness.__getitem__)}
    shown = {each for each in files if likeness[each] < likeness[masks[_stem(each)]]}
    files = [each for each in files if each not in shown]
    others = {_stem(each): each for each in (_files(beside, PICTURE_SUFFIXES) if beside else shown)}
    colour = _colour(road) if road else None
    if colour is None:
        _check_two_classes(files)

    def drawn(file: Path) -> Drawn:
        pixels, other = _pixels(file), others.get(_stem(file))
        if colour is None:
            grey = pixels.max(axis=2)
            mask = grey > grey.max() // 2
        else:
            slack = colour.max() // 4 if file.suffix.lower() in _LOSSY_SUFFIXES else 0
            mask = (np.abs(pixels - colour) <= slack).all(axis=2)
        return Drawn(mask, read_picture(other) if other else None)

    found = f"{files[0].name} has {_listed(_colours(files[0])[0].tolist())}"
    return _store(labels, files, drawn, f"no pixel in {path} is {road or 'road'}; {found}")


def import_labelme(labels: Labels, path: Path, road: str | None) -> int:
    """Takes all of a folder's files, or none."""

    def drawn(file: Path) -> Drawn:
        try:
            document = json.loads(_bytes(file))
            mask = labelme.road_mask(document, road, file)
            return Drawn(mask, labelme.own_picture(document, file))
        except (ValueError, KeyError, TypeError, OSError, RecursionError, cv2.error) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise DatasetError(f"{file} is not a whole LabelMe file: {cause}") from error

    return _store(labels, _files(path, (".json",)), drawn, f"no road is drawn in {path}")


def _store(labels: Labels, files: list[Path], draw: Callable[[Path], Drawn], no_road: str) -> int:
    frames, bonnet = _by_stem(labels.dataset.recordings), labels.data(BONNET)
    taken, blank, foreign = dict[str, Path](), list[Path](), list[Path]()
    with labels.batch:
        for file in files:
            try:
                drawn = draw(file)
            except MessageError as error:
                raise DatasetError(f"a picture of {file} is of no use: {error}") from error
            name, picture = _placed(labels, file, drawn, frames)
            _check_shape(file, drawn.mask, picture)
            if is_blank(png(drawn.mask), bonnet):
                blank.append(file)
                continue
            if name in taken:
                raise DatasetError(f"{taken[name].name} and {file.name} are of one frame; keep one")
            taken[name], is_frame = file, bool(labels.frame(name))
            labels.write(name, drawn.mask, None if is_frame else picture)
            if not is_frame and _stem(file) in frames:
                foreign.append(file)
        if not taken:
            raise DatasetError(no_road)
    _report(blank, "left out, as they show no road")
    _report(foreign, "kept with their own pictures, which are not the frames of those names")
    return len(taken)


def _report(files: list[Path], fate: str) -> None:
    if files:
        names = ", ".join(each.name for each in files[:5]) + ", ..." * (len(files) > 5)
        _log.warning("%s: %d of the files (%s)", fate, len(files), names)


def _placed(
    labels: Labels, file: Path, drawn: Drawn, frames: dict[str, list[str]]
) -> tuple[str, Pixels]:
    """The label's name, and its picture. Names repeat between datasets, so a picture decides."""
    found, own = frames.get(_stem(file), []), drawn.picture
    if own is not None:
        found = [name for name in found if same_picture(own, labels.picture(name))]
    if len(found) == 1:
        return found[0], labels.picture(found[0])
    if found:
        raise DatasetError(f"{file.name} fits several frames; name it {' or '.join(found)}")
    if own is None:
        raise DatasetError(
            f"{file.name} is named after no frame, such as {next(iter(frames), BONNET)}; if "
            "resampling dropped its frame, or it is of another picture, put that picture beside "
            "a LabelMe file, or give --pictures FOLDER with --masks"
        )
    name = f"picture-{_stem(file).replace('.', '_')}"
    if labels.has_picture(name) and not same_picture(own, labels.picture(name)):
        name += f"-{hashlib.sha256(own.tobytes()).hexdigest()[:8]}"
    return name, own


def _check_shape(file: Path, mask: Mask, picture: Pixels) -> None:
    (rows, columns), (own_rows, own_columns) = picture.shape[:2], mask.shape
    if abs(own_rows * columns / own_columns / rows - 1) > _SHAPE_SLACK:
        raise DatasetError(
            f"{file} is {own_columns} x {own_rows}, and its frame {columns} x {rows}; "
            "a mask must cover the whole frame"
        )


def _mask_likeness(file: Path) -> tuple[bool, bool]:
    """Of `a_mask.png`, `a.png` and `a.jpg`, the earlier is the mask and the later its picture."""
    return bool(_MASK_ENDING.search(file.stem)), file.suffix.lower() not in _LOSSY_SUFFIXES


def _by_stem(recordings: Iterable[Recording]) -> dict[str, list[str]]:
    """A frame goes by our name for it, the log's own, and its number in the log."""
    frames: dict[str, list[str]] = {}
    for recording in (each for each in recordings if each.has_frames):
        own = [_plain(name) for name in recording.table.names.tolist()]
        numbered = not any(name.isdecimal() and len(name) < 8 for name in own)
        for row, number in enumerate(recording.table.numbers.tolist()):
            for stem in dict.fromkeys([recording.name(row), own[row], *[str(number)] * numbered]):
                frames.setdefault(stem, []).append(recording.name(row))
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
    if not 0 < len(found) <= MAX_LABELS:
        raise DatasetError(f"{path} has {len(found)} {suffixes[0]} files; give 1 to {MAX_LABELS:,}")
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
        drawn = pixels[..., 3:] > pixels[..., 3].max() // 2
        pixels = drawn * pixels[..., :3]
        if not (drawn.all() or pixels.any()):
            pixels = drawn * np.uint8(255)
    return np.broadcast_to(pixels[..., ::-1], (*pixels.shape[:2], 3))


def _colour(road: str) -> Any:
    if not re.fullmatch(r"\s*[0-9]{1,5}(\s*[, ]\s*[0-9]{1,5}){2}\s*|\s*[0-9]{1,5}\s*", road):
        raise DatasetError(f"--road is {road!r}; give the road's value, as 3, or as 128,64,128")
    return np.array(re.findall("[0-9]+", road), int)


def _check_two_classes(files: list[Path]) -> None:
    """Black and one other colour, but for soft edges. Else which is road would be a guess."""
    classes: set[tuple[int, ...]] = set()
    for file in files:
        colours, shares = _colours(file)
        soft = shares @ ((colours.min(axis=1) < 224) & (colours.max(axis=1) > 31))
        if len(colours) > _SOFT_LEVELS and colours.max() == 255 and soft < _BLURRED_SHARE:
            colours = colours[colours.min(axis=1) == 255]
        classes |= {tuple(each) for each in colours.tolist() if any(each)}
        if len(classes) > 1:
            raise DatasetError(
                f"{file.name} is not just black and one colour; say which is the road with --road, "
                f"from: {_listed(classes)}"
            )


def _colours(file: Path) -> tuple[Ints, Floats]:
    """Those that a picture has, and the share of each."""
    pixels = _pixels(file).reshape(-1, 3).astype(np.int64)
    packed, counts = np.unique(pixels @ [2**32, 2**16, 1], return_counts=True)
    colours = np.column_stack([packed >> 32, packed >> 16 & 0xFFFF, packed & 0xFFFF])
    return colours, counts / len(pixels)


def _listed(colours: Iterable[Sequence[int]]) -> str:
    """As `--road` takes them."""
    first = sorted(map(tuple, colours))[:20]
    return " | ".join(str(c[0]) if len(set(c)) == 1 else ",".join(map(str, c)) for c in first)
