"""What the gate publishes to a vehicle: our own `drive`, and the vehicle's message."""

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy

from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.deputy import Stop, has_reader
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.tap import type_name
from l2r_planner.vehicle.governor import HALT, NEUTRAL, Command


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

    def send(self, own: Command, theirs: Command, frame_ns: int, stamp_ns: int) -> None:
        """The vehicle's message gets `stamp_ns`, as a controller drops one that looks old."""
        if self._theirs:
            self._theirs.publish(self.messages.write(self._node.wiring.signals(theirs), stamp_ns))
        if self._own:
            self._own.publish(messages.action_to_msg(own.action, frame_ns))

    def stops(self) -> list[Stop]:
        """For the watchdog, the vehicle's first."""
        wiring, own = self._node.wiring, messages.action_to_msg(HALT.action, 0)
        rest = NEUTRAL if self._node.options.vehicle.brakes_in_reverse else HALT
        braking, standing = (self.messages.write(wiring.signals(each), 0) for each in (HALT, rest))
        found = [(self._theirs, braking, standing), (self._own, own, own)]
        return [Stop(publisher.topic_name, *told) for publisher, *told in found if publisher]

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
