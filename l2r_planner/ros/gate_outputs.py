"""What the gate publishes to a vehicle: our own `drive`, and the vehicle's message."""

import math
import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy

from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.deputy import has_reader
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.tap import type_name
from l2r_planner.vehicle.governor import HALT, Command


class GateOutputs:
    """In the mode shadow it has no publishers at all."""

    def __init__(self, node: GraphNode) -> None:
        vehicle, drives = node.options.vehicle, node.options.gate.mode != "shadow"
        self._node, self.messages = node, DriveMessages(vehicle.message, node.run.config.controls)
        self._own = node.create_publisher(Joy, names.DRIVE, qos.STREAM) if drives else None
        self._theirs = None
        if drives and node.topics.drive:
            reliability = ReliabilityPolicy[vehicle.drive_qos.upper()]
            queue = QoSProfile(depth=1, reliability=reliability)
            self._theirs = node.create_publisher(self.messages.kind, node.topics.drive, queue)

    def send(self, command: Command, speed_mps: float, frame_ns: int, stamp_ns: int) -> None:
        """The vehicle's message gets `stamp_ns`, as a controller drops one that looks old."""
        if self._theirs:
            signals = self._node.wiring.signals(command, speed_mps, time.monotonic())
            self._theirs.publish(self.messages.write(signals, stamp_ns))
        if self._own:
            self._own.publish(messages.action_to_msg(command.action, frame_ns))

    def stops(self) -> list[tuple[str, Any]]:
        """Each topic, with the message that stops a vehicle whose speed is not known."""
        signals = self._node.wiring.signals(HALT, math.nan, 0.0)
        found = [
            (self._theirs, self.messages.write(signals, 0)),
            (self._own, messages.action_to_msg(HALT.action, 0)),
        ]
        return [(publisher.topic_name, stop) for publisher, stop in found if publisher]

    @property
    def is_heard(self) -> bool:
        publisher = self._theirs or self._own
        return publisher is not None and has_reader(self._node, publisher.topic_name)

    def problem(self) -> str:
        """Why the vehicle may not be hearing the gate, or the gate alone."""
        if not (publisher := self._theirs or self._own):
            return ""
        topic, kind = publisher.topic_name, type_name(publisher.msg_type)
        readers = self._node.get_subscriptions_info_by_topic(topic)
        if others := {each.topic_type for each in readers} - {kind}:
            return f"{topic} is read as {', '.join(sorted(others))}, and the gate sends {kind}"
        if not self.is_heard:
            return f"nothing subscribes to {topic}; check vehicle.drive_topic"
        writers = {each.node_name for each in self._node.get_publishers_info_by_topic(topic)}
        rivals = sorted(writers - {self._node.get_name(), names.DEPUTY_NODE})
        return f"{topic} is also published by {', '.join(rivals)}" if rivals else ""
