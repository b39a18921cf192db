"""The message types that are read from bags and written to them, with no ROS install."""

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from l2r_planner.core.errors import MessageError
from l2r_planner.logs.containers.records import Message

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, JOY = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/Joy"
ODOMETRY, BOOL = "nav_msgs/msg/Odometry", "std_msgs/msg/Bool"
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
ACKERMANN = "ackermann_msgs/msg/AckermannDrive"
ACKERMANN_STAMPED = f"{ACKERMANN}Stamped"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
VEHICLE_TYPES = (
    *(IMAGE, COMPRESSED_IMAGE, CAMERA_INFO, ODOMETRY, BOOL),
    *(JOY, TWIST, TWIST_STAMPED, ACKERMANN, ACKERMANN_STAMPED),
)
_DRIVE_FIELDS = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")


@cache
def typestore(encoding: str = "cdr") -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    drive = "\n".join(f"float32 {name}" for name in _DRIVE_FIELDS)
    stamped = "std_msgs/Header header\nAckermannDrive drive"
    store.register(
        get_types_from_msg(drive, ACKERMANN) | get_types_from_msg(stamped, ACKERMANN_STAMPED)
    )
    return store


def decode(message: Message) -> Any:
    _, kind, encoding = message.channel
    store = typestore(encoding)
    try:
        return (store.deserialize_ros1 if encoding == "ros1" else store.deserialize_cdr)(
            message.data, kind
        )
    except (SerdeError, AssertionError, struct.error, ValueError, IndexError) as error:
        raise MessageError(f"{len(message.data)} bytes are not a {kind}") from error
