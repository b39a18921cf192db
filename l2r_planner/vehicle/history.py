"""The last seconds of one signal."""

import math
from collections import deque

import numpy as np

from l2r_planner.core.types import Floats

_KEPT_S = 8.0


class History:
    def __init__(self) -> None:
        self._times_s: deque[float] = deque()
        self._values: deque[float] = deque()

    def add(self, time_s: float, value: float) -> None:
        self._times_s.append(time_s)
        self._values.append(value)
        while time_s - self._times_s[0] > _KEPT_S:
            self._times_s.popleft()
            self._values.popleft()

    def clear(self) -> None:
        self._times_s.clear()
        self._values.clear()

    def since(self, time_s: float) -> list[float]:
        """Newest first."""
        values = []
        for at_s, value in zip(reversed(self._times_s), reversed(self._values), strict=True):
            if at_s < time_s:
                break
            values.append(value)
        return values

    def total_since(self, time_s: float) -> float:
        return math.fsum(self.since(time_s))

    def at(self, times_s: Floats) -> Floats:
        """NaN before the first value."""
        if not self._values:
            return np.full_like(times_s, np.nan)
        return np.interp(times_s, self._times_s, self._values, left=np.nan)
