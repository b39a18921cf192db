"""Room on disk that is held back, so that episodes can still be stored when the rest is full."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from l2r_planner.store.files import PARTIAL_SUFFIX

RESERVE_BYTES = 16_000_000


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._path = folder / f"reserve{PARTIAL_SUFFIX}"
        self.fill()

    def fill(self) -> None:
        """With as much as there is."""
        with suppress(OSError), self._path.open("ab") as file:
            size = min(RESERVE_BYTES, file.tell() + shutil.disk_usage(self._path.parent).free)
            if size > file.tell():
                os.posix_fallocate(file.fileno(), 0, size)

    @contextmanager
    def lent(self) -> Iterator[None]:
        self.close()
        try:
            yield
        finally:
            self.fill()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
