"""The stored masks of the remembered points that a page shows."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from l2r_planner.core.errors import LogError
from l2r_planner.core.types import Mask
from l2r_planner.report.sheets import Tiler, mask_sheet
from l2r_planner.store.run import Run

PER_SHEET = 256
_MOST_WRONG = 0.1


class Point(NamedTuple):
    episode: int
    step: int
    mirrored: bool


class Album:
    """Gives each point a number at once, and reads each episode only once, at the end."""

    def __init__(self, run: Run, tiler: Tiler) -> None:
        self._run, self._tiler, self._count = run, tiler, run.episode_count()
        self._numbers: dict[Point, int] = {}
        self._claimed: dict[Point, float] = {}

    def number(self, point: Point, steer: float | None = None) -> int:
        """`steer` is what a log says of the point, which tells whether it means this run."""
        if not 0 <= point.episode < self._count:
            raise self._foreign()
        if steer is not None:
            self._claimed[point] = steer
        return self._numbers.setdefault(point, len(self._numbers))

    def sheets(self) -> list[str]:
        tiles = [bits for _, bits in sorted(self._tiles(), key=lambda each: each[0])]
        parts = (tiles[at : at + PER_SHEET] for at in range(0, len(tiles), PER_SHEET))
        return [mask_sheet([np.unpackbits(bits, -1).view(bool) for bits in part]) for part in parts]

    def _tiles(self) -> Iterator[tuple[int, np.ndarray]]:
        for number, points in groupby(sorted(self._numbers), lambda point: point.episode):
            episode = self._run.episode(number)
            agrees = []
            for point in points:
                mask: Mask | None = None
                side, steer = -1 if point.mirrored else 1, np.nan
                if 0 <= point.step < len(episode):
                    mask = np.unpackbits(episode.mask_bits[point.step], -1).view(bool)[:, ::side]
                    steer = side * episode.actions[point.step, 0]
                if point in self._claimed:
                    agrees.append(abs(self._claimed[point] - steer) < 1e-3)
                yield self._numbers[point], np.packbits(self._tiler.mask(mask), -1)
            # Each episode by itself: two runs from one start differ only in their last few.
            if agrees.count(False) > _MOST_WRONG * len(agrees):
                raise self._foreign()

    def _foreign(self) -> LogError:
        return LogError(
            f"the log's decisions cite memories that {self._run.path} does not hold; "
            "give the run that drove it, as it was after the drive"
        )
