"""What every container yields."""

import bz2
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard

from l2r_planner.core.errors import LogError

MAX_RECORD_BYTES = 256 * 2**20
Bytes = bytes | memoryview


class Channel(NamedTuple):
    topic: str
    type: str
    """As ROS 2 spells it, such as sensor_msgs/msg/Image."""
    encoding: str
    """cdr or ros1, if it is to be understood."""

    @classmethod
    def of(cls, topic: str, kind: str, encoding: str) -> "Channel":
        return cls(topic, kind.replace("/", "/msg/") if kind.count("/") == 1 else kind, encoding)


class Message(NamedTuple):
    channel: Channel
    logged_ns: int
    data: Bytes


Records = Iterator[Channel | Message]
"""A channel comes before its messages."""
Complain = Callable[[str], None]
"""Told what is wrong with the file, in words that follow its name."""
CUT_OFF = "is cut off; it was read as far as it goes"
DAMAGED = "is damaged; what could be read of it was kept"


def read_up_to(file: BinaryIO, size: int) -> memoryview:
    if size > MAX_RECORD_BYTES:
        raise ValueError("a length that no record has")
    return memoryview(file.read(size))


def inflate(data: Bytes, compression: str) -> bytes:
    """As much as `data` holds, even if it is cut off. Raises ValueError if it is damaged."""
    try:
        if compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(BytesIO(data)).read(_size(data))
        if compression == "lz4":
            return lz4.frame.LZ4FrameDecompressor().decompress(data, _size(data))
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(data, MAX_RECORD_BYTES)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise ValueError(f"bad {compression} data") from error
    raise LogError(f"the compression {compression!r} is not supported; use zstd, lz4 or bz2")


def _size(data: Bytes) -> int:
    """Room is set aside for this much, so it is the frame's own claim where there is one."""
    is_zstd = bytes(data[:4]) == zstandard.FRAME_HEADER
    claimed = (
        zstandard.frame_content_size(data)
        if is_zstd
        else lz4.frame.get_frame_info(data)["content_size"]
    )
    return claimed if 0 < claimed < MAX_RECORD_BYTES else MAX_RECORD_BYTES
