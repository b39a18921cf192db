"""A decision as RViz markers, in the car's frame and at its own size."""

import math

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from l2r_planner.core.config import Config
from l2r_planner.core.types import Decision, Points
from l2r_planner.ros.messages import header_at

_ARC = np.linspace(0, 5, 16)  # In wheelbases, as are all sizes here.
_SHOWN = 5
_WHITE, _BLUE = (1.0, 1.0, 1.0), (0.4, 0.7, 1.0)


def decision_markers(decision: Decision, config: Config, stamp_ns: int) -> MarkerArray:
    """The steering, the path, how each neighbour steered, and the reason."""
    unit, lock_rad = config.controls.wheelbase_m, config.controls.lock_rad
    steer, accel = decision.action
    pedal = (float(accel < -0.1), float(accel >= -0.1), 0.0)
    markers = [Marker(header=header_at(stamp_ns), action=Marker.DELETEALL)]

    def add(name: str, kind: int, colour: tuple[float, ...], size: float) -> Marker:
        marker = Marker(header=header_at(stamp_ns), ns=name, id=len(markers), type=kind)
        marker.color = ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0)
        marker.scale = Vector3(x=size * unit, y=2.5 * size * unit, z=2.5 * size * unit)
        markers.append(marker)
        return marker

    def caption(
        name: str, text: str, place: complex, height: float, colour: tuple[float, ...]
    ) -> None:
        marker = add(name, Marker.TEXT_VIEW_FACING, colour, 0.07)
        marker.text, marker.scale.x, marker.scale.y = text, 0.0, 0.0
        marker.pose.position = Point(x=float(place.real), y=float(place.imag), z=height * unit)

    tip = 1.4 * unit * np.exp(1j * steer * lock_rad)
    add("steering", Marker.ARROW, pedal, 0.07).points = _points(np.array([0, tip]))
    path = np.array([complex(*point) for point in decision.path]) / config.controls.scale
    line = path if len(path) else unit * _arc(steer * lock_rad)
    add("path", Marker.LINE_STRIP, pedal, 0.08).points = _points(line)
    for rank, point in enumerate(decision.support[:_SHOWN]):
        arc = unit * _arc(point.steer * lock_rad)
        add("neighbours", Marker.LINE_STRIP, _BLUE, 0.03).points = _points(arc)
        text = f"episode {point.episode}, step {point.step}: {point.value:.0f}"
        caption("neighbours", text, arc[-1], 0.25 * (_SHOWN - rank), _BLUE)
    caption("reason", decision.reason, 0j, 0.7, _WHITE)
    return MarkerArray(markers=markers)


def _arc(wheel_rad: float) -> Points:
    turns = _ARC * math.tan(wheel_rad)
    return np.asarray(_ARC * np.sinc(turns / (2 * np.pi)) * np.exp(0.5j * turns))


def _points(line: Points) -> list[Point]:
    return [Point(x=float(each.real), y=float(each.imag)) for each in line]
