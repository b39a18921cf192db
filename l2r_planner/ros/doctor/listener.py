"""Hears a live graph for a few seconds. It publishes nothing."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.config import Config
from l2r_planner.core.settings import flatten, override
from l2r_planner.ros import messages, names
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.options import GraphOptions, split_options
from l2r_planner.ros.tap import Tap, type_name
from l2r_planner.ros.topics import COMPRESSED, Topics, info_beside

_DISCOVERY_S = 4.0  # Fast DDS announces itself every 3 s.


class Heard(NamedTuple):
    at_s: float
    age_s: float | None
    """By its stamp."""
    stamp_ns: int
    message: Any


class Listener(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("doctor", namespace=namespace, start_parameter_services=False)
        self.taps: dict[str, Tap] = {}
        self.heard: dict[str, list[Heard]] = defaultdict(list)
        """By the part that a topic plays. Of the pictures, only the last is kept."""

    def spin_until(self, done: Callable[[], Any], span_s: float) -> None:
        until_s = time.monotonic() + span_s
        while not done() and time.monotonic() < until_s:
            rclpy.spin_once(self, timeout_sec=0.02)

    def call(self, kind: Any, service: str, request: Any) -> Any:
        """None if nobody answers."""
        client = self.create_client(kind, service)
        self.spin_until(client.service_is_ready, _DISCOVERY_S)
        if not client.service_is_ready():
            return None
        answer = client.call_async(request)
        self.spin_until(answer.done, _DISCOVERY_S)
        return answer.result()

    def settings(self) -> tuple[GraphOptions, Config] | None:
        """Those in force in the graph, if there is one."""
        wanted = [*flatten(GraphOptions()), *flatten(Config())]
        request = GetParameters.Request(names=wanted)
        answer = self.call(GetParameters, f"{names.GATE_NODE}/get_parameters", request)
        if answer is None:
            return None
        options, rest = split_options(
            dict(zip(wanted, map(parameter_value_to_python, answer.values), strict=False))
        )
        return options, override(Config(), rest)

    def hear(self, options: GraphOptions, config: Config, span_s: float) -> None:
        topics = Topics.of(options.vehicle, self.get_namespace())
        drive = DriveMessages(options.vehicle.message, config.controls).kind
        camera = self._remapped(names.THINKERS[0], topics.camera, (Image, CompressedImage))
        parts: dict[str, tuple[str, list[type]]] = {
            "camera": (camera, [Image, CompressedImage]),
            "camera_info": (info_beside(camera), [CameraInfo]),
            "odometry": (
                topics.odometry and self._remapped(names.GATE_NODE, topics.odometry, (Odometry,)),
                [Odometry],
            ),
            "enable": (topics.joy, [Joy]) if topics.joy else (names.ENABLE, [Bool]),
            "manual": (topics.manual, [drive]),
            "mask": (names.MASK, [Image]),
            "command": (names.COMMAND, [Joy]),
            "drive": (topics.drive or names.DRIVE, [drive]),
            "decision": (names.DECISION, [DiagnosticArray]),
            "diagnostics": (names.DIAGNOSTICS, [DiagnosticArray]),
        }
        for part, (topic, kinds) in parts.items():
            if topic:
                found = [self.resolve_topic_name(topic)]
                found += [found[0] + COMPRESSED] * (part == "camera")
                self.taps[part] = Tap(self, found, kinds, partial(self._keep, part), 50)
        timer = self.create_timer(0.25, self._look)
        self.spin_until(
            lambda: all(self.heard[part] for part in ("camera", "mask", "drive")), _DISCOVERY_S
        )
        self.spin_until(lambda: False, span_s)
        timer.cancel()

    def _look(self) -> None:
        for tap in self.taps.values():
            tap.look()

    def _remapped(self, node: str, topic: str, kinds: tuple[type, ...]) -> str:
        """What a node has subscribed to in place of `topic`."""
        if (node, self.get_namespace()) not in self.get_node_names_and_namespaces():
            return topic
        held = self.get_subscriber_names_and_types_by_node(node, self.get_namespace())
        return next((name for name, types in held if types[0] in map(type_name, kinds)), topic)

    def _keep(self, part: str, message: Any) -> None:
        stamp_ns = messages.stamp_of(message) if hasattr(message, "header") else 0
        age_s = (time.time_ns() - stamp_ns) / 1e9 if stamp_ns else None
        kept = self.heard[part]
        if kept and part in ("camera", "mask"):
            kept[-1] = kept[-1]._replace(message=None)
        kept.append(Heard(time.monotonic(), age_s, stamp_ns, message))
