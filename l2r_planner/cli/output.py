"""Results go to standard output; progress and notes to standard error."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from l2r_planner.core.errors import OutputError
from l2r_planner.core.progress import Progress

_LOG_PERIOD_S = 15.0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal; an occasional line in a log."""
    from rich import progress as rich
    from rich.console import Console

    columns = (rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeElapsedColumn())
    live, logged_s = sys.stderr.isatty(), time.monotonic()
    bars = rich.Progress(
        "{task.description}", *columns, console=Console(stderr=True), disable=not live
    )
    tasks: dict[str, rich.TaskID] = {}

    def show(job: str, done: int, total: int) -> None:
        nonlocal logged_s
        if job not in tasks:
            tasks[job] = bars.add_task(job)
        bars.update(tasks[job], completed=done, total=total)
        if not live and time.monotonic() - logged_s > _LOG_PERIOD_S:
            logged_s = time.monotonic()
            note(f"{job}: {done} of {total}")

    with bars:
        yield show


def note(text: str) -> None:
    sys.stderr.write(f"{text}\n")


def answer(result: Mapping[str, Any], as_json: bool, text: str) -> None:
    sys.stdout.write((json.dumps(result, allow_nan=False) if as_json else text) + "\n")


def table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown, with the first row as its heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def tables(result: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    """One for each name, with the keys of its rows as the heading."""
    return "\n\n".join(
        f"{name}\n{table([list(rows[0]), *([_shown(v) for v in row.values()] for row in rows)])}"
        for name, rows in result.items()
    )


def _shown(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return f"{value:.{3 if abs(value) < 1 else 1}f}" if isinstance(value, float) else str(value)


def check_writable(path: Path) -> None:
    """Before the work, so that none is wasted. Makes the folders."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    needed = [path.parent, *[path] * path.exists()]
    if path.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
        raise OutputError(f"cannot write {path}; give a file in a folder that you may write to")


def check_bench_folder(out: Path) -> None:
    """For a benchmark that empties the folders of its parts, which must be none of the user's."""
    if os.path.isdir(out) and not (out / "results").is_dir() and any(out.glob("*")):
        raise OutputError(f"{out} holds other files; give a new folder, or this benchmark's own")
    check_writable(out / "results" / "first")
