"""What every node has: a lifecycle, its diagnostics, and inputs that survive bad messages."""

import os
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry as OdometryMsg
from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, Image

from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import Odometry
from l2r_planner.ros import heap, names, qos
from l2r_planner.ros.managed import ManagedNode
from l2r_planner.ros.messages import odometry_from_msg, record_to_msg, stamp_of
from l2r_planner.ros.records import GenerationRecord, pack, unpack
from l2r_planner.ros.tap import Tap
from l2r_planner.ros.topics import COMPRESSED, Topics
from l2r_planner.store.generation import Generation
from l2r_planner.vehicle.roll import HealthRecord, this_host
from l2r_planner.vehicle.wiring import Wiring

_REPORT_S, _WARNING_S, _RENEW_S = 0.25, 3.0, 1.5


class GraphNode(ManagedNode):
    def __init__(self, name: str, **ros_options: Any) -> None:
        super().__init__(name, **ros_options)
        self.topics = Topics.of(self.options.vehicle, self.get_namespace())
        self.wiring = Wiring(self.options.vehicle, self.run.config.controls)
        self.scale = self.options.scale_of(self.run)
        self.state: dict[str, Any] = {"bad_messages": 0}
        """Published in the diagnostics, which is also how the coach knows that a node is ready."""
        self._inputs: list[Any] = []
        self._taps: dict[Tap, bool] = {}
        self._adopt: Callable[[Generation | None], None] | None = None
        self._warning, self._warned_s = "", 0.0
        self._diagnostics = self.create_publisher(DiagnosticArray, names.DIAGNOSTICS, qos.STREAM)
        self._health = self.create_publisher(DiagnosticArray, names.HEALTH, qos.STREAM)
        self.every(_REPORT_S, self._look_around)

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which goes on when simulation time stands still."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], queue: QoSProfile
    ) -> None:
        """Subscribe to one of our own topics. A latched one is heard even while inactive."""
        is_latched = queue is qos.LATCHED
        heard = self._guarded(topic, callback, always=is_latched)
        subscription = self.create_subscription(kind, topic, heard, queue)
        if not is_latched:
            self._inputs.append(subscription)

    def tap(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = qos.STREAM.depth,
        needed: bool = True,
        **how: Any,
    ) -> Tap:
        """Subscribe to a topic that others may publish, with whatever QoS."""
        heard = self._guarded(topic, callback)
        tap = Tap(self, [self.resolve_topic_name(topic)], [kind], heard, depth, **how)
        self._taps[tap] = needed
        return tap

    def tap_camera(self, callback: Callable[[Any], None], depth: int, raw: bool = False) -> Tap:
        """Raw or compressed, as the camera has it."""
        topic, kinds = self.resolve_topic_name(self.topics.camera), [Image, CompressedImage]
        heard, reliability = self._guarded(topic, callback), self.options.vehicle.camera_qos
        tap = Tap(self, [topic, topic + COMPRESSED], kinds, heard, depth, raw, reliability)
        self._taps[tap] = True
        if self.options.on_a_car:
            self.every(_REPORT_S, lambda: tap.renew_after(self.options.timeout_s + _RENEW_S))
        return tap

    def tap_odometry(
        self, callback: Callable[[int, Odometry], None], depth: int = qos.STREAM.depth
    ) -> None:
        """With its stamp, in our signs and at the vehicle's own size."""

        def heard(message: OdometryMsg) -> None:
            stamp_ns = stamp_of(message) or self.now_ns()
            callback(stamp_ns, self.wiring.odometry(odometry_from_msg(message)))

        if self.topics.odometry:
            self.tap(OdometryMsg, self.topics.odometry, heard, depth)

    def follow_generations(self, load: Callable[[Generation], None]) -> None:
        """Call `load` for the run's generation when configured, and for each that is announced."""

        def adopt(generation: Generation | None) -> None:
            if generation and generation.number != self.state["generation"]:
                load(generation)
                heap.give_back()
                self.report(generation=generation.number)

        def announced(message: DiagnosticArray) -> None:
            adopt(Generation.open(unpack(GenerationRecord, message).path))

        self.state["generation"], self._adopt = 0, adopt
        self.listen(DiagnosticArray, names.GENERATION, announced, qos.LATCHED)

    def configure(self) -> None:
        if self._adopt:
            self._adopt(self.run.trained() if self.options.job != "train" else self.run.current())

    def warn(self, problem: str) -> None:
        self._warning, self._warned_s = problem, time.monotonic()
        self.get_logger().warning(problem, throttle_duration_sec=_WARNING_S)

    @property
    def hears_inputs(self) -> bool:
        return all(each.get_publisher_count() for each in self._inputs)

    def tell_gate(self, **changes: Any) -> None:
        """Report fields of `HealthRecord` at once, if they have changed."""
        if any(self.state.get(name) != value for name, value in changes.items()):
            self.report(**changes)

    def report(self, **changes: Any) -> None:
        self.state |= changes
        own = {"node": self.get_name(), "host": this_host(), "pid": os.getpid()}
        health = HealthRecord.model_validate(self.state | own | {"active": self.is_active})
        self._health.publish(pack(health, self.now_ns()))
        gaps = [tap.problem for tap, needed in self._taps.items() if needed and tap.problem]
        silent = [each.topic_name for each in self._inputs if not each.get_publisher_count()]
        gaps += [f"no publisher on {', '.join(silent)}"] if silent else []
        told = self.state | {"connected": not gaps, "active": self.is_active}
        message = record_to_msg(self.get_fully_qualified_name(), told, self.now_ns())
        status, warns = message.status[0], time.monotonic() - self._warned_s < _WARNING_S
        status.level, status.message = self.verdict(self._warning if warns else "; ".join(gaps))
        status.hardware_id = "l2r_planner"
        self._diagnostics.publish(message)

    def verdict(self, problem: str) -> tuple[bytes, str]:
        """The level and the text of the diagnostics."""
        return (DiagnosticStatus.WARN, problem) if problem else (DiagnosticStatus.OK, "ok")

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def activity_changed(self) -> None:
        self.report()

    def _look_around(self) -> None:
        for tap in self._taps:
            tap.look()
        self.report()

    def _guarded(
        self, topic: str, callback: Callable[[Any], None], always: bool = False
    ) -> Callable[[Any], None]:
        """A message that cannot be used is dropped, counted and reported."""

        def guarded(message: Any) -> None:
            try:
                if always or self.is_active:
                    callback(message)
            except MessageError as error:
                self.state["bad_messages"] += 1
                self.warn(f"{topic}: {error}")

        return guarded
