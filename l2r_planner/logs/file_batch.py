"""Several files that are written together or not at all."""

import os
from contextlib import suppress
from pathlib import Path

from l2r_planner.core.errors import OutputError
from l2r_planner.store.files import PARTIAL_SUFFIX


class FileBatch:
    """Files wait under other names until the outermost `with` block succeeds."""

    def __init__(self) -> None:
        self._depth = 0
        self._waiting: dict[Path, Path] = {}
        self._new_folders: list[Path] = []

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        waiting, folders = self._waiting, self._new_folders
        self._waiting, self._new_folders = {}, []
        for path, partial in waiting.items():
            if failure:
                with suppress(OSError):
                    partial.unlink()
            else:
                partial.replace(path)
        for folder in reversed(folders if failure else []):
            with suppress(OSError):
                folder.rmdir()

    def write(self, path: Path, data: bytes) -> None:
        partial = self._waiting[path] = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
        try:
            if path.is_dir():
                raise OutputError(f"cannot write {path}, which is a folder")
            self._new_folders += [each for each in reversed(path.parents) if not each.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from error
