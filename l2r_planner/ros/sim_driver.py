"""The person and the motor controller of a simulated car: what stands between it and the gate."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from l2r_planner.core.config import L2R
from l2r_planner.core.types import Action, Odometry
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import GateRecord, unpack
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.wiring import Signals


class SimDriver:
    """Calls `heard` with each of the gate's commands, and its stamp if it has one."""

    def __init__(self, node: GraphNode, heard: Callable[[Signals, int | None], None]) -> None:
        self._node, self._heard = node, heard
        self._messages = DriveMessages(node.options.vehicle.message, node.run.config.controls)
        self._clear = node.create_client(Trigger, names.CLEAR_FAULT)
        self._is_at_fault = False
        if node.topics.drive:
            node.tap(self._messages.kind, node.topics.drive, self._on_theirs)
        else:
            node.listen(Joy, names.DRIVE, self._on_own, qos.STREAM)
        node.listen(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)

    def action(self, signals: Signals, odometry: Odometry) -> Action:
        """A commanded speed is reached within one step, if the car can."""
        node = self._node
        if not node.topics.drive:
            return Action(*signals)
        return node.wiring.action(signals, node.scale.shrunk(odometry).speed_mps, node.scale.step_s)

    def clear_fault(self) -> None:
        if self._is_at_fault:
            self._is_at_fault = False
            self._clear.call_async(Trigger.Request())

    def _on_own(self, message: Joy) -> None:
        self._heard(Signals(*messages.action_from_msg(message)), messages.stamp_of(message))

    def _on_theirs(self, message: Any) -> None:
        self._heard(self._messages.read(message), self._messages.stamp(message))

    def _on_gate(self, message: DiagnosticArray) -> None:
        self._is_at_fault = unpack(GateRecord, message).state is State.FAULT
        if self._node.run.config.sim.name == L2R:  # Arrival falls silent at each of its restarts.
            self.clear_fault()
