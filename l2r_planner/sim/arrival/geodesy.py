"""Between WGS84 and a map's metres east and north of its reference point."""

import math
from typing import NamedTuple

import numpy as np

from l2r_planner.core.types import Floats

_RADIUS_M, _ECCENTRICITY2 = 6_378_137.0, 6.69437999e-3


class Geo(NamedTuple):
    latitude_deg: float
    longitude_deg: float
    height_m: float


def to_map(place: Geo, reference: Geo) -> complex:
    """East + i north."""
    east, north = (_axes(reference) @ (_centred(place) - _centred(reference))).tolist()
    return complex(east, north)


def from_map(place: complex, reference: Geo) -> Geo:
    x, y, z = (_centred(reference) + np.array([place.real, place.imag]) @ _axes(reference)).tolist()
    out_m, latitude = math.hypot(x, y), math.radians(reference.latitude_deg)
    for _ in range(4):  # Each round gains two digits.
        latitude = math.atan2(z + _ECCENTRICITY2 * _normal_m(latitude) * math.sin(latitude), out_m)
    height_m = out_m / math.cos(latitude) - _normal_m(latitude)
    return Geo(math.degrees(latitude), math.degrees(math.atan2(y, x)), height_m)


def _normal_m(latitude: float) -> float:
    return _RADIUS_M / math.sqrt(1 - _ECCENTRICITY2 * math.sin(latitude) ** 2)


def _centred(place: Geo) -> Floats:
    """From the centre of the Earth."""
    latitude, longitude = map(math.radians, place[:2])
    out_m = (_normal_m(latitude) + place.height_m) * math.cos(latitude)
    up_m = (_normal_m(latitude) * (1 - _ECCENTRICITY2) + place.height_m) * math.sin(latitude)
    return np.array([out_m * math.cos(longitude), out_m * math.sin(longitude), up_m])


def _axes(place: Geo) -> Floats:
    """East and north."""
    latitude, longitude = map(math.radians, place[:2])
    sin, cos, lean = math.sin(longitude), math.cos(longitude), math.sin(latitude)
    return np.array([[-sin, cos, 0], [-lean * cos, -lean * sin, math.cos(latitude)]])
