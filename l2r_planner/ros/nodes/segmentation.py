"""Camera frames in, road masks out. It tells the gate of bad frames, and of their motion."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from l2r_planner.core.types import NS_PER_S
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.lens import Intrinsics, is_rectified, lens_for
from l2r_planner.perception.motion import MotionEstimator
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import MotionRecord, pack
from l2r_planner.ros.topics import info_beside
from l2r_planner.store.generation import Generation
from l2r_planner.vehicle.frames import FrameCheck, Pacer
from l2r_planner.vehicle.gate import Trouble

_PATIENCE_S = 2.0


class SegmentationNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("segmentation")
        self.state["frames"] = 0
        self._segmenter: Segmenter | None = None
        self._intrinsics: Intrinsics | None = None
        self._pacer, self._heard_s = Pacer(self.scale.step_s), time.monotonic()
        self._check = FrameCheck(self.options.on_a_car or self.run.config.sim.is_built_in)
        self._masks = self.create_publisher(Image, names.MASK, qos.STREAM)
        if self.options.on_a_car:
            self._flow = MotionEstimator(self.run.config.view)
            self._motions = self.create_publisher(DiagnosticArray, names.MOTION, qos.STREAM)
        self._camera = self.tap_camera(self._on_frame, depth=1)
        self.tap(CameraInfo, info_beside(self._camera.topic), self._on_info, 1, needed=False)
        self.follow_generations(self._load)
        if self.options.on_a_car:
            self.every(_PATIENCE_S / 4, self._watch)

    def _load(self, generation: Generation) -> None:
        self._segmenter = generation.segmenter()

    def _on_info(self, info: CameraInfo) -> None:
        self._intrinsics = Intrinsics.of(info, is_rectified(self._camera.topic))

    def _on_frame(self, image: Image | CompressedImage) -> None:
        self._heard_s = time.monotonic()
        stamp_ns = messages.stamp_of(image) or self.now_ns() * self.options.realtime
        time_s = stamp_ns / NS_PER_S
        if self._segmenter is None:  # Phase I has none yet.
            return
        if self.options.on_a_car and not self._pacer.is_due(time_s):
            return
        frame = messages.frame_from_msg(image)
        lens = lens_for(self.run.config, self._intrinsics, *frame.shape[:2])
        mask = self._segmenter.road_mask(corrected := lens.corrected(frame))
        self._masks.publish(
            messages.mask_to_msg(mask, messages.header_at(stamp_ns, image.header.frame_id))
        )
        self.state["frames"] += 1
        if self.options.realtime:
            trouble = self._check.trouble(time_s, image.data, frame, mask)
            self.tell_gate(
                trouble=Trouble("wrong_camera", lens.mismatch) if lens.mismatch else trouble
            )
        if self.options.on_a_car and (motion := self._flow.estimate(time_s, corrected)):
            self._motions.publish(pack(MotionRecord(**motion._asdict()), stamp_ns))

    def _watch(self) -> None:
        if self.is_active and time.monotonic() - self._heard_s > _PATIENCE_S:
            silent = f"{self._camera.topic} is connected, but silent or losing all of its frames"
            self.warn(f"no frame for {_PATIENCE_S:g} s: {self._camera.problem or silent}")
