"""A subscription to others' topics, which takes on the type and the QoS of their publishers."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

_RELIABILITIES = {
    "best_effort": ReliabilityPolicy.BEST_EFFORT,
    "reliable": ReliabilityPolicy.RELIABLE,
}


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def take(subscription: Any) -> Any:
    """The next message that waits, or None; an executor takes only one in each round."""
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return taken[0] if taken else None


class Tap:
    """On the first of `topics` that has a publisher of one of `kinds`; call `look` now and then.

    Best effort hears every publisher, but loses large frames; so it is reliable where it can be.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        kinds: Sequence[type],
        callback: Callable[[Any], None],
        depth: int,
        raw: bool = False,
        reliability: str = "auto",
        names_sender: bool = False,
    ) -> None:
        self._node, self._topics, self._callback = node, topics, callback
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._depth, self._raw, self._forced = depth, raw, _RELIABILITIES.get(reliability)
        self.topic, self.kind, self.problem = topics[0], type_name(kinds[0]), ""
        self.subscription: Any = None
        self._terms: tuple[Any, ...] = ()
        self._heard_s = 0.0
        self._reader = self._on_signed_data if names_sender else self._on_data
        self.sender: bytes | None = None
        """The publisher of the message in hand, if `names_sender` and this rclpy tells it."""
        self.senders: set[bytes] = set()
        self.look()

    def look(self) -> None:
        found = {topic: self._node.get_publishers_info_by_topic(topic) for topic in self._topics}
        self.senders = {bytes(each.endpoint_gid) for each in chain(*found.values())}
        for topic, sources in found.items():
            if fitting := [each for each in sources if each.topic_type in self._kinds]:
                self._follow(topic, fitting[0].topic_type, [each.qos_profile for each in fitting])
                return
        others = sorted({each.topic_type for sources in found.values() for each in sources})
        self.problem = (
            f"{self.topic} is {' and '.join(others)}, not {' or '.join(self._kinds)}"
            if others
            else f"no publisher on {self.topic}"
        )

    def renew_after(self, silence_s: float) -> None:
        """Subscribe anew if nothing comes: a reliable reader that joins late may never catch up."""
        if self.subscription and time.monotonic() - self._heard_s > silence_s:
            self._node.destroy_subscription(self.subscription)
            self.subscription, self._terms = None, ()
            self.look()

    def _on_signed_data(self, data: bytes, info: Mapping[str, Any]) -> None:
        self.sender = (info.get("publisher_gid") or {}).get("data")
        if self.sender:
            self.senders.add(self.sender)
        self._on_data(data)

    def _on_data(self, data: bytes) -> None:
        """A reliable reader that joins a stream of large messages may get one without its start.

        Fast DDS 3.2 tries to decode that for ever, so it is asked only for the bytes.
        """
        if not data:
            return
        try:
            message = data if self._raw else deserialize_message(data, self._kinds[self.kind])
        except (RuntimeError, MemoryError, SystemError, ValueError):
            return
        self._heard_s = time.monotonic()
        self._callback(message)

    def _follow(self, topic: str, kind: str, offers: list[QoSProfile]) -> None:
        is_lossy = any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offers)
        lasts = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
        reliability = self._forced or _RELIABILITIES["best_effort" if is_lossy else "reliable"]
        durability = DurabilityPolicy.TRANSIENT_LOCAL if lasts else DurabilityPolicy.VOLATILE
        if (terms := (topic, kind, reliability, durability)) != self._terms:
            if self.subscription:
                self._node.destroy_subscription(self.subscription)
            self._terms, self.topic, self.kind = terms, topic, kind
            self._heard_s = time.monotonic()
            queue = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
            self.subscription = self._node.create_subscription(
                self._kinds[kind], topic, self._reader, queue, raw=True
            )
        is_matched = self.subscription.get_publisher_count()
        refuses = is_lossy and reliability == ReliabilityPolicy.RELIABLE
        cause = "is best effort, and reliable was asked for" if refuses else "is not connected yet"
        self.problem = "" if is_matched else f"{topic} {cause}"
