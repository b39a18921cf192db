"""A vehicle's command messages: Ackermann, Twist, TwistStamped or Joy."""

import math
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import Joy

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import MessageError
from l2r_planner.ros.environment import require_ackermann
from l2r_planner.ros.messages import header_at, stamp_of
from l2r_planner.vehicle.wiring import Signals


class DriveMessages:
    def __init__(self, message: str, controls: ControlsConfig) -> None:
        self._axes = controls.steer_axis, controls.accel_axis
        self.kind: Any = {"twist": Twist, "twist_stamped": TwistStamped}.get(message, Joy)
        if message == "ackermann":
            require_ackermann()
            from ackermann_msgs.msg import AckermannDriveStamped

            self.kind = AckermannDriveStamped

    def write(self, signals: Signals, stamp_ns: int) -> Any:
        message, (turn, drive) = self.kind(), map(float, signals)
        if self.kind is not Twist:
            message.header = header_at(stamp_ns)
        if self.kind is Joy:
            axes = [0.0] * (max(self._axes) + 1)
            axes[self._axes[0]], axes[self._axes[1]] = turn, drive
            message.axes = axes
        elif self.kind in (Twist, TwistStamped):
            twist = getattr(message, "twist", message)
            twist.angular.z, twist.linear.x = turn, drive
        else:
            message.drive.steering_angle, message.drive.speed = turn, drive
        return message

    def read(self, message: Any) -> Signals:
        if self.kind is Joy:
            axes = message.axes
            signals = Signals(*(axes[at] if at < len(axes) else math.nan for at in self._axes))
        elif self.kind in (Twist, TwistStamped):
            twist = getattr(message, "twist", message)
            signals = Signals(twist.angular.z, twist.linear.x)
        else:
            signals = Signals(message.drive.steering_angle, message.drive.speed)
        if not math.isfinite(sum(signals)):
            raise MessageError(f"a command has {tuple(signals)}; send two finite numbers")
        return signals

    def stamp(self, message: Any) -> int | None:
        return None if self.kind is Twist else stamp_of(message)
