"""Arrival's packets, and the one place where its axes and signs meet ours."""

import math
import struct

import numpy as np

from l2r_planner.core.types import Floats, Mask, Odometry, Pixels
from l2r_planner.sim.arrival.geodesy import Geo, from_map, to_map
from l2r_planner.sim.car import Car

ACTION = struct.Struct("=ffb")
"""Steering, acceleration in m/s^2, and gear. Steering is the wheels' angle in radians, left."""
POSE = struct.Struct("=fbb12f3d12f")
FRAME_HEADER = struct.Struct("5i2q")
NEUTRAL, DRIVE, REVERSE, PARK = range(4)
STEERING, FORWARD, LEFT, YAW_RATE, COMPASS, LONGITUDE, LATITUDE, HEIGHT = (
    0,
    3,
    4,
    11,
    12,
    15,
    16,
    17,
)
ROAD_RGB, CAR_RGB, OTHER_RGB = (204, 80, 109), (65, 16, 149), (13, 255, 13)
_FELT = slice(6, 9)
_RPM_PER_MPS, _GRAVITY_MPS2 = 30.6, 9.81


def compass_rad(yaw_rad: float) -> float:
    """From our yaw to a heading clockwise from north, or back."""
    return math.remainder(math.pi / 2 - yaw_rad, math.tau)


def car_from_pose(pose: Floats, reference: Geo) -> Car:
    values = pose.tolist()
    place = to_map(Geo(values[LATITUDE], values[LONGITUDE], values[HEIGHT]), reference)
    return Car(
        place.real,
        place.imag,
        compass_rad(values[COMPASS]),
        values[FORWARD],
        values[LEFT],
        -values[YAW_RATE],
        values[STEERING],
        math.hypot(*values[_FELT][:2]),
    )


def pack_pose(
    car: Car, odometry: Odometry, push_mps2: float, steering: float, gear: int, reference: Geo
) -> bytes:
    """Its accelerations are those that a passenger feels. Brakes and torques are left at 0."""
    (speed, turning), place = odometry, from_map(complex(car.x_m, car.y_m), reference)
    return POSE.pack(
        *(steering, gear, 1),
        *(speed, car.left_mps, 0),
        *(-push_mps2, -speed * turning, -_GRAVITY_MPS2),
        *(0, 0, -turning),
        *(compass_rad(car.yaw_rad), 0, 0),
        *(place.longitude_deg, place.latitude_deg, place.height_m),
        *[_RPM_PER_MPS * speed] * 4,
        *[0] * 8,
    )


def pack_frame(bgr: Pixels) -> bytes:
    return FRAME_HEADER.pack(0, *bgr.shape, 0, 0, 0) + bgr.tobytes()


def road_in(colours: Pixels, last_row: int) -> Mask:
    """From a mask camera's picture, by its green alone, which is the same in RGB and BGR.

    Down to `last_row`, what the car hides is taken to be like the ground just beyond it.
    """
    green, road = np.ascontiguousarray(colours[:last_row, :, 1]), np.zeros(colours.shape[:2], bool)
    road[:last_row], hidden = green == ROAD_RGB[1], green == CAR_RGB[1]
    for row in np.flatnonzero(hidden[1:].any(axis=1)) + 1:
        road[row] |= hidden[row] & road[row - 1]
    return road
