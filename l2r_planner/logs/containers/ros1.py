"""ROS 1 bags, front to back, so that one without its index reads too."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from l2r_planner.core.errors import LogError
from l2r_planner.core.types import NS_PER_S
from l2r_planner.logs.containers import records
from l2r_planner.logs.containers.records import Channel, Complain, Message, Records

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
_Fields = dict[bytes, bytes]


def read_ros1(file: BinaryIO, complain: Complain) -> Records:
    file.read(len(MAGIC))
    channels: dict[bytes, Channel] = {}
    index_at = 0
    try:
        for head, data in _records(file):
            if head[b"op"] == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", head[b"time"])
                yield Message(channels[head[b"conn"]], seconds * NS_PER_S + nanoseconds, data)
            elif head[b"op"] == _CONNECTION:
                kind = _fields(data)[b"type"].decode()
                channels[head[b"conn"]] = Channel.of(head[b"topic"].decode(), kind, "ros1")
                yield channels[head[b"conn"]]
            elif head[b"op"] == _BAG_HEADER:
                if head.get(b"encryptor"):
                    raise LogError("the bag is encrypted; run `rosbag decrypt` on it first")
                index_at = int.from_bytes(head[b"index_pos"], "little")
    except (EOFError, struct.error, KeyError, ValueError):
        complain(records.DAMAGED if file.read(1) else records.CUT_OFF)
    else:
        if not 0 < index_at <= file.tell():
            complain(records.CUT_OFF)


def _records(file: BinaryIO) -> Iterator[tuple[_Fields, memoryview]]:
    while size := file.read(4):
        head = _fields(records.read_up_to(file, struct.unpack("<I", size)[0]))
        (length,) = struct.unpack("<I", file.read(4))
        if head[b"op"] != _CHUNK:
            if len(data := records.read_up_to(file, length)) < length:
                raise EOFError
            yield head, data
        elif head[b"compression"] != b"none":  # The records of a plain chunk simply follow.
            # A chunk that was never closed has no length yet.
            packed = records.read_up_to(file, length or records.MAX_RECORD_BYTES)
            yield from _records(BytesIO(records.inflate(packed, head[b"compression"].decode())))


def _fields(block: memoryview) -> _Fields:
    fields, at = {}, 0
    while at < len(block):
        end = at + 4 + struct.unpack_from("<I", block, at)[0]
        name, _, value = bytes(block[at + 4 : end]).partition(b"=")
        fields[name], at = value, end
    return fields
