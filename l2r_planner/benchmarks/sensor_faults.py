"""Ways in which a sensor goes wrong while its messages keep coming with fresh stamps.

Each is given every true reading with its time, and passes it on until `from_s`.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import cycle
from typing import Generic, TypeVar

import numpy as np

from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Odometry, Pixels

ReadingT = TypeVar("ReadingT")


@dataclass
class SensorFault(Generic[ReadingT]):
    """The sensor that never fails, unless a subclass says how."""

    from_s: float = field(default=math.inf, kw_only=True)

    def __call__(self, time_s: float, true: ReadingT) -> ReadingT | None:
        return true if time_s < self.from_s else self.wrong(true)

    def wrong(self, true: ReadingT) -> ReadingT | None:
        return true


@dataclass
class Silent(SensorFault[ReadingT]):
    def wrong(self, true: ReadingT) -> None:
        return None


@dataclass
class Late(SensorFault[ReadingT]):
    delay_s: float

    def __post_init__(self) -> None:
        self._kept: deque[tuple[float, ReadingT]] = deque()

    def __call__(self, time_s: float, true: ReadingT) -> ReadingT | None:
        self._kept.append((time_s, true))
        while time_s - self._kept[0][0] > self.delay_s:
            self._kept.popleft()
        return true if time_s < self.from_s else self._kept[0][1]


@dataclass
class Stuck(SensorFault[Odometry]):
    speed_mps: float
    noise_mps: float = 0.0

    def __post_init__(self) -> None:
        self._rng = stream("stuck")

    def wrong(self, true: Odometry) -> Odometry:
        return Odometry(self.speed_mps + self.noise_mps * self._rng.normal(), 0.0)


@dataclass
class Scaled(SensorFault[Odometry]):
    speed: float
    yaw: float = 1.0

    def wrong(self, true: Odometry) -> Odometry:
        return Odometry(true.speed_mps * self.speed, true.yaw_rate_rps * self.yaw)


@dataclass
class Rival(SensorFault[Odometry]):
    """A second publisher has every other message."""

    speed_mps: float

    def __post_init__(self) -> None:
        self._turns = cycle((True, False))

    def wrong(self, true: Odometry) -> Odometry:
        return Odometry(self.speed_mps, 0.0) if next(self._turns) else true


@dataclass
class Frozen(SensorFault[Pixels]):
    """The last `count` frames come round for ever, each time with new noise."""

    noise: int = 1
    count: int = 1

    def __post_init__(self) -> None:
        self._kept: deque[Pixels] = deque(maxlen=self.count)
        self._rng = stream("frozen")

    def __call__(self, time_s: float, true: Pixels) -> Pixels:
        if time_s < self.from_s or not self._kept:
            self._kept.append(true)
            return true
        self._kept.rotate(-1)
        return self._kept[-1] ^ self._rng.integers(self.noise + 1, size=true.shape, dtype=np.uint8)
