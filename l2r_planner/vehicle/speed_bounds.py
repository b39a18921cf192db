"""How fast the car can be going, by what it has been told."""

import math
from collections import deque
from typing import NamedTuple

from l2r_planner.sim.car import DRAG_PER_M, GRIP_MPS2
from l2r_planner.vehicle.history import History
from l2r_planner.vehicle.options import VehicleOptions

MOVING_MPS = 0.3
TOLERANCE = 1.4
"""Two sources of the speed agree if they are within this factor."""
LAG_S = 0.25
"""The longest that a healthy sensor takes to show what a command did."""
_START_S, _LEAST_ACCEL_MPS2, _LEAST_BRAKE_MPS2, _SLOPE_MPS2 = 0.5, 1.0, 2.0, 3.0
_LEAST_FALL_MPS, _LEAST_FALL, _MEASURABLE_MPS = 0.2, 0.04, 0.5
_GLOSSY = 0.75  # A picture under this share of the odometry may show reflections, not the ground.


class Levels(NamedTuple):
    """What each sensor says of the speed, in its own unit; None if it says nothing."""

    odometry: float | None
    picture: float | None


def decel_mps2(pedal: float, vehicle: VehicleOptions) -> float:
    """The most that a negative pedal slows the car by."""
    return min(-pedal * vehicle.brake_mps2, GRIP_MPS2)


class SpeedEnvelope:
    """For a vehicle that takes speeds: even a sluggish one is between `low_mps` and `high_mps`."""

    def __init__(self) -> None:
        self.low_mps = self.high_mps = 0.0
        self._asked = History()

    def advance(self, now_s: float, span_s: float, asked_mps: float) -> None:
        self._asked.add(now_s, asked_mps)
        recent = self._asked.since(now_s - _START_S)
        self.low_mps = min(*recent, self.low_mps + _LEAST_ACCEL_MPS2 * span_s)
        self.high_mps = max(*recent, self.high_mps - _LEAST_BRAKE_MPS2 * span_s)


class PedalModel:
    """For a vehicle that takes a pedal: `high_mps` is the most that its pedal can have given.

    The pedal's sum knows no drag, so it is brought down to the faster of the two sensors. Their
    scales are measured against that sum as the car starts, unless the camera's `height_m` is known,
    which makes the picture a second source of metres.
    """

    def __init__(self, vehicle: VehicleOptions, height_m: float | None) -> None:
        self._vehicle, self._height_m = vehicle, height_m
        self._gains, self._is_braking, self._span_s = History(), False, 0.0
        self.start()

    def start(self) -> None:
        """From a standstill."""
        self._open_loop_mps = self.high_mps = self.lagged_mps = 0.0
        """The last is without what the sensors may not show yet."""
        self._least_scales, self._has_braked = [math.inf, math.inf], False
        self._levels: deque[Levels] = deque(maxlen=8)
        self.odometry_scale = math.inf
        """The true speed is at most this many times the odometry's."""
        self._drag_per_s = self._travel_m = 0.0
        self._probed_mps: float | None = None

    def advance(self, now_s: float, span_s: float, pedal: float) -> None:
        vehicle, speed_mps, self._is_braking = self._vehicle, self.high_mps, pedal < 0
        self._span_s = span_s
        self._has_braked |= self._is_braking and speed_mps > 0
        # Brakes may be weaker than their setting, so only the motor's strength is counted on.
        most_mps2 = min(vehicle.accel_mps2, vehicle.brake_mps2) if pedal < 0 else vehicle.accel_mps2
        change_mps = pedal * most_mps2 * span_s
        drag_mps = (DRAG_PER_M * speed_mps + self._drag_per_s) * speed_mps * span_s
        self._open_loop_mps = max(self._open_loop_mps + change_mps, 0.0)
        self.high_mps = max(speed_mps + change_mps - drag_mps, 0.0)
        self._travel_m += speed_mps * span_s
        self._gains.add(now_s, max(change_mps - drag_mps, 0.0))
        self.lagged_mps = self.high_mps - self._gains.total_since(now_s - LAG_S)

    @property
    def odometry_excess(self) -> float:
        """How many times the pedal's own sum the odometry has shown as the car started."""
        return 0.0 if self._has_braked else 1 / self._least_scales[0]

    def correct(self, levels: Levels, picture_s: float, is_limited: bool) -> None:
        """The picture's level is of the time `picture_s`, or earlier.

        `is_limited` says that the pedal is being held back for the sake of `high_mps`.
        """
        self._measure_scales(levels, picture_s)
        scales = max(self._least_scales[0], 1.0), self._least_scales[1]
        if self._height_m and (levels.picture or 0) * self._height_m > _GLOSSY * (levels[0] or 0):
            scales = 1.0, self._height_m
        self.odometry_scale = scales[0]
        odometry, picture = (
            level * scale if level and level * scale > MOVING_MPS else math.inf
            for level, scale in zip(levels, scales, strict=True)
        )
        if math.isinf(odometry):
            return
        if odometry / TOLERANCE < picture < odometry * TOLERANCE:
            self._move_to(min(self.lagged_mps, max(odometry, picture)))
        else:
            self._probe(odometry, is_limited)
        if math.isfinite(picture) or not self._is_braking:  # As downhill.
            both_mps, most_mps = min(levels[0] or 0.0, picture), _SLOPE_MPS2 * self._span_s
            self.high_mps += max(min(both_mps - self.high_mps, most_mps), 0.0)

    def _measure_scales(self, levels: Levels, picture_s: float) -> None:
        """Of the last few levels the lowest is taken, so that noise cannot shrink a scale."""
        self._levels.append(levels)
        sums_mps = self._open_loop_mps, self._open_loop_mps - self._gains.total_since(picture_s)
        for index, sum_mps in enumerate(sums_mps):
            level = min(each[index] or 0.0 for each in self._levels)
            if level > 0 and sum_mps > _MEASURABLE_MPS:
                self._least_scales[index] = min(self._least_scales[index], sum_mps / level)

    def _probe(self, odometry_mps: float, is_limited: bool) -> None:
        """Odometry that falls as the pedal is held back is alive, and what it lacked was drag."""
        if not is_limited:
            self._probed_mps = None
            return
        self._probed_mps = max(self._probed_mps or 0.0, odometry_mps)
        fall_mps = max(_LEAST_FALL_MPS * self.odometry_scale, _LEAST_FALL * odometry_mps)
        if odometry_mps < self._probed_mps - fall_mps and odometry_mps < self.lagged_mps:
            self._drag_per_s += (self.lagged_mps - odometry_mps) / max(self._travel_m, 1.0) / 2
            self._move_to(odometry_mps)

    def _move_to(self, lagged_mps: float) -> None:
        self.high_mps += lagged_mps - self.lagged_mps
        self.lagged_mps, self._travel_m, self._probed_mps = lagged_mps, 0.0, None
