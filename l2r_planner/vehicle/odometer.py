"""The odometry that goes with a frame, where the two have rates of their own."""

from collections import deque

from l2r_planner.core.types import NS_PER_S, Odometry

_OLDEST_S = 0.2


class Odometer:
    def __init__(self) -> None:
        self._readings: deque[tuple[int, Odometry]] = deque(maxlen=100)

    def __bool__(self) -> bool:
        return bool(self._readings)

    def add(self, stamp_ns: int, odometry: Odometry) -> None:
        if self._readings and stamp_ns < self._readings[-1][0]:  # The clock was set back.
            self._readings.clear()
        self._readings.append((stamp_ns, odometry))

    def has_reached(self, stamp_ns: int) -> bool:
        return bool(self._readings) and self._readings[-1][0] >= stamp_ns

    def at(self, stamp_ns: int) -> Odometry:
        """The nearest reading, or the newest if the camera's stamps are on another clock."""
        newest_ns, newest = self._readings[-1]
        if newest_ns - stamp_ns > _OLDEST_S * NS_PER_S:
            return newest
        return min(reversed(self._readings), key=lambda each: abs(each[0] - stamp_ns))[1]
