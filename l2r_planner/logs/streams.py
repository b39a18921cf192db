"""What one pass over a bag keeps of each topic: its times and a few numbers, never its frames."""

import json
import math
import re
import zlib
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from l2r_planner.core import pictures
from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import NS_PER_S, Floats, Ints, Mask
from l2r_planner.logs import rostypes
from l2r_planner.logs.containers.records import Channel, Message
from l2r_planner.logs.log import Role, Topic

JOY_AXES = 8
_MASK_NAME = re.compile("mask|seg|label", re.IGNORECASE)
_RECORD_TOPICS, _THOUGHT_TOPICS = ("episode", "plan"), ("decision", "gate")
_Numbers = tuple[float, ...]


def _odometry(message: Any) -> _Numbers:
    """In the order of the columns of logs/odometry.py."""
    twist, place, q = message.twist.twist, message.pose.pose.position, message.pose.pose.orientation
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return twist.linear.x, twist.angular.z, place.x, place.y, twist.linear.y, heading


_NUMBERS: dict[str, tuple[Role | None, Callable[[Any], _Numbers]]] = {
    rostypes.ODOMETRY: (Role.ODOMETRY, _odometry),
    rostypes.ACKERMANN: (Role.COMMAND, lambda m: (m.steering_angle, m.speed)),
    rostypes.ACKERMANN_STAMPED: (Role.COMMAND, lambda m: (m.drive.steering_angle, m.drive.speed)),
    rostypes.TWIST: (Role.COMMAND, lambda m: (m.angular.z, m.linear.x)),
    rostypes.TWIST_STAMPED: (Role.COMMAND, lambda m: (m.twist.angular.z, m.twist.linear.x)),
    rostypes.JOY: (Role.COMMAND, lambda m: (*m.axes.tolist(), *[math.nan] * JOY_AXES)[:JOY_AXES]),
    rostypes.BOOL: (None, lambda m: (m.data,)),
    rostypes.CAMERA_INFO: (None, lambda m: ()),
}


class PackedMask(NamedTuple):
    shape: tuple[int, ...]
    bits: bytes

    @classmethod
    def of(cls, grey: Any) -> "PackedMask":
        top = grey.max()
        if 1 < top < 128 and ((grey > 0) & (grey < top)).any():
            raise MessageError("a mask has several classes; only the road may be above 0")
        return cls(grey.shape, zlib.compress(np.packbits(grey > top // 2).tobytes(), 1))

    def unpacked(self) -> Mask:
        bits = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(bits, count=math.prod(self.shape)).view(bool).reshape(self.shape)


class Stream:
    """A picture keeps its row even if it is damaged; any other message then has none."""

    def __init__(
        self, channel: Channel, named_as_mask: bool = False, thoughts: bool = False
    ) -> None:
        self.channel, self.count, self.damaged, self.cause = channel, 0, 0, ""
        self.encoding = ""
        """Of the first picture."""
        self.items: list[Any] = []
        """Masks, a CameraInfo, latents with their generations, or the records of our own graph."""
        self.is_picture = channel.type in (rostypes.IMAGE, rostypes.COMPRESSED_IMAGE)
        self._named_as_mask = named_as_mask
        self._times, self._numbers = array("q"), array("d")
        self._thoughts, records = thoughts, _RECORD_TOPICS + _THOUGHT_TOPICS * thoughts
        self._is_record = channel.type == rostypes.DIAGNOSTICS and self.leaf in records
        self._is_kept = channel.encoding in ("cdr", "ros1") and (
            self.is_picture or self._is_record or channel.type in _NUMBERS
        )

    def __len__(self) -> int:
        return len(self._times) // 3

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def leaf(self) -> str:
        return self.channel.topic.rpartition("/")[2]

    @property
    def times(self) -> Ints:
        """(n, 3): its place in the bag, when it was logged, and its stamp or 0."""
        return np.frombuffer(self._times, np.int64).reshape(-1, 3)

    @property
    def numbers(self) -> Floats:
        return np.frombuffer(self._numbers).reshape(len(self), -1)

    @property
    def topic(self) -> Topic:
        role: Role | None = None
        allowed: tuple[Role, ...] = ()
        if self.is_picture and len(self):
            is_depth = "depth" in self.encoding or self.encoding.startswith(("16uc1", "32fc1"))
            role = Role.MASK if self._is_mask else None if is_depth else Role.CAMERA
            allowed = (Role.CAMERA,)
        elif len(self) and self.channel.type in _NUMBERS:
            role = _NUMBERS[self.channel.type][0]
            allowed = (Role.AUTONOMY,) if self.channel.type == rostypes.BOOL else ()
        return Topic(self.channel.topic, self.channel.type, self.count, role, allowed)

    @property
    def _is_mask(self) -> bool:
        is_grey = self.encoding.startswith(pictures.GREY_ENCODINGS)
        return self._named_as_mask or (is_grey and bool(_MASK_NAME.search(self.channel.topic)))

    def add(self, place: int, message: Message) -> None:
        self.count += 1
        if not self._is_kept or (self.channel.type == rostypes.CAMERA_INFO and len(self)):
            return
        stamp_ns = 0
        try:
            content = rostypes.decode(message)
            if header := getattr(content, "header", None):
                stamp_ns = header.stamp.sec * NS_PER_S + header.stamp.nanosec
            self._keep(content)
        except MessageError as error:
            self.damaged, self.cause = self.damaged + 1, self.cause or str(error)
            if not self.is_picture or self._is_mask or self.items:
                return
        self._times.extend((place, message.logged_ns % 2**63, stamp_ns))

    def _keep(self, content: Any) -> None:
        if self.is_picture:
            self._keep_picture(content)
        elif self._is_record:
            try:
                self.items.append({p.key: json.loads(p.value) for p in content.status[0].values})
            except (IndexError, ValueError) as error:
                raise MessageError("not one of our records") from error
        else:
            self._numbers.extend(_NUMBERS[self.channel.type][1](content))
            self.items += [content] if self.channel.type == rostypes.CAMERA_INFO else []

    def _keep_picture(self, image: Any) -> None:
        is_raw = self.channel.type == rostypes.IMAGE
        self.encoding = self.encoding or (image.encoding if is_raw else image.format).lower()
        if self._is_mask:
            if is_raw:
                grey = pictures.raw_pixels(image, *pictures.GREY_ENCODINGS)[..., 0]
            else:
                grey = pictures.decoded(image.data, cv2.IMREAD_GRAYSCALE)
            self.items.append(PackedMask.of(grey))
        elif self.leaf == "latent":
            number = image.header.frame_id.rpartition("_")[2]
            latent = pictures.raw_pixels(image, "32fc1").ravel().copy() if self._thoughts else None
            self.items.append((int(number) if number.isdecimal() else None, latent))
