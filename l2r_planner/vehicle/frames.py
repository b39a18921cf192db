"""Which of a camera's frames to use, and whether they can be driven by."""

import math
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from l2r_planner.core.types import Mask, Pixels
from l2r_planner.vehicle.gate import Trouble

_DARK, _FLAT = 16, 6
_LEAST_ROAD = 0.005
_GLIMPSE_S = 0.06  # One bad frame is let pass at 10 Hz, and two at 30.


class Pacer:
    """Thins a fast camera to the memory's rate, as `import` does with a log."""

    def __init__(self, step_s: float) -> None:
        self._step_s, self._last_s, self._due_s = step_s, -math.inf, -math.inf

    def is_due(self, time_s: float) -> bool:
        period_s, self._last_s = time_s - self._last_s, time_s
        if period_s > 0 and time_s < self._due_s - period_s / 2:
            return False
        is_on_time = abs(time_s - self._due_s) < period_s < 0.95 * self._step_s
        self._due_s = (self._due_s if is_on_time else time_s) + self._step_s
        return True


class FrameCheck:
    """`has_noise` says that no two good frames are the same."""

    def __init__(self, has_noise: bool) -> None:
        self._has_noise, self._checksum, self._since_s = has_noise, -1, math.inf

    def trouble(self, time_s: float, data: Any, frame: Pixels, mask: Mask) -> Trouble | None:
        found = self._fault(data, frame, mask)
        self._since_s = min(self._since_s, time_s) if found else math.inf
        return found if time_s - self._since_s > _GLIMPSE_S else None

    def _fault(self, data: Any, frame: Pixels, mask: Mask) -> Trouble | None:
        before, self._checksum = self._checksum, zlib_ng.crc32(data)
        greens = np.sort(frame[:: len(frame) // 24 + 1, :: frame.shape[1] // 32 + 1, 1], axis=None)
        low, high = (int(greens[at]) for at in (len(greens) // 50, -1 - len(greens) // 50))
        if high < _DARK or high - low < _FLAT:
            return Trouble("black_frames", "the camera's picture is black or blank")
        if self._has_noise and self._checksum == before:
            return Trouble("frozen_frames", "the camera sends the same picture again")
        if np.count_nonzero(mask) < _LEAST_ROAD * mask.size:
            return Trouble("no_road", "the U-Net finds no road")
        return None
