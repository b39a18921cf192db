"""What every node has: its parameters, its diagnostics, and inputs that survive bad messages."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile

from l2r_planner.core.errors import MessageError
from l2r_planner.core.settings import describe
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import record_to_msg
from l2r_planner.ros.options import resolve
from l2r_planner.ros.records import GenerationRecord, unpack
from l2r_planner.store.generation import Generation

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_REPORT_S, _WARNING_S = 0.25, 3.0


class GraphNode(Node):
    def __init__(self, name: str, **ros_options: Any) -> None:
        super().__init__(
            name,
            namespace=names.NAMESPACE,
            automatically_declare_parameters_from_overrides=True,
            **ros_options,
        )
        self._declare_parameters()
        self.state: dict[str, Any] = {"bad_messages": 0}
        """Published in the diagnostics, which is also how the coach knows that a node is ready."""
        self._inputs: list[Any] = []
        self._warning, self._warned_s = "", 0.0
        self._diagnostics = self.create_publisher(DiagnosticArray, names.DIAGNOSTICS, qos.STREAM)
        self.every(_REPORT_S, self.report)

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which goes on when simulation time stands still."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def listen(
        self, kind: type, topic: str, callback: Callable[[Any], None], queue: QoSProfile
    ) -> None:
        """Subscribe. A message that cannot be used is dropped, counted and reported."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except MessageError as error:
                self.state["bad_messages"] += 1
                self.warn(f"{topic}: {error}")

        subscription = self.create_subscription(kind, topic, guarded, queue)
        if queue is not qos.LATCHED:
            self._inputs.append(subscription)

    def follow_generations(self, load: Callable[[Generation], None]) -> None:
        """Call `load` for the run's generation, and for each that the trainer announces."""

        def adopt(generation: Generation | None) -> None:
            if generation and generation.number != self.state["generation"]:
                load(generation)
                self.report(generation=generation.number)

        def announced(message: DiagnosticArray) -> None:
            adopt(Generation.open(unpack(GenerationRecord, message).path))

        self.state["generation"] = 0
        adopt(self.run.trained() if self.options.job != "train" else self.run.current())
        self.listen(DiagnosticArray, names.GENERATION, announced, qos.LATCHED)

    def warn(self, problem: str) -> None:
        self._warning, self._warned_s = problem, time.monotonic()
        self.get_logger().warning(problem, throttle_duration_sec=_WARNING_S)

    def report(self, **changes: Any) -> None:
        self.state |= changes
        silent = [each.topic_name for each in self._inputs if not each.get_publisher_count()]
        problem = self._warning if time.monotonic() - self._warned_s < _WARNING_S else ""
        problem = problem or (f"no publisher on {', '.join(silent)}" if silent else "")
        message = record_to_msg(
            self.get_fully_qualified_name(), self.state | {"connected": not silent}, self.now_ns()
        )
        status = message.status[0]
        status.level = DiagnosticStatus.WARN if problem else DiagnosticStatus.OK
        status.message, status.hardware_id = problem or "ok", "l2r_planner"
        self._diagnostics.publish(message)

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def close(self) -> None:
        """Called once at shutdown, while the node can still publish."""

    def _declare_parameters(self) -> None:
        """Check what was given, then declare every parameter with the value that is in force."""
        given = {
            name: parameter.value
            for name, parameter in self.get_parameters_by_prefix("").items()
            if not name.startswith(_ROS_OWN)
        }
        self.options, self.run = resolve(given)
        for name in given:
            self.undeclare_parameter(name)
        for setting in [*describe(self.options), *describe(self.run.config)]:
            descriptor = ParameterDescriptor(
                description=setting.meaning, additional_constraints=setting.allowed, read_only=True
            )
            self.declare_parameter(setting.name, setting.value, descriptor, ignore_override=True)
