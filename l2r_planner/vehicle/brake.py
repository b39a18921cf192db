"""Braking a car whose brake is also its reverse, down to a standstill and no further."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from l2r_planner.vehicle.history import History
from l2r_planner.vehicle.options import VehicleOptions
from l2r_planner.vehicle.speed_bounds import Levels, decel_mps2

_STANDING_MPS, _TAPER_S, _SPARE_S, _LEAST_STRENGTH, _MARGIN = 0.02, 0.1, 0.06, 0.2, 1.15
_REST_MPS, _REST_S, _PROGRESS = 0.5, 0.15, 0.85
_NOISES = (0.02, 0.2)  # Of the odometry and of the picture, as a share of the first speed.
_NOISE_MPS, _NEW_LOW = 0.15, 0.97


@dataclass
class _Sensor:
    first: float
    noise: float
    lowest: float = 1.0
    """As a share of `first`."""
    lag_s: float = math.inf
    fell_s: float = -math.inf
    rest: float = 1.0
    """What was left when the count had last run out."""
    shares: History = field(default_factory=History)


class Brake:
    """Counts the speed down from the pedal alone, so that no sensor is needed to stop.

    The count assumes the strongest brakes, and so ends early on weaker ones. A sensor adds to it
    only while its reading keeps falling, which a stuck one's does not.
    """

    def __init__(self, vehicle: VehicleOptions) -> None:
        self._vehicle, self._losses = vehicle, History()
        self.arm(0.0, 0.0, Levels(None, None))

    def arm(self, now_s: float, speed_mps: float, levels: Levels) -> None:
        """Call this whenever the car is not being braked."""
        self._began_s, self._first_mps, self.left_mps = now_s, speed_mps, speed_mps
        self._strength, self._total_mps = 1.0, 0.0
        self._losses.clear()
        floor = _NOISE_MPS / max(speed_mps, _NOISE_MPS)
        self._sensors = [
            _Sensor(level, max(noise, floor)) if level and level > 0 else None
            for level, noise in zip(levels, _NOISES, strict=True)
        ]

    def advance(self, now_s: float, span_s: float, pedal: float, levels: Levels) -> None:
        """`pedal` is what the vehicle was given for the last `span_s`."""
        lost_mps = decel_mps2(min(pedal, 0.0), self._vehicle) * span_s
        self._losses.add(now_s, lost_mps)
        self._total_mps += lost_mps
        self.left_mps -= self._strength * lost_mps
        for sensor, level in zip(self._sensors, levels, strict=True):
            if sensor and level is not None:
                sensor.shares.add(now_s, level / sensor.first)
                self._heed(now_s, sensor, level / sensor.first)
                self._finish(now_s, sensor)

    def limited(self, pedal: float) -> float:
        """As much of a negative pedal as cannot reverse the car."""
        if self.left_mps < _STANDING_MPS:
            return 0.0
        most_mps2 = self.left_mps / _TAPER_S / self._strength
        is_spare = decel_mps2(pedal, self._vehicle) <= most_mps2
        return pedal if is_spare else pedal * most_mps2 / decel_mps2(pedal, self._vehicle)

    def _heed(self, now_s: float, sensor: _Sensor, share: float) -> None:
        has_fallen = share < min(_NEW_LOW * sensor.lowest, 1 - sensor.noise)
        if has_fallen:
            sensor.lag_s = min(sensor.lag_s, now_s - self._began_s + _SPARE_S)
            sensor.lowest, sensor.fell_s = max(share, 0.0), now_s
        if now_s - sensor.fell_s > 2 * min(sensor.lag_s, 1.0):
            return
        unseen_mps = self._losses.total_since(sensor.fell_s - sensor.lag_s)
        if has_fallen and (seen_mps := self._total_mps - unseen_mps) > 0 < sensor.lowest:
            strength = _MARGIN * self._first_mps * (1 - sensor.lowest) / seen_mps
            self._strength = max(min(self._strength, strength), _LEAST_STRENGTH)
        told_mps = self._first_mps * sensor.lowest - self._strength * unseen_mps
        self.left_mps = max(self.left_mps, told_mps)

    def _finish(self, now_s: float, sensor: _Sensor) -> None:
        """What a sensor shows after the count is braked away in small steps, while they help."""
        if sensor.lag_s > 1.0 or self._losses.total_since(now_s - sensor.lag_s - _REST_S):
            return
        share = fmean(sensor.shares.since(now_s - _REST_S))
        if self.left_mps < _STANDING_MPS and share < _PROGRESS * sensor.rest:
            self.left_mps, sensor.rest = min(self._first_mps * share, _REST_MPS), share
