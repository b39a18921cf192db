"""What `sim_bridge` publishes of a world."""

from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMsg
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from l2r_planner.core.plan import Phase
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.records import StepRecord, pack
from l2r_planner.sim.world import World


class SimOutputs:
    def __init__(self, node: Node) -> None:
        self._frames = node.create_publisher(Image, names.CAMERA, qos.STREAM)
        self._info = node.create_publisher(CameraInfo, names.CAMERA_INFO, qos.STREAM)
        self._odometry = node.create_publisher(OdometryMsg, names.ODOMETRY, qos.STREAM)
        self._labelled = node.create_publisher(Image, names.LABELLED_IMAGE, qos.STREAM)
        self._labels = node.create_publisher(Image, names.LABELLED_MASK, qos.STREAM)
        self._steps = node.create_publisher(DiagnosticArray, names.EPISODE, qos.RECORD)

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
        self._odometry.publish(messages.odometry_to_msg(seen.odometry, stamp_ns))
        size = camera.columns, camera.rows
        self._info.publish(messages.camera_info(*size, camera.focal_px, header, camera.axis))

    def step(self, record: StepRecord, stamp_ns: int) -> None:
        self._steps.publish(pack(record, stamp_ns))
