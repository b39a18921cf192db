"""The simulated cars: a dynamic single-track model. Forces are per kilogram of car."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from l2r_planner.core.scale import Scale
from l2r_planner.core.types import Action, Floats

WHEELBASE_M = 2.9
LENGTH_M, WIDTH_M = 3.0, 1.68
YAW_INERTIA_M2 = 1.7
GRIP_MPS2 = 9.81
REAR_GRIP_RATIO = 1.08
FRONT_STIFFNESS, REAR_STIFFNESS = 70.0, 95.0  # m/s^2 per rad of slip.
MAX_STEER_RAD = 0.3
STEER_LAG_S = 0.1
MAX_STEER_RATE_RPS = 1.0
MAX_ACCEL_MPS2, MAX_BRAKE_MPS2 = 6.0, 16.0
POWER_W_PER_KG = 225.0
DRAG_PER_M = 0.0006

_SUBSTEP_S = 0.01
_CREEP_MPS = 2.0  # Slip angles are undefined at rest; below this the tyres act as dampers.
_BOX = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) / 2


class Build(NamedTuple):
    """What differs between the cars, at full size. The defaults are the reference car's."""

    scale: Scale = Scale()
    wheelbase_m: float = WHEELBASE_M
    length_m: float = LENGTH_M
    width_m: float = WIDTH_M
    inertia_m2: float = YAW_INERTIA_M2
    front_stiffness: float = FRONT_STIFFNESS
    rear_stiffness: float = REAR_STIFFNESS
    lock_rad: float = MAX_STEER_RAD


FULL_SIZE = Build()
F1TENTH = Build(Scale(10), 3.3, 5.8, 3.1, 1.26, 24.3, 28.1, 0.34)
"""Size, inertia and tyres are those of the F1TENTH gym's car; the lock is its joystick's."""


@dataclass
class Car:
    """Position and yaw in the circuit's frame; velocities in the car's own."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0
    forward_mps: float = 0.0
    left_mps: float = 0.0
    yaw_rate_rps: float = 0.0
    steer_rad: float = 0.0
    tyre_accel_mps2: float = 0.0
    """The size of the acceleration that the tyres last gave."""
    grip_mps2: float = GRIP_MPS2
    in_reverse: bool = False
    build: Build = FULL_SIZE

    @property
    def speed_mps(self) -> float:
        return math.hypot(self.forward_mps, self.left_mps)

    def corners(self) -> Floats:
        """The four corners (4, 2) of the car's box."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        box = _BOX * [self.build.length_m, self.build.width_m]
        return box @ np.array([[cos, sin], [-sin, cos]]) + [self.x_m, self.y_m]

    def advance(self, action: Action, duration_s: float) -> None:
        """Hold `action` for `duration_s`."""
        count = math.ceil(duration_s / _SUBSTEP_S - 1e-9)
        for _ in range(count):
            self._substep(action, duration_s / count)

    def _substep(self, action: Action, dt: float) -> None:
        build, axle_m = self.build, self.build.wheelbase_m / 2
        turn = (action.steer * build.lock_rad - self.steer_rad) * -math.expm1(-dt / STEER_LAG_S)
        self.steer_rad += max(-MAX_STEER_RATE_RPS * dt, min(MAX_STEER_RATE_RPS * dt, turn))
        forward, left, yaw_rate = self.forward_mps, self.left_mps, self.yaw_rate_rps

        if action.accel >= 0:
            push = min(action.accel * MAX_ACCEL_MPS2, POWER_W_PER_KG / max(abs(forward), 1.0))
            push = -push if self.in_reverse else push
        else:  # Brakes oppose the motion and never reverse it.
            brake = min(-action.accel * MAX_BRAKE_MPS2, self.grip_mps2, abs(forward) / dt)
            push = -math.copysign(brake, forward)

        cos, sin = math.cos(self.steer_rad), math.sin(self.steer_rad)
        front_left = left + axle_m * yaw_rate
        front = _side_force(
            forward * cos + front_left * sin,
            front_left * cos - forward * sin,
            build.front_stiffness,
            self.grip_mps2,
            push,
        )
        rear = _side_force(
            forward,
            left - axle_m * yaw_rate,
            build.rear_stiffness,
            self.grip_mps2 * REAR_GRIP_RATIO,
            push,
        )
        front_across = front * cos + push / 2 * sin
        along, across = push / 2 * (1 + cos) - front * sin, front_across + rear
        self.tyre_accel_mps2 = math.hypot(along, across)

        drag = DRAG_PER_M * self.speed_mps
        self.yaw_rate_rps += axle_m * (front_across - rear) / build.inertia_m2 * dt
        forward += (along - drag * forward) * dt
        left += (across - drag * left) * dt
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        self.x_m += (forward * cos - left * sin) * dt
        self.y_m += (forward * sin + left * cos) * dt
        # Turning the velocity exactly, rather than by Euler terms, adds no energy in a spin.
        swing = self.yaw_rate_rps * dt
        self.yaw_rad += swing
        self.forward_mps = forward * math.cos(swing) + left * math.sin(swing)
        self.left_mps = left * math.cos(swing) - forward * math.sin(swing)


def _side_force(
    rolling_mps: float, sliding_mps: float, stiffness: float, grip: float, push: float
) -> float:
    """One axle's lateral force. It bears half the weight and half of `push`, which comes first."""
    spare = math.sqrt(max(grip * grip - push * push, 1e-12)) / 2
    slip_rad = math.atan2(sliding_mps, max(abs(rolling_mps), _CREEP_MPS))
    return -spare * math.tanh(stiffness * slip_rad / spare)
