"""Writes topics to an MCAP bag as they are, without decoding them. It publishes none."""

import struct
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from l2r_planner.core.errors import ConfigError, MissingDependencyError
from l2r_planner.core.types import NS_PER_S
from l2r_planner.logs import rostypes
from l2r_planner.logs.writer import BagWriter
from l2r_planner.ros import names, qos
from l2r_planner.ros.node import GraphNode

_OWN_TOPICS = (
    *(names.CAMERA, names.ODOMETRY, names.MASK, names.LATENT),
    *(names.COMMAND, names.DRIVE, names.DECISION, names.PLAN),
)
_SIMULATOR_TOPICS = (names.CAMERA_INFO, names.EPISODE, names.LABELLED_MASK)
_RECORD_TOPICS = (names.DECISION, names.EPISODE, names.PLAN)
_LOOK_S, _SETTLING_S, _FLUSH_S = 0.2, 0.4, 1.0
_LAST_WORDS_S, _DRAIN_S = 0.2, 4.0
_STAMP = struct.Struct("<4xiI")


class RecorderNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        record, job = self.options.record, self.options.job
        if not record.bag:
            raise ConfigError("the parameter `record.bag` is not set; give the new bag's folder")
        own = [] if job == "record" else [*_OWN_TOPICS, *_SIMULATOR_TOPICS * (job != "replay")]
        given = record.topics.replace(",", " ").split()
        self._wanted = {self.resolve_topic_name(topic) for topic in given or own}
        self._stamped = job != "record" and not given
        self._known: set[str] = set()
        self._subscribed_s = time.monotonic()
        self.state |= {"messages": 0, "listening": False}
        rostypes.typestore()  # It takes a moment, which must not fall between two topics.
        self._bag = BagWriter(Path(record.bag).expanduser())
        self.every(_LOOK_S, self._look)
        self.every(_FLUSH_S, self._bag.flush)

    def close(self) -> None:
        """What still waits in the queues belongs in the bag."""
        try:
            time.sleep(_LAST_WORDS_S)
            deadline_s = time.monotonic() + _DRAIN_S
            while time.monotonic() < deadline_s and sum(map(self._take, self._taps)):
                pass
        finally:
            self._bag.close()
        counts = ", ".join(f"{count:,} on {topic}" for topic, count in self._bag.counts.items())
        missing = "".join(f"; nothing came on {t}" for t in self._wanted - self._bag.counts.keys())
        self.get_logger().info(f"{self._bag.path} has {counts or 'no messages'}{missing}")

    @property
    def _taps(self) -> list[Any]:
        return [each for each in self.subscriptions if each.raw]

    def _take(self, subscription: Any) -> bool:
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, True)
        if taken:
            subscription.callback(taken[0])
        return bool(taken)

    def _look(self) -> None:
        """With no topics named, it takes every one that `import` could use."""
        for topic, kinds in self.get_topic_names_and_types():
            is_record = kinds[0] == rostypes.DIAGNOSTICS and topic.endswith(_RECORD_TOPICS)
            is_of_use = is_record or kinds[0] in rostypes.VEHICLE_TYPES
            fits = topic in self._wanted if self._wanted else is_of_use
            sources = (
                self.get_publishers_info_by_topic(topic)
                if fits and topic not in self._known
                else []
            )
            if sources:
                self._subscribe(topic, sources)
        if awaited := sorted(self._wanted - self._known) or ["any topic"] * (not self._known):
            if time.monotonic() - self._subscribed_s > 10 * _SETTLING_S:
                self.warn(f"no publisher yet on {', '.join(awaited)}")
        elif time.monotonic() - self._subscribed_s > _SETTLING_S:  # Publishers learn of us later.
            self.state["listening"] = True

    def _subscribe(self, topic: str, sources: list[Any]) -> None:
        kind, profiles = sources[0].topic_type, [each.qos_profile for each in sources]
        package, _, name = kind.rpartition("/")
        try:
            message_type = getattr(import_module(package.replace("/", ".")), name)
        except ImportError as error:
            raise MissingDependencyError(f"recording {topic} needs {kind}; install it") from error
        queue = QoSProfile(depth=qos.RECORD.depth)
        if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in profiles):
            queue.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in profiles):
            queue.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._bag.add_topic(topic, kind)
        self.create_subscription(message_type, topic, partial(self._write, topic), queue, raw=True)
        self._known.add(topic)
        self._subscribed_s = time.monotonic()
        self.get_logger().info(f"recording {topic} ({kind})")

    def _write(self, topic: str, data: bytes) -> None:
        """Our own messages are logged at their stamps, as a simulation outruns its recorder."""
        at_ns = self.now_ns()
        if self._stamped:
            seconds, nanoseconds = _STAMP.unpack_from(data)
            at_ns = seconds * NS_PER_S + nanoseconds
        self._bag.write(topic, at_ns, data)
        self.state["messages"] += 1
