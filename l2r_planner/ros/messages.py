"""Between our types and standard messages. Numbers pass through `float`, as rclpy sends a NumPy
float or an int in a float field as garbage."""

import json
import math
import struct
from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from nav_msgs.msg import Odometry as OdometryMsg
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Joy
from std_msgs.msg import Header

from l2r_planner.core.decisions import decision_of, decision_record
from l2r_planner.core.errors import MessageError
from l2r_planner.core.pictures import frame_from_compressed, frame_from_raw, raw_pixels
from l2r_planner.core.types import (
    NS_PER_S,
    Action,
    Decision,
    Floats,
    Mask,
    Odometry,
    Pixels,
)

CAR_FRAME, CAMERA_FRAME = "base_link", "camera_optical"
_GENERATION_FRAME = "generation_"


def header_at(stamp_ns: int, frame_id: str = CAR_FRAME) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, NS_PER_S)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def stamp_of(message: Any) -> int:
    """In nanoseconds."""
    return int(message.header.stamp.sec * NS_PER_S + message.header.stamp.nanosec)


def raw_stamp(data: bytes) -> int:
    """Of a message with a header, without decoding it; 0 of one that is cut short."""
    seconds, nanoseconds = struct.unpack_from("<4xiI", data) if len(data) >= 12 else (0, 0)
    return int(seconds * NS_PER_S + nanoseconds)


def _to_image(pixels: NDArray[Any], encoding: str, header: Header) -> Image:
    height, width = pixels.shape[:2]
    image = Image(header=header, height=height, width=width, encoding=encoding)
    image.step, image.data = pixels[0].nbytes, array("B", pixels.tobytes())
    return image


def frame_to_msg(frame: Pixels, header: Header) -> Image:
    return _to_image(frame, "rgb8", header)


def frame_from_msg(image: Image | CompressedImage) -> Pixels:
    if isinstance(image, CompressedImage):
        return frame_from_compressed(image.data, image.format)
    return frame_from_raw(image)


def mask_to_msg(mask: Mask, header: Header) -> Image:
    return _to_image(mask * np.uint8(255), "mono8", header)


def mask_from_msg(image: Image) -> Mask:
    return raw_pixels(image, "mono8")[..., 0] > 0


def latent_to_msg(latent: Floats, generation: int, stamp_ns: int) -> Image:
    """A latent means something only to the encoder that made it, so that is its frame."""
    header = header_at(stamp_ns, f"{_GENERATION_FRAME}{generation}")
    return _to_image(latent.astype("<f4")[None], "32FC1", header)


def latent_from_msg(image: Image) -> tuple[Floats, int | None]:
    """The latent, and its generation if it names one."""
    number = image.header.frame_id.removeprefix(_GENERATION_FRAME)
    latent = raw_pixels(image, "32fc1").astype(np.float32).ravel()
    return latent, int(number) if number.isdecimal() else None


def odometry_to_msg(odometry: Odometry, stamp_ns: int) -> OdometryMsg:
    """The twist alone: the agent is never told where it is."""
    message = OdometryMsg(header=header_at(stamp_ns, "odom"), child_frame_id=CAR_FRAME)
    message.twist.twist.linear.x = float(odometry.speed_mps)
    message.twist.twist.angular.z = float(odometry.yaw_rate_rps)
    return message


def odometry_from_msg(message: OdometryMsg) -> Odometry:
    return Odometry(message.twist.twist.linear.x, message.twist.twist.angular.z)


def action_to_msg(action: Action, stamp_ns: int) -> Joy:
    return Joy(header=header_at(stamp_ns), axes=[float(value) for value in action])


def action_from_msg(message: Joy) -> Action:
    axes = list(message.axes[:2])
    if len(axes) < 2 or not all(map(math.isfinite, axes)):
        raise MessageError(f"a command has the axes {axes}; send two finite ones, [steer, accel]")
    return Action(*axes)


def camera_info(
    width: int, height: int, focal_px: float, header: Header, axis: float = 0.5
) -> CameraInfo:
    """An ideal pinhole, whose axis lies at the share `axis` of the height."""
    focal, x, y = float(focal_px), (width - 1) / 2, height * axis - 0.5
    info = CameraInfo(header=header, width=width, height=height, distortion_model="plumb_bob")
    info.d, info.r = [0.0] * 5, np.eye(3).ravel()
    info.k = [focal, 0.0, x, 0.0, focal, y, 0.0, 0.0, 1.0]
    info.p = [focal, 0.0, x, 0.0, 0.0, focal, y, 0.0, 0.0, 0.0, 1.0, 0.0]
    return info


def record_to_msg(name: str, record: Mapping[str, Any], stamp_ns: int) -> DiagnosticArray:
    """Named values with a stamp, each as JSON: the one standard message that has both."""
    values = [KeyValue(key=key, value=json.dumps(value)) for key, value in record.items()]
    status = DiagnosticStatus(name=name, values=values)
    return DiagnosticArray(header=header_at(stamp_ns), status=[status])


def record_from_msg(message: DiagnosticArray) -> dict[str, Any]:
    try:
        return {pair.key: json.loads(pair.value) for pair in message.status[0].values}
    except (IndexError, ValueError) as error:
        raise MessageError("a record must have one status whose values are JSON") from error


def decision_to_msg(decision: Decision, stamp_ns: int) -> DiagnosticArray:
    return record_to_msg("decision", decision_record(decision), stamp_ns)


def decision_from_msg(message: DiagnosticArray) -> Decision:
    return decision_of(record_from_msg(message))
