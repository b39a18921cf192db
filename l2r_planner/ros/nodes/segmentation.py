"""Camera frames in, road masks out."""

from sensor_msgs.msg import Image

from l2r_planner.perception.inference import Segmenter
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import frame_from_msg, mask_to_msg
from l2r_planner.ros.node import GraphNode
from l2r_planner.store.generation import Generation


class SegmentationNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("segmentation")
        self.state["frames"] = 0
        self._segmenter: Segmenter | None = None
        self._masks = self.create_publisher(Image, names.MASK, qos.STREAM)
        self.listen(Image, names.CAMERA, self._on_frame, qos.NEWEST)
        self.follow_generations(self._load)

    def _load(self, generation: Generation) -> None:
        self._segmenter = generation.segmenter()

    def _on_frame(self, image: Image) -> None:
        if self._segmenter:  # Phase I has none yet.
            mask = self._segmenter.road_mask(frame_from_msg(image))
            self._masks.publish(mask_to_msg(mask, image.header))
            self.state["frames"] += 1
