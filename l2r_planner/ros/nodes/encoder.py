"""Road masks in, latents out."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from l2r_planner.perception.inference import Encoder, OutlineEncoder
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import latent_to_msg, mask_from_msg, stamp_of
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import SourceRecord, pack
from l2r_planner.store.generation import Generation


class EncoderNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("encoder")
        self.state["frames"] = 0
        self._encoder: Encoder | OutlineEncoder | None = None
        self._latents = self.create_publisher(Image, names.LATENT, qos.STREAM)
        self._sources = self.create_publisher(DiagnosticArray, names.LATENT_SOURCE, qos.LATCHED)
        self.listen(Image, names.MASK, self._on_mask, qos.NEWEST)
        self.follow_generations(self._load)

    def _load(self, generation: Generation) -> None:
        self._encoder = generation.encoder()
        self._sources.publish(pack(SourceRecord.of(generation), self.now_ns()))

    def _on_mask(self, image: Image) -> None:
        if self._encoder:  # Phase I has none yet.
            latent = self._encoder.latent(mask_from_msg(image))
            self._latents.publish(latent_to_msg(latent, self.state["generation"], stamp_of(image)))
            self.state["frames"] += 1
