"""The rows of a rosbag2 database that SQLite refuses, read from its leaf pages.

The pages that lead to the first rows are written late, so a file that is cut off has often lost
them. The layout is that of https://www.sqlite.org/fileformat.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from l2r_planner.logs.containers.records import MAX_RECORD_BYTES, Channel, Message, Records

_HEADER_BYTES, _TABLE_LEAF = 100, 0x0D
_NUMBER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)
_Value = int | str | bytes | None


def is_cut_off(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    pages = int.from_bytes(header[28:32])
    return len(header) < _HEADER_BYTES or path.stat().st_size < pages * _page_bytes(header)


def salvage(path: Path, after: int) -> Records:
    """The messages whose row numbers are above `after`."""
    with path.open("rb") as file:
        size = _page_bytes(file.read(_HEADER_BYTES))
        leaves, channels = [], {}
        for page in range(2, path.stat().st_size // size + 1):
            for number, row in _rows(file, page, size):
                match row:
                    case [None, str(name), str(kind), "cdr", *_]:
                        channels[number] = Channel.of(name, kind, "cdr")
                    case [None, int(), int(), bytes()]:
                        leaves.append((number, page))
                        break
        yield from channels.values()
        for _, page in sorted(leaves):
            for number, row in _rows(file, page, size):
                match row:
                    case [None, int(topic), int(at_ns), bytes(data)] if topic in channels:
                        if number > after:
                            yield Message(channels[topic], at_ns, data)
                        after = max(after, number)


def _page_bytes(header: bytes) -> int:
    size = int.from_bytes(header[16:18])
    return size if size >= 512 else 65_536


def _page(file: BinaryIO, number: int, size: int) -> bytes:
    file.seek((number - 1) * size)
    return file.read(size)


def _rows(file: BinaryIO, number: int, size: int) -> Iterator[tuple[int, list[_Value]]]:
    page = _page(file, number, size)
    if page[0] != _TABLE_LEAF:
        return
    for cell in range(int.from_bytes(page[3:5])):
        with suppress(IndexError, ValueError, struct.error):
            length, at = _varint(page, struct.unpack_from(">H", page, 8 + 2 * cell)[0])
            row, at = _varint(page, at)
            yield row, _values(_payload(file, page, at, length))


def _payload(file: BinaryIO, page: bytes, at: int, length: int) -> bytes:
    """What does not fit the leaf goes on in a chain of other pages."""
    size = len(page)
    most, least = size - 35, (size - 12) * 32 // 255 - 23
    here = length if length <= most else least + (length - least) % (size - 4)
    here = here if here <= most else least
    payload, onward = bytearray(page[at : at + here]), page[at + here : at + here + 4]
    while len(payload) < length:
        number = int.from_bytes(onward)
        if not number or length > MAX_RECORD_BYTES or len(more := _page(file, number, size)) < size:
            raise ValueError("the rest is lost")
        onward = more[:4]
        payload += more[4:]
    return bytes(payload[:length])


def _values(payload: bytes) -> list[_Value]:
    values: list[_Value] = []
    end, at = _varint(payload, 0)
    start = end
    while at < end:
        kind, at = _varint(payload, at)
        data = payload[start : start + ((kind - 12) // 2 if kind >= 12 else _NUMBER_BYTES[kind])]
        start += len(data)
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        else:
            values.append(int.from_bytes(data, signed=True) + (kind == 9) if kind else None)
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9
