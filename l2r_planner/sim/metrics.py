"""Learn-to-Race's measures of driving style."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from l2r_planner.core.types import STEP_S

_MOVING_MPS = 1.0  # A path has no curvature at rest.


class Sample(NamedTuple):
    left_m: float
    corners_out: int
    speed_mps: float
    yaw_rate_rps: float
    accel_mps2: float
    road_curvature: float


class Style(TypedDict):
    displacement_error_m: float
    trajectory_admissibility: float
    trajectory_efficiency: float | None
    movement_smoothness: float | None


def driving_style(samples: Sequence[Sample]) -> Style:
    """A measure is None where it would be infinite, as for a car that never turned."""
    table = np.array(samples, float).reshape(-1, len(Sample._fields))
    left_m, corners_out, speed, yaw_rate, accel, road = table.T
    count, moving = max(len(table), 1), speed > _MOVING_MPS
    path_bending = np.square(yaw_rate[moving] / speed[moving]).sum()
    road_bending = np.square(road[moving]).sum()
    jerk = np.square(np.diff(accel) / STEP_S).sum() * STEP_S
    return Style(
        displacement_error_m=float(np.abs(left_m).sum() / count),
        trajectory_admissibility=1 - math.sqrt(np.count_nonzero(corners_out) / count),
        trajectory_efficiency=math.sqrt(road_bending / path_bending) if path_bending else None,
        movement_smoothness=math.log(jerk * count * STEP_S / accel.max() ** 2) if jerk else None,
    )
