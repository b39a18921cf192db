"""A model car, as the full-size one that moves alike.

Lengths grow by the scale and times by its square root, which leaves accelerations and angles as
they are. Everything between the ROS topics and the logs works at full size.
"""

import math
from typing import NamedTuple

from l2r_planner.core.plan import Score
from l2r_planner.core.types import STEP_S, Odometry


class Scale(NamedTuple):
    length: float = 1.0

    @property
    def time(self) -> float:
        """Also the factor of speeds."""
        return math.sqrt(self.length)

    @property
    def step_s(self) -> float:
        """The control period on the model."""
        return STEP_S / self.time

    def enlarged(self, odometry: Odometry) -> Odometry:
        return Odometry(odometry.speed_mps * self.time, odometry.yaw_rate_rps / self.time)

    def shrunk(self, odometry: Odometry) -> Odometry:
        return Odometry(odometry.speed_mps / self.time, odometry.yaw_rate_rps * self.time)

    def shrunk_score(self, score: Score) -> Score:
        error_m = score.displacement_error_m
        return score.model_copy(
            update={
                "speed_kph": score.speed_kph / self.time,
                "lap_times_s": [lap_s / self.time for lap_s in score.lap_times_s],
                "distance_m": score.distance_m / self.length,
                "time_s": score.time_s / self.time,
                "displacement_error_m": error_m and error_m / self.length,
            }
        )
