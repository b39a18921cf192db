"""A decision as RViz markers."""

import math

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from l2r_planner.core.types import Decision
from l2r_planner.ros.messages import header_at

_ARROW_M, _FULL_LOCK_RAD = 4.0, 0.5


def decision_markers(decision: Decision, stamp_ns: int) -> MarkerArray:
    """An arrow for the steering, red under braking, and a caption with the reason."""
    steer, accel = decision.action
    angle, header = steer * _FULL_LOCK_RAD, header_at(stamp_ns)
    arrow = Marker(header=header, ns="steering", type=Marker.ARROW)
    arrow.points = [Point(), Point(x=_ARROW_M * math.cos(angle), y=_ARROW_M * math.sin(angle))]
    arrow.scale = Vector3(x=0.2, y=0.5, z=0.5)
    arrow.color = ColorRGBA(r=float(accel < -0.1), g=float(accel >= -0.1), a=1.0)
    caption = Marker(header=header, ns="reason", type=Marker.TEXT_VIEW_FACING, text=decision.reason)
    caption.pose.position.z, caption.scale.z = 2.0, 0.5
    caption.color = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    return MarkerArray(markers=[arrow, caption])
