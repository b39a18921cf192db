"""How the car answers its controls: a single-track model, fitted to the stored episodes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from l2r_planner.core.episode import Episode
from l2r_planner.core.types import STEP_S, Floats

_SUBSTEPS = 4
_SLOW_MPS = 4.0  # Slip angles are taken at no less than this, which keeps the steps stable.
_WINDOW, _SETTLING = 20, 6
_MAX_WINDOWS = 400
_MOST_USED = 0.98


class Motion(NamedTuple):
    """Numbers, or arrays of them for many cars at once."""

    forward_mps: Any
    left_mps: Any
    yaw_rate_rps: Any
    steer_rad: Any


class CarModel(NamedTuple):
    """The defaults are a guess at any road car, and only the start of the fit."""

    wheelbase_m: float
    lock_rad: float = 0.4
    steer_lag_s: float = 0.15
    steer_rate_rps: float = 1.5
    front_stiffness: float = 60.0
    rear_stiffness: float = 70.0
    inertia_m2: float = 2.0
    grip_mps2: float = 8.0
    rear_grip: float = 1.15
    """As a share of the front's."""
    motor_mps2: float = 4.0
    power_w_per_kg: float = 150.0
    brake_mps2: float = 10.0
    drag_per_m: float = 0.001

    @property
    def usable_grip_mps2(self) -> float:
        """That of the axle which lets go first."""
        return self.grip_mps2 * min(self.rear_grip, 1.0)

    def push_mps2(self, accel: Any, speed_mps: Any, grip: Any = 1.0) -> Any:
        """What the pedal gives. `grip` is the share that the road offers today."""
        most = np.minimum(self.power_w_per_kg / np.maximum(speed_mps, 1), grip * self.grip_mps2)
        asked = accel * np.where(accel > 0, self.motor_mps2, self.brake_mps2)
        return np.maximum(np.minimum(asked, most), -grip * self.grip_mps2)

    def pedal(self, push_mps2: float) -> float:
        return max(
            -1.0, min(1.0, push_mps2 / (self.motor_mps2 if push_mps2 > 0 else self.brake_mps2))
        )

    def steady_wheel_rad(
        self, bend: float, speed_mps: float, push_mps2: float, grip: float
    ) -> float:
        """The steering angle that holds a curvature, or the most that is of use."""
        wheel_rad = bend * self.wheelbase_m
        for stiffness, share in ((self.front_stiffness, 1), (-self.rear_stiffness, self.rear_grip)):
            most = math.sqrt(max((grip * share * self.grip_mps2) ** 2 - push_mps2**2, 1.0))
            used = max(-_MOST_USED / share, min(_MOST_USED / share, bend * speed_mps**2 / most))
            wheel_rad += math.atanh(max(-0.99, min(0.99, used))) * most / 2 / stiffness
        return wheel_rad

    def advance(
        self, motion: Motion, steer: Any, accel: Any, grip: Any = 1.0, span_s: Any = STEP_S
    ) -> Motion:
        """After `span_s`, which is about one control period at most."""
        (forward, left, yaw_rate, wheel), dt = motion, span_s / _SUBSTEPS
        axle_m, push = self.wheelbase_m / 2, self.push_mps2(accel, forward, grip)
        front_max = np.sqrt(np.maximum((grip * self.grip_mps2) ** 2 - push**2, 0.1)) / 2
        rear_max = np.sqrt(np.maximum((grip * self.grip_mps2 * self.rear_grip) ** 2 - push**2, 0.1))
        rear_max = rear_max / 2
        front_gain, rear_gain = self.front_stiffness / front_max, self.rear_stiffness / rear_max
        rolling = np.maximum(forward + push * (span_s / 2), _SLOW_MPS)
        target, follow = steer * self.lock_rad, -np.expm1(-dt / self.steer_lag_s)
        most = self.steer_rate_rps * dt
        gain = push - self.drag_per_m * forward**2
        for _ in range(_SUBSTEPS):
            wheel = wheel + np.maximum(np.minimum((target - wheel) * follow, most), -most)
            swing = axle_m * yaw_rate
            front = front_max * np.tanh(front_gain * (wheel * forward - left - swing) / rolling)
            rear = rear_max * np.tanh(rear_gain * (swing - left) / rolling)
            forward = forward + (gain - front * wheel + left * yaw_rate) * dt
            front = front + push / 2 * wheel
            yaw_rate = yaw_rate + (front - rear) * (axle_m / self.inertia_m2 * dt)
            left = left + (front + rear - forward * yaw_rate) * dt
        return Motion(np.maximum(forward, 0), left, yaw_rate, wheel)

    def replay(self, windows: Floats) -> tuple[Floats, Floats]:
        """For stretches of `_table`: the sideways speed at each step, and the odometry foreseen."""
        odometry, actions = windows[..., :2], windows[..., 2:]
        left = np.zeros(odometry.shape[:2])
        foreseen, wheel = odometry.astype(float), actions[:, 0, 0] * self.lock_rad
        for step in range(odometry.shape[1] - 1):
            now = Motion(odometry[:, step, 0], left[:, step], odometry[:, step, 1], wheel)
            steer, accel, span_s = actions[:, step].T
            forward, left[:, step + 1], yaw_rate, wheel = self.advance(now, steer, accel, 1, span_s)
            foreseen[:, step + 1, 0], foreseen[:, step + 1, 1] = forward, yaw_rate
        return left, foreseen

    def sideways_mps(self, episode: Episode) -> Floats:
        """Odometry does not tell how the car slid, so the model works that out."""
        starts = np.arange(0, len(episode), _WINDOW)[:, None]
        steps = np.clip(starts + np.arange(-_WINDOW, _WINDOW), 0, len(episode) - 1)
        left, _ = self.replay(_table(episode)[steps])
        return left[:, _WINDOW:].ravel()[: len(episode)]


def _table(episode: Episode) -> Floats:
    """Each step's speed, yaw rate, steering, pedal and span."""
    return np.column_stack([episode.odometry, episode.applied, episode.spans_s]).astype(float)


def fit_car(episodes: Sequence[Episode], start: CarModel) -> CarModel:
    """The model that best foresees each step's odometry. What the drives leave open stays put."""
    from scipy.optimize import least_squares  # Slow to import, and the car never fits.

    windows = [
        steps[at : at + _WINDOW]
        for steps in map(_table, episodes)
        for at in range(0, len(steps) - _WINDOW + 1, _WINDOW - _SETTLING)
        if steps[at : at + _WINDOW, 0].min() > _SLOW_MPS
    ]
    if not windows:
        return start
    table, guess = np.array(windows[:: len(windows) // _MAX_WINDOWS + 1]), np.log(start[1:])

    def model(logs: Floats) -> CarModel:
        return CarModel(start.wheelbase_m, *np.exp(logs).tolist())

    def misses(logs: Floats) -> Floats:
        errors = (model(logs).replay(table)[1] - table[..., :2])[:, _SETTLING:]
        return np.concatenate([(errors / [0.05, 0.005]).ravel(), logs - guess])

    bounds = (guess - 2, guess + 2)
    return model(least_squares(misses, guess, bounds=bounds, loss="soft_l1", ftol=1e-4).x)
