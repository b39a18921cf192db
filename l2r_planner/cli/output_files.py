"""Where a command may write a trace, a page or a video. Each is checked before the work begins."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from l2r_planner.cli.output import check_writable
from l2r_planner.core.errors import OutputError
from l2r_planner.logs.dataset import is_dataset
from l2r_planner.report.video import is_video
from l2r_planner.store.files import replacing
from l2r_planner.store.run import is_run

_HEAD_BYTES = 1000
_UNSTORED_SUFFIXES = (".csv", ".html", ".htm", ".mp4")  # No file of a run or a dataset has one.


class Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    """Empty if any will do."""
    is_earlier: Callable[[Path], bool]
    """Whether a file is an earlier output of this kind, which alone may be replaced."""


def _begins(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL))


PAGE = Kind(
    "report",
    (".html", ".htm"),
    partial(_begins, b"<!doctype html>.*<title>l2r_planner report</title>"),
)
VIDEO = Kind("video of a race", (".mp4",), is_video)
RACE_TRACE = Kind("trace of a race", (), partial(_begins, b"t_s,x_m,y_m,yaw_rad,respawn"))
REPLAY_TRACE = Kind(
    "trace of a replay", (".csv",), partial(_begins, b"frame,time_s,recorded_steer,")
)


def check_output(path: Path | None, kind: Kind, **others: Path | str | None) -> None:
    """`others` are the files and folders that the command reads or makes, by what they are."""
    if path is None:
        return
    target = Path(os.path.realpath(path))
    # At the top of a run or a dataset, such a file is in nothing's way.
    top = target.parent if target.suffix.lower() in _UNSTORED_SUFFIXES else None
    try:
        for role, other in others.items():
            if other and target.is_relative_to(place := Path(os.path.realpath(other))):
                if place == top and (role == "run" or _stored_in(place)):
                    continue
                where = f"the {role}" if target == place else f"inside the {role} {other}"
                raise OutputError(f"{path} is {where}; write the {kind.name} elsewhere")
        for folder in target.parents:
            if folder != top and (role := _stored_in(folder)):
                raise OutputError(
                    f"{path} is inside the {role} {folder}; write the {kind.name} elsewhere"
                )
        if kind.suffixes and path.suffix.lower() not in kind.suffixes:
            raise OutputError(f"{path} must end in {kind.suffixes[0]}")
        if os.path.lexists(target) and not target.is_file():
            raise OutputError(f"cannot write {path}, which is no plain file; give a file's name")
        if target.exists() and target.stat().st_size and not kind.is_earlier(target):
            raise OutputError(
                f"{path} exists, and is not an earlier {kind.name}; give another name, or remove it"
            )
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    check_writable(target)


def _stored_in(folder: Path) -> str:
    """Other programs also write a run.json or a dataset.json, so that alone proves nothing."""
    if is_run(folder) and any((folder / name).is_dir() for name in ("episodes", "generations")):
        return "run"
    return "dataset" if is_dataset(folder) and (folder / "recordings").is_dir() else ""


def write_csv(path: Path, heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([heading, *rows])
    with replacing(path.resolve()) as file:
        file.write(text.getvalue().encode())
