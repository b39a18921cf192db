"""The road masks that a user has given to a dataset's frames."""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import DatasetError, MessageError, OutputError
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.file_batch import FileBatch
from l2r_planner.logs.recording import Recording, png, shrunk
from l2r_planner.perception.lens import Intrinsics
from l2r_planner.perception.view import resize_mask

BONNET = "bonnet"
"""The name of the mask of the car's own body, which is never road."""
MAX_LABELS = 20_000
_BLOCK_PX, _SAME_LEVELS = 8, 6
_LEAST_ROAD_SHARE = 0.001  # Less is what a slip of the mouse makes, or an eraser leaves.


class Frame(NamedTuple):
    recording: Recording
    row: int


class Labelled(NamedTuple):
    frame: Callable[[], Pixels]
    mask: Callable[[], Mask]
    camera: Intrinsics | None = None


class Labels:
    """`labels/NAME.png`, with `NAME.jpg` beside it if the picture is not one of the frames.

    What is written within `with labels.batch` takes effect together, when that block succeeds.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.batch, self._folder = dataset, FileBatch(), dataset.path / "labels"

    def frames(self) -> dict[str, Frame]:
        """Those that are not excluded, by name."""
        return {
            recording.name(row): Frame(recording, row)
            for recording, drive in self.dataset.drives()
            for row in drive.rows
            if recording.has_frames
        }

    def frame(self, name: str) -> Frame | None:
        """Any, even one that is excluded."""
        if (recording := self._recording(name)) is None:
            return None
        row = int(recording.table.numbers.searchsorted(int(name.partition("-")[2])))
        is_there = recording.has_frames and row < len(recording) and recording.name(row) == name
        return Frame(recording, row) if is_there else None

    def has_picture(self, name: str) -> bool:
        return bool(self.frame(name)) or (
            "/" not in name and (self._folder / f"{name}.jpg").is_file()
        )

    def picture(self, name: str) -> Pixels:
        if frame := self.frame(name):
            return frame.recording.frame(frame.row)
        return _decoded(self._folder / f"{name}.jpg", cv2.IMREAD_COLOR_RGB)

    def files(self) -> list[str]:
        """The names of all that are stored, of use or not."""
        return sorted(path.stem for path in self._folder.glob("*.png") if path.stem != BONNET)

    def names(self) -> list[str]:
        """Those that are trained on: each has a picture, and some road."""
        bonnet = self.data(BONNET)
        return [
            name
            for name in self.files()
            if self.has_picture(name) and not is_blank(self.data(name), bonnet)
        ]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name in sorted([*self.names(), BONNET], key=lambda name: f"{name}.png"):
            if data := self.data(name):
                digest.update(f"{name}.png".encode() + data)
        return digest.hexdigest()[:16]

    def data(self, name: str) -> bytes:
        """Its PNG file; empty if it has none."""
        path = self._folder / f"{name}.png"
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise DatasetError(f"cannot read {path}: {error.strerror}") from error

    def read(self, name: str) -> Mask | None:
        """As it was drawn."""
        path = self._folder / f"{name}.png"
        return _decoded(path, cv2.IMREAD_GRAYSCALE) > 127 if path.is_file() else None

    def road(self, name: str) -> Mask:
        """Without the bonnet."""
        if (mask := self.read(name)) is None:
            raise DatasetError(f"the label {name} has gone from {self._folder}")
        return _without(mask, self.read(BONNET))

    def write(self, name: str, mask: Mask, picture: Pixels | None = None) -> None:
        data = png(mask)
        with self.batch:
            if self.data(name) not in (data, b""):
                self._set_aside(name)
            if picture is not None:
                self.batch.write(self._folder / f"{name}.jpg", pictures.jpeg(shrunk(picture)))
            self.batch.write(self._folder / f"{name}.png", data)

    def remove(self, name: str) -> None:
        if (path := self._folder / f"{name}.png").is_file():
            with self.batch:
                self._set_aside(name)
            try:
                path.unlink()
            except OSError as error:
                raise OutputError(f"cannot remove {path}: {error.strerror}") from error

    def labelled(self, most: int) -> list[Labelled]:
        """All of the user's, and up to `most` in all with an even choice of the logs' own masks.

        An exclusion leaves out driving. A label that was drawn within one still shows the road.
        """
        found = {
            name: Labelled(
                partial(self.picture, name), partial(self.road, name), self._camera(name)
            )
            for name in self.names()
        }
        logged = [
            Labelled(partial(recording.frame, row), partial(recording.mask, row), recording.camera)
            for name, (recording, row) in self.frames().items()
            if recording.table.has_mask[row] and name not in found
        ]
        room = min(max(most - len(found), 0), len(logged))
        chosen = np.linspace(0, len(logged) - 1, room).astype(int)
        return [*found.values(), *(logged[at] for at in chosen)]

    def _recording(self, name: str) -> Recording | None:
        recordings, found = self.dataset.recordings, re.fullmatch("([0-9]{1,6})-[0-9]{6,9}", name)
        return recordings[int(found[1])] if found and int(found[1]) < len(recordings) else None

    def _camera(self, name: str) -> Intrinsics | None:
        return recording.camera if (recording := self._recording(name)) else None

    def _set_aside(self, name: str) -> None:
        """No drawing is ever lost."""
        spares = (self._folder / "earlier" / f"{name}.{number}.png" for number in count(1))
        self.batch.write(next(spare for spare in spares if not spare.exists()), self.data(name))


@lru_cache(2 * MAX_LABELS)
def is_blank(label: bytes, bonnet: bytes) -> bool:
    """Whether a label's file has no road beside the bonnet's, at the size of the networks' masks.

    A damaged file is not blank, so that whoever needs its road reports it.
    """
    try:
        masks = [
            pictures.decoded(each, cv2.IMREAD_GRAYSCALE) > 127 for each in (label, bonnet) if each
        ]
    except MessageError:
        return False
    return not label or bool(resize_mask(_without(*masks)).mean() < _LEAST_ROAD_SHARE)


def same_picture(one: Pixels, other: Pixels) -> bool:
    """But for its size and compression, which leave the mean of each block of pixels as it was."""
    rows, columns = np.maximum(np.minimum(one.shape[:2], other.shape[:2]) // _BLOCK_PX, 1).tolist()
    first, second = (
        cv2.resize(
            cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), (columns, rows), interpolation=cv2.INTER_AREA
        )
        for each in (one, other)
    )
    return bool(cv2.absdiff(first, second).max() <= _SAME_LEVELS)


def _without(mask: Mask, bonnet: Mask | None = None) -> Mask:
    return mask if bonnet is None else mask & ~resize_mask(bonnet, *mask.shape)


def _decoded(path: Path, flags: int) -> Pixels:
    try:
        return pictures.decoded(path.read_bytes(), flags)
    except (OSError, MessageError) as error:
        raise DatasetError(
            f"{path} cannot be read; remove it, and label that frame again"
        ) from error
