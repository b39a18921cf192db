"""Braking a car whose brake is also its reverse, down to a standstill and no further."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from l2r_planner.vehicle.history import History
from l2r_planner.vehicle.options import VehicleOptions
from l2r_planner.vehicle.speed_bounds import LAG_S, Levels, decel_mps2

_STANDING_MPS, _TAPER_S = 0.02, 0.1
_NOISES, _SPARES_S = (0.02, 0.2), (0.03, 0.1)  # Of the odometry, and of the picture.
_NOISE_MPS, _NEW_LOW, _LONGEST_LAG_S = 0.12, 0.97, 1.0
_STRENGTHS, _MARGIN = (0.2, 3.0), 1.05
_REST_MPS, _REST_S, _PROGRESS, _SHOWN = 0.5, 0.15, 0.85, 0.15


@dataclass
class _Sensor:
    """Its readings count only as shares of the first, so its scale does not matter."""

    first: float
    noise: float
    spare_s: float
    lowest: float = 1.0
    falls: int = 0
    fell_s: float = -math.inf
    lag_s: float = math.inf
    start: tuple[float, float] = (1.0, 0.0)
    """Its share at its first fall, and the braking that it had seen by then."""
    rest: float = 1.0
    """What it showed when the count had last run out."""
    shares: History = field(default_factory=History)


class Brake:
    """Counts the speed down from the pedal alone, so that no sensor is needed to stop.

    The count assumes the strongest brakes. A sensor corrects it only while its reading falls step
    by step, which that of a stuck or dead one does not.
    """

    def __init__(self, vehicle: VehicleOptions) -> None:
        self._vehicle, self._losses = vehicle, History()
        self.arm(0.0, 0.0, Levels(None, None))

    def arm(self, now_s: float, speed_mps: float, levels: Levels) -> None:
        """Begin a new count."""
        self._began_s, self._first_mps, self.left_mps = now_s, speed_mps, speed_mps
        self._strength, self._total_mps = 1.0, 0.0
        self._losses.clear()
        floor = _NOISE_MPS / max(speed_mps, _NOISE_MPS)
        self._sensors = [
            _Sensor(level, max(noise, floor), spare_s) if level and level > 0 else None
            for level, noise, spare_s in zip(levels, _NOISES, _SPARES_S, strict=True)
        ]

    def advance(self, now_s: float, span_s: float, pedal: float, levels: Levels) -> None:
        """`pedal` is what the vehicle was given for the last `span_s`."""
        lost_mps = decel_mps2(min(pedal, 0.0), self._vehicle) * span_s
        self._losses.add(now_s, lost_mps)
        self._total_mps += lost_mps
        self.left_mps -= self._strength * lost_mps
        heard = [
            self._heard(now_s, sensor, level)
            for sensor, level in zip(self._sensors, levels, strict=True)
            if sensor and level is not None
        ]
        if falling := [each for each in heard if self._is_falling(now_s, each)]:
            self._follow(min(falling, key=lambda each: each.lag_s))
        if self.left_mps < _STANDING_MPS:
            for sensor in heard:
                self._finish(now_s, sensor)
            self._fall_back(now_s)

    def limited(self, pedal: float) -> float:
        """As much of a negative pedal as cannot reverse the car."""
        if self.left_mps < _STANDING_MPS:
            return 0.0
        most_mps2 = self.left_mps / _TAPER_S / self._strength
        return pedal * min(most_mps2 / decel_mps2(pedal, self._vehicle), 1.0)

    def _heard(self, now_s: float, sensor: _Sensor, level: float) -> _Sensor:
        if not sensor.falls:  # One that lags may still be rising.
            sensor.first = max(sensor.first, level)
        sensor.shares.add(now_s, share := max(level / sensor.first, 0.0))
        if share < min(_NEW_LOW * sensor.lowest, 1 - sensor.noise):
            if not sensor.falls:
                # The fall itself took a part of the time since the brake went on.
                part = min(self._first_mps * (1 - share) / max(self._total_mps, _STANDING_MPS), 1)
                sensor.lag_s = (now_s - self._began_s) * (1 - part) + sensor.spare_s
                sensor.start = share, self._seen_mps(now_s, sensor)
            sensor.lowest, sensor.fell_s, sensor.falls = share, now_s, sensor.falls + 1
        return sensor

    def _is_falling(self, now_s: float, sensor: _Sensor) -> bool:
        return sensor.falls > 1 and sensor.fell_s == now_s and sensor.lag_s < _LONGEST_LAG_S

    def _seen_mps(self, now_s: float, sensor: _Sensor) -> float:
        return self._total_mps - self._losses.total_since(now_s - sensor.lag_s)

    def _follow(self, sensor: _Sensor) -> None:
        (share, before_mps), seen_mps = sensor.start, self._seen_mps(sensor.fell_s, sensor)
        if seen_mps - before_mps > _STANDING_MPS:
            strength = self._first_mps * (share - sensor.lowest) / (seen_mps - before_mps)
            self._strength = max(min(_MARGIN * strength, _STRENGTHS[1]), _STRENGTHS[0])
        unseen_mps = self._total_mps - seen_mps
        self.left_mps = self._first_mps * sensor.lowest - self._strength * unseen_mps

    def _finish(self, now_s: float, sensor: _Sensor) -> None:
        """What a sensor shows after the count is braked away in small steps, while they help."""
        if sensor.lag_s > _LONGEST_LAG_S or self._losses.total_since(
            now_s - sensor.lag_s - _REST_S
        ):
            return
        share = fmean(sensor.shares.since(now_s - _REST_S))
        if share < _PROGRESS * sensor.rest:
            self.left_mps, sensor.rest = min(self._first_mps * share, _REST_MPS), share

    def _fall_back(self, now_s: float) -> None:
        """To the plain count, if the sensor that cut it short has not shown the car standing."""
        sensors = filter(None, self._sensors)
        is_shown = any(each.falls > 1 and each.lowest < _SHOWN for each in sensors)
        if not is_shown and not self._losses.total_since(now_s - LAG_S):
            self.left_mps = max(self.left_mps, self._first_mps - self._total_mps)
            self._strength = min(self._strength, 1.0)
