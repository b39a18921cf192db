"""Whether a stream's messages are new, and young enough, by their stamps."""

from collections import deque

from l2r_planner.core.types import NS_PER_S

MAX_OFFSET_S = 1.2
"""usb_cam stamps its frames up to a second early, by an amount that is new at each start."""
_USUAL_AGE_S, _WINDOW = 0.05, 10


def camera_offset_s(least_age_s: float, max_age_s: float) -> float:
    """The part of a camera's steady age that is put down to its stamps.

    If the frames are truly that late, their motion gives it away once the car moves.
    """
    is_offset = 0 < max_age_s / 2 < abs(least_age_s) <= MAX_OFFSET_S
    return least_age_s - _USUAL_AGE_S if is_offset else 0.0


class Stamps:
    def __init__(self, max_age_s: float) -> None:
        self._max_age_s = max_age_s
        self.last_ns: dict[str, int] = {}
        self.offset_s = 0.0
        """Of the camera's stamps, and so of the commands'."""
        self._ages_s: deque[float] = deque(maxlen=_WINDOW)

    def is_new(self, stream: str, stamp_ns: int) -> bool:
        """A message that repeats its stamp keeps nothing alive."""
        before, self.last_ns[stream] = self.last_ns.get(stream), stamp_ns
        return before != stamp_ns

    def measure_camera(self, stamp_ns: int, clock_ns: int) -> None:
        """Only while the car stands, so that a delay which grows is never taken for an offset."""
        self._ages_s.append((clock_ns - stamp_ns) / NS_PER_S)
        self.offset_s = camera_offset_s(min(self._ages_s), self._max_age_s)

    def on_clock(self, frame_ns: int) -> int:
        return frame_ns + round(self.offset_s * NS_PER_S)

    def is_old(self, stamp_ns: int, clock_ns: int) -> bool:
        return 0 < self._max_age_s < abs(clock_ns - stamp_ns) / NS_PER_S
