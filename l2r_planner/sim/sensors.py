"""The errors of the reference car's sensors: its camera's pitch and its odometry."""

import math

import numpy as np

from l2r_planner.core.types import Odometry
from l2r_planner.sim.car import Car

PITCH_SD_RAD, PITCH_TIME_S = math.radians(0.3), 1.0
SPEED_SCALE_SD, SPEED_NOISE_MPS = 0.01, 0.03
YAW_BIAS_RPS, YAW_NOISE_RPS = 0.002, 0.002


class Sensors:
    """Those of one episode."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._speed_scale = 1 + SPEED_SCALE_SD * rng.normal()
        self._yaw_bias_rps = YAW_BIAS_RPS * rng.choice([-1, 1])
        self.pitch_rad = PITCH_SD_RAD * rng.normal()

    def drift(self, elapsed_s: float) -> None:
        memory, push = math.exp(-elapsed_s / PITCH_TIME_S), self._rng.normal()
        self.pitch_rad = memory * self.pitch_rad + PITCH_SD_RAD * math.sqrt(1 - memory**2) * push

    def odometry(self, car: Car) -> Odometry:
        speed, yaw = self._rng.normal(size=2).tolist()
        return Odometry(
            float(car.forward_mps * self._speed_scale + SPEED_NOISE_MPS * speed),
            float(car.yaw_rate_rps + self._yaw_bias_rps + YAW_NOISE_RPS * yaw),
        )
