"""Joins streams on their stamps."""

from collections.abc import Collection
from typing import Any


class StampJoin:
    """Holds the parts of the last `capacity` stamps until a stamp has all of `parts`."""

    def __init__(self, parts: Collection[str], capacity: int) -> None:
        self._parts, self._capacity = parts, capacity
        self._waiting: dict[int, dict[str, Any]] = {}

    def add(self, stamp_ns: int, part: str, value: Any) -> dict[str, Any] | None:
        """The stamp's parts, if this was the last one missing."""
        found = self._waiting.setdefault(stamp_ns, {})
        found[part] = value
        if len(found) == len(self._parts):
            return self._waiting.pop(stamp_ns)
        if len(self._waiting) > self._capacity:
            del self._waiting[next(iter(self._waiting))]
        return None
