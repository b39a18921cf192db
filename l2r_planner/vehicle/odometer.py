"""The odometry that goes with a frame, where the two have rates of their own."""

from collections import deque

from l2r_planner.core.types import MAX_GAP_S, NS_PER_S, Odometry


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
        """The nearest reading, or the newest if they are on another clock."""
        at_ns, odometry = min(reversed(self._readings), key=lambda each: abs(each[0] - stamp_ns))
        return odometry if abs(at_ns - stamp_ns) < MAX_GAP_S * NS_PER_S else self._readings[-1][1]
