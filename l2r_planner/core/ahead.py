"""Overlaps the making of items with their use."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T], batch: int) -> Iterator[T]:
    """The same items, with the next `batch` made on another thread."""
    source = iter(items)
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(lambda: list(islice(source, batch)))
        while made := coming.result():
            coming = maker.submit(lambda: list(islice(source, batch)))
            yield from made
