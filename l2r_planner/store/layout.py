"""The files of a run's folder, and moving them about; docs/run-format.md describes them."""

import filecmp
import os
from collections.abc import Mapping
from pathlib import Path

from l2r_planner.core.errors import RunError
from l2r_planner.store.files import PARTIAL_SUFFIX

SETTINGS, POINTER = "run.json", "current.json"
EPISODES, GENERATIONS, EARLIER = "episodes", "generations", "earlier"
SPARE_SETTINGS = f"{SETTINGS}.spare"
COPYING = f"copying{PARTIAL_SUFFIX}"
"""Stands in a folder until the copy of a run in it is whole."""


def numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 6 + ".npz"))


def is_run(path: Path) -> bool:
    return os.path.isfile(path / SETTINGS)


def is_unused(path: Path) -> bool:
    try:
        return not path.exists() or all(entry.suffix == PARTIAL_SUFFIX for entry in path.iterdir())
    except OSError as error:
        raise RunError(f"cannot make a run in {path}: {error.strerror}") from error


def clear_for_copy(path: Path, sources: Mapping[Path, Path]) -> None:
    """Removes what a copy that was killed has left in `path`, and refuses anything else.

    `sources` has the original of each file that is to be written.
    """
    if is_unused(path):
        return
    is_source = any(copy.resolve() == file.resolve() for copy, file in sources.items())
    if is_run(path) and (is_source or not (path / COPYING).exists()):
        raise RunError(
            f"{path} is not empty: it holds a run; give a new or empty folder, or give {path} "
            "as AGENT to go on with it"
        )
    folders = [path / EPISODES, path / GENERATIONS]
    copied = [file for folder in folders for file in numbered(folder)]
    own = {*folders, *copied, path / SETTINGS, path / POINTER, path / SPARE_SETTINGS}
    entries = [*path.iterdir(), *(entry for folder in folders for entry in folder.glob("*"))]
    # Without the mark, these may be all that is left of a run whose settings were lost.
    are_copies = (path / COPYING).exists() or all(
        file in sources and filecmp.cmp(file, sources[file], shallow=False) for file in copied
    )
    if not are_copies or any(e not in own and e.suffix != PARTIAL_SUFFIX for e in entries):
        raise RunError(f"{path} is not empty; give a new or empty folder for the run")
    for file in (path / SETTINGS, *copied):
        file.unlink(missing_ok=True)


def move_contents(source: Path, target: Path, pointer_first: bool) -> None:
    """All but the settings. The pointer leaves first or comes last, so no half is ever driven."""
    for name in (EPISODES, GENERATIONS, POINTER)[:: -1 if pointer_first else 1]:
        if (source / name).exists():
            (source / name).rename(target / name)
