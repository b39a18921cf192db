"""Writes a standard ROS 2 bag in MCAP, with no ROS install."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from mcap.writer import CompressionType, Writer
from rosbags.typesys import TypesysError

from l2r_planner.core.errors import OutputError
from l2r_planner.logs.containers.storage import METADATA
from l2r_planner.logs.folders import check_new_bag
from l2r_planner.logs.rostypes import typestore

_METADATA_VERSION = 5  # The newest that Humble opens.


class BagWriter:
    """A folder with its metadata, or one file if the name ends in .mcap.

    After a kill or a power cut, the file reads as far as the last `flush`.
    """

    def __init__(self, path: Path, compress: bool = True) -> None:
        check_new_bag(path)
        self.path, self._is_bare = path, path.suffix.lower() == ".mcap"
        self._storage = path if self._is_bare else path / f"{path.name}_0.mcap"
        self._channels: dict[str, tuple[int, str]] = {}
        self.counts: Counter[str] = Counter()
        self._first_ns, self._last_ns = 2**63, 0
        with self._explained():
            self._storage.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._storage.open("xb")
            how = CompressionType.LZ4 if compress else CompressionType.NONE
            self._writer = Writer(self._file, compression=how)
            self._writer.start("ros2", "l2r_planner")

    def add_topic(self, topic: str, kind: str) -> None:
        try:
            definition = typestore().generate_msgdef(kind, ros_version=2)[0]
        except (KeyError, TypesysError) as error:
            raise OutputError(f"{topic} is a {kind}, which is no standard message") from error
        with self._explained():
            schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
            channel = self._writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": ""}
            )
        self._channels[topic] = channel, kind

    def write(self, topic: str, at_ns: int, data: bytes) -> None:
        with self._explained():
            self._writer.add_message(self._channels[topic][0], at_ns, data, at_ns)
        self.counts[topic] += 1
        self._first_ns, self._last_ns = min(self._first_ns, at_ns), max(self._last_ns, at_ns)

    def flush(self) -> None:
        with self._explained():
            self._writer.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        with self._explained(), self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fsync(self._file.fileno())
            if not self._is_bare:
                document = {"rosbag2_bagfile_information": self._metadata()}
                (self.path / METADATA).write_text(yaml.safe_dump(document, sort_keys=False))

    def _metadata(self) -> dict[str, object]:
        first_ns = min(self._first_ns, self._last_ns)

        def span() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first_ns},
                "duration": {"nanoseconds": self._last_ns - first_ns},
                "message_count": self.counts.total(),
            }

        common = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        topics = [
            {
                "topic_metadata": {"name": name, "type": kind, **common},
                "message_count": self.counts[name],
            }
            for name, (_, kind) in self._channels.items()
        ]
        return {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **span(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._storage.name],
            "files": [{"path": self._storage.name, **span()}],
        }

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"cannot write {self._storage}: {error.strerror}") from error
