"""A dataset: imported logs, and the labels and marks that a user has given them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from l2r_planner.core.errors import DatasetError
from l2r_planner.logs.marks import Drive, Mark, drives
from l2r_planner.logs.recording import Recording
from l2r_planner.store.files import locked, reading_json, write_json

_INDEX = "dataset.json"


def is_dataset(path: Path) -> bool:
    return (path / _INDEX).is_file()


class Dataset:
    """Anyone may read it at any time. A writer holds `writing()`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recordings: list[Recording] = []
        self.marks: list[Mark] = []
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
        if is_dataset(self.path):
            with reading_json(self.path / _INDEX) as index:
                self.marks = [Mark(**each) for each in index["marks"]]
                numbers = range(len(self.recordings), index["recordings"])
            self.recordings += [Recording.open(self.recording_path(number)) for number in numbers]

    def writing(self) -> AbstractContextManager[None]:
        return locked(self.path, "changing")

    def save(self) -> None:
        marks = [mark._asdict() for mark in self.marks]
        write_json(self.path / _INDEX, {"recordings": len(self.recordings), "marks": marks})

    def recording_path(self, number: int) -> Path:
        return self.path / "recordings" / f"{number:03d}.npz"

    def change_marks(self, added: list[Mark], removed: list[str]) -> None:
        """`removed` are as marks are shown, or `all`."""
        with self.writing():
            self.reload()
            known = [str(mark) for mark in self.marks]
            for text in set(removed) - {*known, "all"}:
                raise DatasetError(
                    f"there is no mark {text!r}; it has {', '.join(known) or 'none'}"
                )
            left = [mark for mark in self.marks if not {str(mark), "all"} & set(removed)]
            self.marks = list(dict.fromkeys(left + added))
            self.save()

    def drives(self) -> Iterator[tuple[Recording, Drive]]:
        """The episodes, as the marks leave them."""
        return ((each, drive) for each in self.recordings for drive in drives(each, self.marks))
