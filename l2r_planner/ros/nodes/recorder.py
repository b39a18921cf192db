"""Writes topics to an MCAP bag as they are, without decoding them. It publishes none."""

import time
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from l2r_planner.core.errors import ConfigError, MissingDependencyError
from l2r_planner.logs import rostypes
from l2r_planner.logs.writer import BagWriter
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import raw_stamp
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.tap import Tap, take
from l2r_planner.ros.topics import info_beside

_OWN_TOPICS = (names.MASK, names.LATENT, names.COMMAND, names.DRIVE, names.DECISION, names.PLAN)
_RECORD_TOPICS = (names.DECISION, names.EPISODE, names.PLAN, names.GATE)
_LOOK_S, _SETTLING_S, _FLUSH_S = 0.2, 0.4, 1.0
_LAST_WORDS_S, _DRAIN_S = 0.2, 4.0


class RecorderNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        record, job = self.options.record, self.options.job
        if not record.bag:
            raise ConfigError("the parameter `record.bag` is not set; give the new bag's folder")
        camera, own = self.topics.camera, []
        if job not in ("record", "car"):
            simulated = [info_beside(camera), names.EPISODE, names.LABELLED_MASK]
            simulated += [names.APPLIED] * self.options.realtime
            own = [camera, self.topics.odometry, *_OWN_TOPICS, *simulated * (job != "replay")]
        given = record.topics.replace(",", " ").split()
        self._wanted = {self.resolve_topic_name(topic) for topic in given or own}
        self._stamped, self._is_closing = bool(own) and not given, False
        self._known: set[str] = set()
        self._subscribed_s = time.monotonic()
        self.state |= {"messages": 0, "listening": False}
        rostypes.typestore()  # It takes a moment, which must not fall between two topics.
        path = Path(record.bag).expanduser()
        if job == "car" and path.exists():  # It has been started again.
            later = (path.with_stem(f"{path.stem}_{number}") for number in count(2))
            path = next(each for each in later if not each.exists())
        self._bag = BagWriter(path)
        self.every(_LOOK_S, self._look)
        self.every(_FLUSH_S, self._bag.flush)

    def close(self) -> None:
        """What still waits in the queues belongs in the bag."""
        self._is_closing = True
        try:
            time.sleep(_LAST_WORDS_S)
            deadline_s = time.monotonic() + _DRAIN_S
            while time.monotonic() < deadline_s and sum(map(self._take, self._recording)):
                pass
        finally:
            self._bag.close()
        counts = ", ".join(f"{total:,} on {topic}" for topic, total in self._bag.counts.items())
        missing = "".join(f"; nothing came on {t}" for t in self._wanted - self._bag.counts.keys())
        self.get_logger().info(f"{self._bag.path} has {counts or 'no messages'}{missing}")

    @property
    def _recording(self) -> list[Any]:
        return [each for each in self.subscriptions if each.raw]

    def _take(self, subscription: Any) -> bool:
        if data := take(subscription):
            subscription.callback(data)
        return bool(data)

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
        kind = sources[0].topic_type
        package, _, name = kind.rpartition("/")
        try:
            message_type = getattr(import_module(package.replace("/", ".")), name)
        except ImportError as error:
            raise MissingDependencyError(f"recording {topic} needs {kind}; install it") from error
        self._bag.add_topic(topic, kind)
        Tap(self, [topic], [message_type], partial(self._write, topic), qos.RECORD.depth, raw=True)
        self._known.add(topic)
        self._subscribed_s = time.monotonic()
        self.get_logger().info(f"recording {topic} ({kind})")

    def _write(self, topic: str, data: bytes) -> None:
        """Our own messages are logged at their stamps, as a simulation outruns its recorder."""
        if self.is_active or self._is_closing:
            self._bag.write(topic, raw_stamp(data) if self._stamped else self.now_ns(), data)
            self.state["messages"] += 1
