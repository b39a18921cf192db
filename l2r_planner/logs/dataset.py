"""A dataset: imported logs, and the labels and marks that a user has given them."""

import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from l2r_planner.core.errors import DatasetError
from l2r_planner.logs.dataset_index import INDEX, read_index, write_index
from l2r_planner.logs.marks import Drive, Mark, changed_marks, drives
from l2r_planner.logs.recording import Recording
from l2r_planner.store.files import locked

_log = logging.getLogger(__name__)


def is_dataset(path: Path) -> bool:
    """Even one that has lost its index."""
    return (path / INDEX).is_file() or bool(_stored(path))


def _stored(path: Path) -> dict[int, tuple[int, int]]:
    """For each recording on disk, a stamp that changes when it is replaced."""
    stats = {
        int(file.stem): file.stat()
        for file in path.glob("recordings/*.npz")
        if re.fullmatch("[0-9]{3,4}", file.stem) and file.with_suffix(".zip").exists()
    }
    return {number: (stat.st_ino, stat.st_mtime_ns) for number, stat in stats.items()}


class Dataset:
    """Anyone may read it at any time. A writer holds `writing()`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recordings: list[Recording] = []
        self.marks: list[Mark] = []
        self._stamps: dict[int, tuple[int, int]] = {}
        self._recovery = ""
        self.reload()

    @classmethod
    def open(cls, path: Path) -> "Dataset":
        dataset = cls(path)
        if not dataset.recordings:
            raise DatasetError(
                f"{path} is not a dataset; make one with `l2r-planner import LOG --out DATASET`"
            )
        return dataset

    def reload(self) -> None:
        """The files say which recordings there are, so that no index can strand one."""
        if not is_dataset(self.path):
            return
        index, stamps = read_index(self.path), _stored(self.path)
        if index.recovery and index.recovery != self._recovery:
            _log.warning(index.recovery)
        unchanged = {
            each.number: each
            for each in self.recordings
            if stamps.get(each.number) == self._stamps.get(each.number)
        }
        self.recordings = [
            unchanged.get(number) or Recording.open(self.recording_path(number))
            for number in range(max(index.recordings, max(stamps, default=-1) + 1))
        ]
        self.marks, self._stamps, self._recovery = index.marks, stamps, index.recovery

    def writing(self) -> AbstractContextManager[None]:
        return locked(self.path, "changing")

    def save(self) -> None:
        write_index(self.path, len(self.recordings), self.marks)

    def recording_path(self, number: int) -> Path:
        return self.path / "recordings" / f"{number:03d}.npz"

    def change_marks(self, added: list[Mark], removed: list[str]) -> None:
        """`removed` are as marks are shown, or `all`."""
        with self.changing_marks(added, removed):
            pass

    @contextmanager
    def changing_marks(self, added: list[Mark], removed: list[str]) -> Iterator[None]:
        """They hold within the block, and are saved only if it succeeds."""
        with self.writing():
            self.reload()
            self.marks = changed_marks(self.marks, added, removed, self.recordings)
            yield
            self.save()

    def drives(self) -> Iterator[tuple[Recording, Drive]]:
        """The episodes, as the marks leave them."""
        return ((each, drive) for each in self.recordings for drive in drives(each, self.marks))
