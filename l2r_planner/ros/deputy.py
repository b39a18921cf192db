"""A small process beside the gate, which sends its stops if the gate dies or hangs.

It reads the gate's pulse from a pipe, and has no publisher until that fails.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message, serialize_message

from l2r_planner.ros import names
from l2r_planner.ros.context import ros_context

_BEAT, _FAREWELL = b".", b"!"
_TICK_S, _WAKE_S = 0.02, 5.0


class Deputy:
    """The gate's end. `stops` are topics, each with the message that stops the vehicle."""

    def __init__(self, namespace: str, timeout_s: float, stops: Sequence[tuple[str, Any]]) -> None:
        told = [
            (topic, type(stop).__module__, type(stop).__name__, serialize_message(stop).hex())
            for topic, stop in stops
        ]
        self._line = [sys.executable, "-m", __name__, json.dumps([namespace, timeout_s, told])]
        self._start()

    def beat(self) -> None:
        if not self._sent(_BEAT):
            self._child.wait()
            self._start()

    def close(self) -> None:
        self._sent(_FAREWELL)
        try:
            self._child.wait(_WAKE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()

    def _start(self) -> None:
        quiet = subprocess.DEVNULL
        self._child = subprocess.Popen(
            self._line, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
        )
        assert self._child.stdin
        os.set_blocking(self._child.stdin.fileno(), False)

    def _sent(self, word: bytes) -> bool:
        assert self._child.stdin
        try:
            self._child.stdin.write(word)
        except BrokenPipeError:
            return False
        return True


def _watch(namespace: str, timeout_s: float, told: list[list[str]]) -> None:
    node = rclpy.create_node(names.DEPUTY_NODE, namespace=namespace, start_parameter_services=False)
    stops = {
        topic: deserialize_message(bytes.fromhex(data), getattr(import_module(module), name))
        for topic, module, name, data in told
    }
    publishers: dict[str, Any] = {}

    def stop() -> None:
        for topic, message in stops.items():
            if topic not in publishers:
                publishers[topic] = node.create_publisher(type(message), topic, 1)
            if hasattr(message, "header"):
                message.header.stamp = node.get_clock().now().to_msg()
            publishers[topic].publish(message)

    while True:
        if not select.select([0], [], [], _TICK_S if publishers else timeout_s)[0]:
            stop()
        elif words := os.read(0, 4096):
            if _FAREWELL in words:
                return
            while publishers:
                node.destroy_publisher(publishers.popitem()[1])
        else:
            break
    stop()
    successors: list[Any] = []
    node.create_subscription(DiagnosticArray, names.GATE, successors.append, 1)
    until_s = time.monotonic() + _WAKE_S
    while not successors and time.monotonic() < until_s:
        stop()
        rclpy.spin_once(node, timeout_sec=_TICK_S)


if __name__ == "__main__":
    for number in (
        signal.SIGINT,
        signal.SIGTERM,
        signal.SIGHUP,
    ):  # These reach the gate too, which then ends it.
        signal.signal(number, signal.SIG_IGN)
    with ros_context([]):
        _watch(*json.loads(sys.argv[1]))
