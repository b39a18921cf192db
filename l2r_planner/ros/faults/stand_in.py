"""A simulated vehicle with nothing of ours but its topics, whose parts can be made to fail."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from nav_msgs.msg import Odometry as OdometryMsg
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.plan import MAX_LAPS, Phase, Plan
from l2r_planner.core.types import NS_PER_S, STOP, Odometry, Pixels
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.options import GraphOptions
from l2r_planner.ros.tap import take
from l2r_planner.ros.topics import Topics
from l2r_planner.sim.world import World
from l2r_planner.store.run import Run
from l2r_planner.vehicle.wiring import Signals, Wiring

_ODOMETRY_S, _BUTTONS_S, _TIMEOUT_S = 0.02, 0.05, 0.2
_BY_HAND = Signals(0.1, 0.3)


class StandInCar(Node):
    """Odometry at 50 Hz and buttons at 20 Hz, each with stamps of its own, as on an F1TENTH."""

    def __init__(self, options: GraphOptions, run: Run, world: World, namespace: str) -> None:
        super().__init__("stand_in", namespace=namespace)
        vehicle, controls = options.vehicle, run.config.controls
        self.world, self.topics = world, Topics.of(vehicle, namespace)
        self._vehicle, self._scale = vehicle, run.config.scale
        self._wiring = Wiring(vehicle, controls)
        self._messages = DriveMessages(vehicle.message, controls)
        self.heard: deque[tuple[float, Signals]] = deque(maxlen=1000)
        """The gate's last commands, each with its steady time."""
        self.frames_s: dict[int, float] = {}
        """When the last frames were sent, by stamp."""
        self.enabled = self.by_hand = False
        self.peak_mps = 0.0
        self.mend()
        world.reset(Plan(phase=Phase.RACE, track="", seed=0, laps=MAX_LAPS))
        self._frames = self.create_publisher(Image, self.topics.camera, qos.STREAM)
        self._odometry = self.create_publisher(
            OdometryMsg, self.topics.odometry, qos_profile_sensor_data
        )
        kind, topic = (Joy, self.topics.joy) if self.topics.joy else (Bool, names.ENABLE)
        self.buttons = self.create_publisher(kind, topic, qos_profile_sensor_data)
        self._manual = self.create_publisher(self._messages.kind, self.topics.manual, qos.STREAM)
        drive = self.topics.drive or names.DRIVE
        self._drive = self.create_subscription(
            self._messages.kind, drive, self._on_drive, qos.RECORD
        )
        self.create_timer(self._scale.step_s, self._step)
        self.create_timer(_ODOMETRY_S, self._measure)
        self.create_timer(_BUTTONS_S, self._press)

    def mend(self) -> None:
        """Each of these may be replaced; None is silence."""
        self.camera: Callable[[Pixels], Pixels | None] = lambda frame: frame
        self.odometer: Callable[[Odometry], Odometry | None] = lambda odometry: odometry
        self.has_buttons = True
        self.camera_age_s = self.buttons_age_s = 0.0
        """How early their stamps are."""

    def now_ns(self, earlier_s: float = 0.0) -> int:
        return int(self.get_clock().now().nanoseconds) - round(earlier_s * NS_PER_S)

    def button_message(self, enabled: bool) -> Joy | Bool:
        if not self.topics.joy:
            return Bool(data=enabled)
        held = {self._vehicle.enable_button: enabled, self._vehicle.takeover_button: self.by_hand}
        return Joy(
            header=messages.header_at(self.now_ns(self.buttons_age_s)),
            buttons=[int(held.get(number, False)) for number in range(max(held) + 1)],
        )

    @property
    def speed_mps(self) -> float:
        return self._scale.shrunk(self.world.odometry).speed_mps

    def _on_drive(self, message: Any) -> None:
        while message is not None:
            self.heard.append((time.monotonic(), self._messages.read(message)))
            message = take(self._drive)

    def _step(self) -> None:
        """Like a real base, it stops by itself when its commands do."""
        at_s, signals = self.heard[-1] if self.heard else (-math.inf, _BY_HAND)
        action = STOP
        if self.by_hand or time.monotonic() - at_s < _TIMEOUT_S:
            signals = _BY_HAND if self.by_hand else signals
            action = self._wiring.action(signals, self.speed_mps, self._scale.step_s)
        self.world.step(action)
        self.peak_mps = max(self.peak_mps, self.speed_mps)
        if (frame := self.camera(self.world.observe().frame)) is not None:
            self.frames_s[stamp_ns := self.now_ns(self.camera_age_s)] = time.monotonic()
            self._frames.publish(messages.frame_to_msg(frame, messages.header_at(stamp_ns)))
            if len(self.frames_s) > 100:
                del self.frames_s[next(iter(self.frames_s))]

    def _measure(self) -> None:
        odometry = self.odometer(self._wiring.odometry(self._scale.shrunk(self.world.odometry)))
        if odometry is not None:
            self._odometry.publish(messages.odometry_to_msg(odometry, self.now_ns()))

    def _press(self) -> None:
        if self.by_hand:
            self._manual.publish(self._messages.write(_BY_HAND, self.now_ns()))
        if self.has_buttons:
            self.buttons.publish(self.button_message(self.enabled))
