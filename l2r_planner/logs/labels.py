"""The road masks that a user has given to a dataset's frames."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import DatasetError, MessageError
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.recording import Recording, png, shrunk
from l2r_planner.perception.view import resize_mask
from l2r_planner.store.files import replacing

BONNET = "bonnet"
"""The name of the mask of the car's own body, which is never road."""


class Frame(NamedTuple):
    recording: Recording
    row: int


class Labelled(NamedTuple):
    frame: Callable[[], Pixels]
    mask: Callable[[], Mask]


class Labels:
    """`labels/NAME.png`, with `NAME.jpg` beside it if the picture is not one of the frames."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._folder = dataset, dataset.path / "labels"

    def frames(self) -> dict[str, Frame]:
        """Those that are not excluded, by name."""
        return {
            recording.name(row): Frame(recording, row)
            for recording, drive in self.dataset.drives()
            for row in drive.rows
            if recording.has_frames
        }

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.png") if path.stem != BONNET)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in sorted(self._folder.glob("*.png")):
            digest.update(path.name.encode() + path.read_bytes())
        return digest.hexdigest()[:16]

    def read(self, name: str) -> Mask | None:
        """As it was drawn."""
        path = self._folder / f"{name}.png"
        return _decoded(path, cv2.IMREAD_GRAYSCALE) > 127 if path.is_file() else None

    def road(self, name: str) -> Mask:
        """Without the bonnet."""
        mask, bonnet = self.read(name), self.read(BONNET)
        if mask is None:
            raise DatasetError(f"the label {name} has gone from {self._folder}")
        return mask if bonnet is None else mask & ~resize_mask(bonnet, *mask.shape)

    def write(self, name: str, mask: Mask, picture: Pixels | None = None) -> None:
        data, path = png(mask), self._folder / f"{name}.png"
        if path.is_file() and path.read_bytes() != data:
            self._set_aside(path)
        if picture is not None:
            with replacing(path.with_suffix(".jpg")) as file:
                file.write(pictures.jpeg(shrunk(picture)))
        with replacing(path) as file:
            file.write(data)

    def remove(self, name: str) -> None:
        if (path := self._folder / f"{name}.png").is_file():
            self._set_aside(path)
            path.unlink()

    def labelled(self, most: int) -> list[Labelled]:
        """All of the user's, and up to `most` in all with an even choice of the logs' own masks."""
        frames, names = self.frames(), set(self.names())
        found = list(self._drawn(frames, sorted(names)))
        logged = [
            Labelled(partial(recording.frame, row), partial(recording.mask, row))
            for name, (recording, row) in frames.items()
            if recording.table.has_mask[row] and name not in names
        ]
        room = min(max(most - len(found), 0), len(logged))
        return found + [logged[at] for at in np.linspace(0, len(logged) - 1, room).astype(int)]

    def _drawn(self, frames: dict[str, Frame], names: list[str]) -> Iterator[Labelled]:
        for name in names:
            if name in frames:
                recording, row = frames[name]
                yield Labelled(partial(recording.frame, row), partial(self.road, name))
            elif (own := self._folder / f"{name}.jpg").is_file():
                yield Labelled(
                    partial(_decoded, own, cv2.IMREAD_COLOR_RGB), partial(self.road, name)
                )

    def _set_aside(self, path: Path) -> None:
        """No drawing is ever lost."""
        spares = (self._folder / "earlier" / f"{path.stem}.{number}.png" for number in count(1))
        with replacing(next(spare for spare in spares if not spare.exists())) as file:
            file.write(path.read_bytes())


def _decoded(path: Path, flags: int) -> Pixels:
    try:
        return pictures.decoded(path.read_bytes(), flags)
    except (OSError, MessageError) as error:
        raise DatasetError(
            f"{path} cannot be read; remove it, and label that frame again"
        ) from error
