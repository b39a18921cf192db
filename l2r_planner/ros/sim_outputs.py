"""What a simulated car publishes, on a vehicle's own topics and at its own size."""

from collections.abc import Callable

from nav_msgs.msg import Odometry as OdometryMsg
from sensor_msgs.msg import CameraInfo, Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.plan import Phase
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.topics import COMPRESSED, info_beside
from l2r_planner.sim.world import World


class SimOutputs:
    def __init__(self, node: GraphNode) -> None:
        self._node, topics = node, node.topics
        camera = node.resolve_topic_name(topics.camera.removesuffix(COMPRESSED))
        self._frames = node.create_publisher(Image, camera, qos.STREAM)
        self._info = node.create_publisher(CameraInfo, info_beside(camera), qos.STREAM)
        self._odometry = node.create_publisher(OdometryMsg, topics.odometry, qos.STREAM)
        self._labelled = node.create_publisher(Image, names.LABELLED_IMAGE, qos.STREAM)
        self._labels = node.create_publisher(Image, names.LABELLED_MASK, qos.STREAM)
        kind, topic = (Joy, topics.joy) if topics.joy else (Bool, names.ENABLE)
        self._enable = node.create_publisher(kind, topic, qos.STREAM)

    def frame(self, world: World, phase: Phase, stamp_ns: int, sending: Callable[[], None]) -> None:
        """Calls `sending` once the frame is drawn."""
        seen, camera = world.observe(), world.camera
        header = messages.header_at(stamp_ns, messages.CAMERA_FRAME)
        sending()
        frame = messages.frame_to_msg(seen.frame, header)
        self._frames.publish(frame)
        if phase is Phase.STRAIGHT:  # The only true masks that leave the simulator.
            self._labelled.publish(frame)
            self._labels.publish(messages.mask_to_msg(world.true_mask(), header))
        odometry = self._node.wiring.odometry(self._node.scale.shrunk(seen.odometry))
        self._odometry.publish(messages.odometry_to_msg(odometry, stamp_ns))
        size = camera.columns, camera.rows
        self._info.publish(messages.camera_info(*size, camera.focal_px, header, camera.axis))

    def heartbeat(self, enabled: bool) -> None:
        button = self._node.options.vehicle.enable_button
        self._enable.publish(
            Joy(
                header=messages.header_at(self._node.now_ns()),
                buttons=[0] * button + [int(enabled)],
            )
            if self._node.topics.joy
            else Bool(data=enabled)
        )
