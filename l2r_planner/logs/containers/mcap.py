"""MCAP, front to back. The `mcap` library would drop all of a chunk that is cut off."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from zlib_ng import zlib_ng

from l2r_planner.logs.containers import records
from l2r_planner.logs.containers.records import Channel, Complain, Message, Records

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6
_RECORD_HEAD, _MESSAGE_HEAD = struct.Struct("<BQ"), struct.Struct("<HIQQ")
_CHUNK_HEAD = struct.Struct("<QQQI")


def read_mcap(file: BinaryIO, complain: Complain) -> Records:
    types: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    for opcode, body in _records(file, complain):
        try:
            if opcode == _MESSAGE:
                number, _, logged_ns, _ = _MESSAGE_HEAD.unpack_from(body)
                yield Message(channels[number], logged_ns, body[_MESSAGE_HEAD.size :])
            elif opcode == _SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _text(body, 2)[0]
            elif opcode == _CHANNEL:
                (number, schema), (topic, at) = struct.unpack_from("<HH", body), _text(body, 4)
                channels[number] = Channel.of(topic, types.get(schema, ""), _text(body, at)[0])
                yield channels[number]
        except (struct.error, KeyError, ValueError):
            complain(records.DAMAGED)


def _records(file: BinaryIO, complain: Complain) -> Iterator[tuple[int, memoryview]]:
    file.read(len(MAGIC))
    while len(head := file.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
        opcode, size = _RECORD_HEAD.unpack(head)
        if opcode == _FOOTER:
            return
        if not opcode or size > records.MAX_RECORD_BYTES:  # A power cut can leave zeros.
            break
        body = records.read_up_to(file, size)
        if opcode == _CHUNK:
            try:
                yield from _chunk(body, whole=len(body) == size)
            except (struct.error, ValueError):
                complain(records.DAMAGED if len(body) == size else records.CUT_OFF)
        elif len(body) == size:
            yield opcode, body
    complain(records.CUT_OFF)


def _chunk(body: memoryview, whole: bool) -> Iterator[tuple[int, memoryview]]:
    (*_, crc), (compression, at) = _CHUNK_HEAD.unpack_from(body), _text(body, _CHUNK_HEAD.size)
    data = body[at + 8 : at + 8 + struct.unpack_from("<Q", body, at)[0]]
    data, at = memoryview(records.inflate(data, compression)) if compression else data, 0
    if whole and crc and zlib_ng.crc32(data) != crc:
        raise ValueError("a wrong checksum")
    while at < len(data):
        opcode, size = _RECORD_HEAD.unpack_from(data, at)
        at += _RECORD_HEAD.size + size
        if at > len(data):
            raise ValueError("part of a record")
        yield opcode, data[at - size : at]


def _text(body: memoryview, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", body, at)[0]
    return str(body[at + 4 : end], "utf-8"), end
