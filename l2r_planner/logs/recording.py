"""One imported log inside a dataset; docs/logs.md describes its two files."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from l2r_planner.core import pictures
from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import DatasetError, MessageError
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import Floats, Ints, Mask, Odometry, Pixels
from l2r_planner.logs.agreement import Agreement, agreement
from l2r_planner.logs.log import LogOptions, Optics
from l2r_planner.logs.steps import Step
from l2r_planner.perception.lens import Intrinsics
from l2r_planner.store.files import fields_from_arrays, reading_arrays

STORED_COLUMNS = 640
_WITHIN_LOCK_PCT, _MOST_LOCK_RAD = 99, 1.6
_THUMBNAIL = (8, 6)


@dataclass(frozen=True)
class Table:
    """One row for each step."""

    numbers: Ints
    names: NDArray[np.str_]
    times_s: Floats
    odometry: Floats
    actions: Floats
    endings: NDArray[np.str_]
    """Empty where the next step follows on."""
    has_mask: Mask
    thumbnails: Pixels


@dataclass(frozen=True)
class Recording:
    path: Path
    number: int
    log: str
    fingerprint: str
    step_s: float
    controls: ControlsConfig
    chosen: frozenset[str]
    """The dotted names of the controls that were named or measured, or are the actions' unit."""
    in_radians: bool
    optics: Optics | None
    camera: Intrinsics | None
    has_frames: bool
    """False for a log of masks alone."""
    table: Table = field(repr=False)

    @classmethod
    def open(cls, path: Path) -> "Recording":
        with reading_arrays(path) as (header, arrays):
            controls, camera = ControlsConfig(**header["controls"]), header.get("camera")
            chosen = header.get("chosen", LogOptions(controls=controls).chosen)
            unit = ["controls.lock_rad"] if header["in_radians"] else []
            return cls(
                path,
                int(path.stem),
                header["log"],
                header["fingerprint"],
                header["step_s"],
                controls,
                frozenset([*chosen, *unit]),
                header["in_radians"],
                header["optics"] and Optics(*header["optics"]),
                camera and Intrinsics(*camera)._replace(distortion=tuple(camera[-1])),
                header["has_frames"],
                fields_from_arrays("steps", Table, arrays),
            )

    def __len__(self) -> int:
        return len(self.table.numbers)

    @property
    def dataset(self) -> Path:
        return self.path.parents[1]

    @property
    def lock_rad(self) -> float | None:
        """The lock that holds its steering but for a few strays; None if that is not in radians."""
        if not (self.in_radians and self.has_commands):
            return None
        widest = float(np.percentile(np.abs(self.table.actions[:, 0]), _WITHIN_LOCK_PCT))
        return round(min(self.controls.lock_rad * max(widest, 1), _MOST_LOCK_RAD), 3)

    @property
    def has_odometry(self) -> bool:
        return bool(np.isfinite(self.table.odometry[0, 0]))

    @property
    def has_commands(self) -> bool:
        return bool(np.isfinite(self.table.actions[0, 0]))

    @property
    def agreement(self) -> Agreement:
        """At the car's own size, as it was checked on import."""
        table, scale = self.table, Scale(self.controls.scale)
        odometry = table.odometry * scale.shrunk(Odometry(1.0, 1.0)) if self.has_odometry else None
        return agreement(table.times_s / scale.time, table.actions, odometry, self.controls)

    def check_scale(self, controls: ControlsConfig) -> None:
        if self.controls.scale != controls.scale:
            raise DatasetError(
                f"{self.log} in {self.dataset} was imported with controls.scale = "
                f"{self.controls.scale:g}; import it again with this run's {controls.scale:g}"
            )

    def name(self, row: int) -> str:
        """The recording's number, and the frame's in its log."""
        return f"{self.number}-{self.table.numbers[row]:06d}"

    def frame(self, row: int) -> Pixels:
        return self._decoded(f"{self.table.numbers[row]:06d}.jpg", cv2.IMREAD_COLOR_RGB)

    def mask(self, row: int) -> Mask:
        """The log's own."""
        return self._decoded(f"{self.table.numbers[row]:06d}.png", cv2.IMREAD_GRAYSCALE) > 0

    @cached_property
    def _pictures(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path.with_suffix(".zip"))

    def _decoded(self, name: str, flags: int) -> Pixels:
        try:
            return pictures.decoded(self._pictures.read(name), flags)
        except (OSError, KeyError, zipfile.BadZipFile, MessageError) as error:
            raise DatasetError(
                f"{self.path.with_suffix('.zip')} is missing or damaged; import {self.log} again"
            ) from error


def write_pictures(archive: zipfile.ZipFile, steps: Iterator[Step]) -> tuple[Table, bool]:
    """Streams the pictures into a zip file. Returns the rest, and whether there were frames."""
    rows: list[tuple[Any, ...]] = []
    has_frames = False
    for step in steps:
        frame = None if step.frame is None else shrunk(step.frame)
        if frame is not None:
            has_frames = True
            archive.writestr(f"{step.number:06d}.jpg", pictures.jpeg(frame))
        if step.mask is not None:
            archive.writestr(f"{step.number:06d}.png", png(step.mask))
        told = (step.number, step.name, step.time_s, step.odometry, step.action)
        rows.append((*told, str(step.ending or ""), step.mask is not None, thumbnail(frame)))
    return Table(*map(np.array, zip(*rows, strict=True))), has_frames


def thumbnail(frame: Pixels | None) -> Pixels:
    if frame is None:
        return np.zeros((*_THUMBNAIL[::-1], 3), np.uint8)
    small = cv2.resize(shrunk(frame)[::4, ::4], _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


def shrunk(picture: Pixels) -> Pixels:
    """No wider than `STORED_COLUMNS`; no network here sees more."""
    rows, columns = picture.shape[:2]
    if columns <= STORED_COLUMNS:
        return picture
    size = (STORED_COLUMNS, max(round(rows * STORED_COLUMNS / columns), 1))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def png(mask: Mask) -> bytes:
    grey = (shrunk(mask * np.uint8(255)) > 127) * np.uint8(255)
    return cv2.imencode(".png", grey, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes()
