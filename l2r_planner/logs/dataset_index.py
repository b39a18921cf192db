"""`dataset.json`, which holds a dataset's marks, and the copy from which it is recovered."""

import json
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from l2r_planner.core.errors import DatasetError
from l2r_planner.logs.marks import Mark
from l2r_planner.store.files import FORMAT, copy_file, reading_json, write_json

INDEX, _BACKUP = "dataset.json", "dataset.backup.json"
_MARK = TypeAdapter(Mark)


class Index(NamedTuple):
    recordings: int
    marks: list[Mark]
    recovery: str = ""
    """What the user should be told, if the file was missing or damaged."""


def read_index(dataset: Path) -> Index:
    path, backup = dataset / INDEX, dataset / _BACKUP
    if _is_whole(path):
        return _read(path)
    fault = f"{path} is {'damaged' if path.exists() else 'missing'}"
    if _is_whole(backup):
        return _read(backup)._replace(recovery=f"{fault}; the marks were read from {_BACKUP}")
    marks = _salvaged(_text(path))
    return Index(
        0,
        marks,
        f"{fault}, and has no backup. The recordings and labels are whole, and {len(marks)} marks "
        f"were recovered; give any other crash or exclusion again with `l2r-planner label`",
    )


def write_index(dataset: Path, recordings: int, marks: list[Mark]) -> None:
    """A damaged one is kept beside it."""
    path = dataset / INDEX
    if path.is_file() and not _is_whole(path):
        spares = (dataset / f"dataset.damaged-{number}.json" for number in count(1))
        copy_file(path, next(spare for spare in spares if not spare.exists()))
    document = {"recordings": recordings, "marks": [mark._asdict() for mark in marks]}
    write_json(dataset / _BACKUP, document)
    write_json(path, document)


def _text(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.exists() else b""
    except OSError as error:
        raise DatasetError(f"cannot read {path}: {error.strerror}") from error


def _is_whole(path: Path) -> bool:
    """One from a newer version may have other fields, and is refused when it is read."""
    try:
        document = json.loads(_text(path))
        return document["format"] > FORMAT or (
            isinstance(document["recordings"], int) and isinstance(document["marks"], list)
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


def _read(path: Path) -> Index:
    with reading_json(path) as document:
        return Index(document["recordings"], [_mark(each, path) for each in document["marks"]])


def _mark(fields: Any, path: Path) -> Mark:
    with suppress(ValidationError):
        if (mark := _MARK.validate_python(fields)).start_s <= mark.end_s:  # Not so for a NaN.
            return mark
    raise DatasetError(
        f"{path} has the mark {json.dumps(fields)}, which needs a kind, a recording, and a start_s "
        "and an end_s that are seconds; correct it there, or delete it from the file"
    )


def _salvaged(text: bytes) -> list[Mark]:
    """Those that are whole in a file that is not."""
    marks = []
    for piece in re.findall(rb"\{[^{}]*\}", text):
        with suppress(ValueError, DatasetError):
            marks.append(_mark(json.loads(piece), Path(INDEX)))
    return marks
