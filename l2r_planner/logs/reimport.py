"""Importing a log again replaces its recording, and keeps the user's labels and marks."""

import zipfile
import zlib
from contextlib import suppress
from dataclasses import astuple
from itertools import count, islice
from pathlib import Path

import numpy as np

from l2r_planner.core.errors import DatasetError, MessageError
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.marks import Mark
from l2r_planner.logs.recording import Recording, Table, thumbnail
from l2r_planner.logs.steps import Steps
from l2r_planner.store.files import copy_file


def earlier_import(dataset: Dataset, steps: Steps) -> Recording | None:
    """Another command topic or axis changes the fingerprint, but not the file or its frames."""
    for each in dataset.recordings:
        is_same_file = Path(each.log).resolve() == steps.log.path.resolve()
        if each.fingerprint == steps.fingerprint or (is_same_file and _has_frames(each, steps)):
            if each.table.numbers[-1] >= len(steps):  # A tub grows, and keeps its fingerprint here.
                raise DatasetError(f"{dataset.path} has more of this log already, from {each.log}")
            return each
    return None


def keep_pictures(earlier: Recording, archive: zipfile.ZipFile) -> bool:
    """Adds those that `archive` lacks, so that the earlier table fits it too.

    Returns whether the earlier pictures were whole.
    """
    wanted = set(archive.namelist())
    damage = (OSError, zipfile.BadZipFile, zlib.error)
    try:
        old = zipfile.ZipFile(earlier.path.with_suffix(".zip"))
    except damage:
        return False
    with old:
        whole = set()
        for name in old.namelist():
            try:
                data = old.read(name)
            except damage:
                continue
            whole.add(name)
            if name not in wanted:
                archive.writestr(name, data)
    return wanted <= whole


def check_changed(earlier: Recording, table: Table, steps: Steps) -> None:
    options = steps.options
    is_same = (earlier.controls, earlier.camera) == (options.controls, steps.line.camera)
    columns = zip(astuple(earlier.table), astuple(table), strict=True)
    is_same &= all(np.array_equal(a, b, equal_nan=a.dtype.kind == "f") for a, b in columns)
    if is_same and options.chosen <= earlier.chosen:
        raise DatasetError(
            f"{earlier.dataset} has this log already, from {earlier.log}, and read in the same way"
        )


def keep_work(dataset: Dataset, earlier: Recording, table: Table, steps: Steps) -> list[Mark]:
    """Sets the earlier table aside, and returns the marks at their frames' new times."""
    labels = Labels(dataset)
    for row in np.flatnonzero(~np.isin(earlier.table.numbers, table.numbers)).tolist():
        # The frame is no longer a step, so its label needs a picture of its own.
        if earlier.has_frames and (mask := labels.read(earlier.name(row))) is not None:
            labels.write(earlier.name(row), mask, earlier.frame(row))
    folder = earlier.path.parent / "earlier"
    spares = (folder / f"{earlier.path.stem}.{number}.npz" for number in count(1))
    copy_file(earlier.path, next(spare for spare in spares if not spare.exists()))
    old_s = earlier.table.times_s
    moves_s = steps.times_s[earlier.table.numbers] - old_s

    def moved(time_s: float) -> float:
        move_s = float(np.interp(time_s, old_s, moves_s))
        return max(round(time_s + move_s, 3), 0.0) if move_s else time_s

    return [
        mark._replace(start_s=moved(mark.start_s), end_s=moved(mark.end_s))
        if mark.recording == earlier.number
        else mark
        for mark in dataset.marks
    ]


def _has_frames(recording: Recording, steps: Steps) -> bool:
    table, names = recording.table, np.array(steps.line.names)
    if table.numbers[-1] >= len(names) or (names[table.numbers] != table.names).any():
        return False
    shot = next(islice(steps.log.shots(steps.options), int(table.numbers[0]), None))
    with suppress(MessageError):
        return np.array_equal(thumbnail(shot.frame() if shot.frame else None), table.thumbnails[0])
    return False
