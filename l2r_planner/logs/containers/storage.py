"""A bag's storage files. Their contents decide how each is read, and not their names."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml
import zstandard

from l2r_planner.core.errors import LogError
from l2r_planner.logs.containers import mcap, records, ros1, sqlite
from l2r_planner.logs.containers.records import Complain, Message, Records
from l2r_planner.logs.folders import listed

METADATA = "metadata.yaml"
_MAGICS = (mcap.MAGIC, ros1.MAGIC, sqlite.MAGIC, zstandard.FRAME_HEADER)
_SUFFIXES = (".mcap", ".db3", ".zstd", ".bag", ".active")


class Storage(NamedTuple):
    files: list[Path]
    claimed: int | None = None
    """The number of messages, by the metadata."""
    notes: tuple[str, ...] = ()

    def read(self, note: Callable[[str], None]) -> Records:
        def complain(name: str, problem: str) -> None:
            note(f"{name} {problem}")

        for path in self.files:
            for record in _read(path, complaint := partial(complain, path.name)):
                # No serialised message starts as zstd does, and a bare file has no metadata to ask.
                if isinstance(record, Message) and record.data[:4] == zstandard.FRAME_HEADER:
                    try:
                        record = record._replace(data=records.inflate(record.data, "zstd"))
                    except ValueError:
                        complaint(records.DAMAGED)
                yield record


def find_storage(path: Path) -> Storage | None:
    """None if `path` is no bag."""
    if path.is_file():
        return Storage([path]) if _head(path).startswith(_MAGICS) else None
    present = [each for each in listed(path) if each.suffix.lower() in _SUFFIXES and each.is_file()]
    if not (path / METADATA).is_file():
        return Storage(present) if present else None
    try:
        info = yaml.safe_load((path / METADATA).read_bytes())["rosbag2_bagfile_information"]
        # Old metadata puts the folder's name of that day in front.
        named = [path / PurePath(name).name for name in info["relative_file_paths"]]
        claimed = int(info["message_count"])
    except (yaml.YAMLError, KeyError, TypeError, ValueError):
        return Storage(present, None, (f"{METADATA} is damaged; the files were read without it",))
    notes = [f"{each.name} is in {METADATA}, but missing" for each in named if not each.is_file()]
    notes += [
        f"{each.name} is not in {METADATA}, and was left out; it can be read alone"
        for each in present
        if each not in named
    ]
    return Storage([each for each in named if each.is_file()], claimed, tuple(notes))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(sqlite.MAGIC))


def _read(path: Path, complain: Complain) -> Records:
    head = _head(path)
    if head.startswith(zstandard.FRAME_HEADER):
        with TemporaryDirectory(prefix="l2r-planner-") as folder:
            yield from _read_plain(_unpacked(path, Path(folder, path.stem), complain), complain)
    else:
        yield from _read_plain(path, complain)


def _read_plain(path: Path, complain: Complain) -> Records:
    head = _head(path)
    if head.startswith(sqlite.MAGIC):
        yield from sqlite.read_sqlite(path, complain)
    elif head.startswith((mcap.MAGIC, ros1.MAGIC)):
        with path.open("rb") as file:
            yield from (mcap.read_mcap if head[0] == mcap.MAGIC[0] else ros1.read_ros1)(
                file, complain
            )
    else:
        complain("is empty, or not a bag's storage; nothing was read of it")


def _unpacked(path: Path, target: Path, complain: Complain) -> Path:
    with path.open("rb") as packed, target.open("wb") as plain:
        reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        with suppress(zstandard.ZstdError):
            while block := reader.read(2**17):
                plain.write(block)
                if shutil.disk_usage(target.parent).free < 2**28:
                    raise LogError(f"{path} does not fit {target.parent} unpacked; set TMPDIR")
            return target
    complain(records.DAMAGED)
    return target
