"""Finds out what kind of log a path is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from l2r_planner.core.errors import LogError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.logs.bag import BagLog
from l2r_planner.logs.containers.storage import METADATA, find_storage
from l2r_planner.logs.folders import is_archive, listed, pictures_in, unpack
from l2r_planner.logs.l2r import L2rLog
from l2r_planner.logs.log import Log, LogOptions
from l2r_planner.logs.photos import PhotoLog
from l2r_planner.logs.tub import TubLog, is_tub

_TABLES = (".csv", ".tsv")
_KINDS = "a ROS 1 or 2 bag, a DonkeyCar tub, a folder of L2R steps or of pictures, or an archive"


@contextmanager
def open_log(
    path: Path, options: LogOptions | None = None, progress: Progress = silent
) -> Iterator[Log]:
    """An archive is unpacked into a temporary folder for as long as this is open."""
    with ExitStack() as stack:
        try:
            folder, notes = path.parent if path.name == METADATA else path, []
            path.stat()
            if is_archive(path):
                folder = Path(stack.enter_context(TemporaryDirectory(prefix="l2r-planner-")))
                notes = unpack(path, folder)
            log = _recognised(folder, path, options or LogOptions(), progress)
            log.path, log.notes = path, notes + log.notes
        except OSError as error:
            raise LogError(f"cannot read {error.filename or path}: {error.strerror}") from error
        yield log


def _recognised(path: Path, shown: Path, options: LogOptions, progress: Progress) -> Log:
    if storage := find_storage(path):
        return BagLog(path, storage, options, progress)
    if not path.is_dir():
        if path.suffix.lower() == ".npz":
            return L2rLog(path, [path])
        raise LogError(
            f"{shown} is {'not a log' if path.stat().st_size else 'empty'}; give {_KINDS}"
        )
    if is_tub(path):
        return TubLog(path)
    entries = listed(path)
    if steps := [each for each in entries if each.suffix.lower() == ".npz"]:
        return L2rLog(path, steps)
    _check_no_table(path, shown, entries)
    if pictures := pictures_in(path):
        return PhotoLog(path, pictures)
    folders = [each for each in entries if each.is_dir() and not each.is_symlink()]
    if len(folders) == 1:
        return _recognised(folders[0], shown, options, progress)
    inside = f"; give one of its folders: {', '.join(each.name for each in folders[:20])}"
    raise LogError(f"{shown} is not a log{inside if folders else f'; give {_KINDS}'}")


def _check_no_table(path: Path, shown: Path, entries: list[Path]) -> None:
    """Taking the pictures alone would drop the commands in a table beside them."""
    tables = [each for each in entries if each.suffix.lower() in _TABLES and each.is_file()]
    if tables and any(pictures_in(each) for each in [path, *entries] if each.is_dir()):
        raise LogError(
            f"{shown} has {tables[0].name} beside its pictures, and commands cannot be read from "
            "such a table; convert it to a DonkeyCar tub or a ROS bag, or to label the pictures "
            "alone, give a folder that holds only the forward camera's"
        )
