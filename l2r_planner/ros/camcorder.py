"""Films a race from the graph's topics."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from l2r_planner.learning.agent import Mind, Thought
from l2r_planner.report.video import Video
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.join import StampJoin
from l2r_planner.ros.nodes.coach import CoachNode
from l2r_planner.ros.topics import COMPRESSED


class Camcorder:
    """Listens through the coach, from now on."""

    def __init__(self, coach: CoachNode, video: Video) -> None:
        self._coach, self._video = coach, video
        self._generation: int | None = None
        self._filmed_ns, self._camera = 0, coach.topics.camera.removesuffix(COMPRESSED)
        streams: dict[str, tuple[type, Callable[[Any], Any]]] = {
            self._camera: (Image, messages.frame_from_msg),
            names.MASK: (Image, messages.mask_from_msg),
            names.LATENT: (Image, messages.latent_from_msg),
            names.DECISION: (DiagnosticArray, messages.decision_from_msg),
        }
        self._join = StampJoin(streams, capacity=qos.RECORD.depth)
        for topic, (kind, convert) in streams.items():
            coach.listen(kind, topic, self._listener(topic, convert), qos.RECORD)

    def _listener(self, topic: str, convert: Callable[[Any], Any]) -> Callable[[Any], None]:
        def heard(message: Any) -> None:
            stamp_ns = messages.stamp_of(message)
            if stamp_ns > self._filmed_ns and (
                parts := self._join.add(stamp_ns, topic, convert(message))
            ):
                self._filmed_ns = stamp_ns
                self._film(parts)

        return heard

    def _film(self, parts: dict[str, Any]) -> None:
        latent, generation = parts[names.LATENT]
        if generation != self._generation:
            run, self._generation = self._coach.run, generation
            self._video.show_memory(Mind(run.generation(generation), run.config))
        thought = Thought(parts[names.MASK], latent, parts[names.DECISION])
        self._video.add(parts[self._camera], thought)
