"""Writes frames, odometry and commands to a bag as a car's own nodes would, with no ROS install."""

from typing import Any

import numpy as np

from l2r_planner.core.types import NS_PER_S, Action, Odometry, Pixels
from l2r_planner.logs import rostypes
from l2r_planner.logs.writer import BagWriter

CAMERA, ODOMETRY, COMMAND = "/camera/image_raw", "/odom", "/drive"


class Scribe:
    def __init__(self, bag: BagWriter) -> None:
        self._bag = bag
        bag.add_topic(CAMERA, rostypes.IMAGE)
        bag.add_topic(ODOMETRY, rostypes.ODOMETRY)
        bag.add_topic(COMMAND, rostypes.JOY)

    def add(self, stamp_ns: int, frame: Pixels, odometry: Odometry, action: Action) -> None:
        header = _new(
            "std_msgs/Header", _new("builtin_interfaces/Time", *divmod(stamp_ns, NS_PER_S)), ""
        )
        rows, columns = frame.shape[:2]
        image = (header, rows, columns, "rgb8", 0, 3 * columns, frame.ravel())
        linear = _new("geometry_msgs/Vector3", odometry.speed_mps, 0.0, 0.0)
        angular = _new("geometry_msgs/Vector3", 0.0, 0.0, odometry.yaw_rate_rps)
        nowhere = _new("geometry_msgs/Point", 0, 0, 0), _new("geometry_msgs/Quaternion", 0, 0, 0, 1)
        pose, twist = (
            _new("geometry_msgs/Pose", *nowhere),
            _new("geometry_msgs/Twist", linear, angular),
        )
        motion = (
            _new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
            _new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
        )
        for topic, kind, fields in (
            (CAMERA, rostypes.IMAGE, image),
            (ODOMETRY, rostypes.ODOMETRY, (header, "base_link", *motion)),
            (COMMAND, rostypes.JOY, (header, np.array(action, np.float32), np.zeros(0, np.int32))),
        ):
            store = rostypes.typestore()
            self._bag.write(
                topic, stamp_ns, bytes(store.serialize_cdr(store.types[kind](*fields), kind))
            )


def _new(kind: str, *fields: Any) -> Any:
    return rostypes.typestore().types[kind.replace("/", "/msg/")](*fields)
