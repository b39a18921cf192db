"""A small process beside the gate, which sends its stops if the gate dies or hangs.

It reads the gate's pulse from a pipe, and has no publisher until that fails. Through another pipe
it tells whether it has found the vehicle.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message, serialize_message

from l2r_planner.ros import names
from l2r_planner.ros.context import ros_context

_BEAT, _FAREWELL = b".", b"!"
_ALONE, _FOUND = b"0", b"1"
_TICK_S, _WAKE_S, _LOOK_S = 0.02, 5.0, 0.2


def has_reader(node: Any, topic: str) -> bool:
    """Other than those of ours that only look on."""
    readers = node.get_subscriptions_info_by_topic(topic)
    return any(each.node_name not in names.ONLOOKERS for each in readers)


class Deputy:
    """The gate's end. `stops` are topics, each with the message that stops the vehicle."""

    _child: subprocess.Popen[bytes]
    _said: bytes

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

    def is_ready(self, needs_reader: bool) -> bool:
        assert self._child.stdout
        self._said = (self._child.stdout.read() or self._said)[-1:]
        return self._said == _FOUND or (self._said == _ALONE and not needs_reader)

    def close(self) -> None:
        self._sent(_FAREWELL)
        try:
            self._child.wait(_WAKE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()

    def _start(self) -> None:
        pipe, self._said = subprocess.PIPE, b""
        self._child = subprocess.Popen(
            self._line, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        for end in filter(None, (self._child.stdin, self._child.stdout)):
            os.set_blocking(end.fileno(), False)

    def _sent(self, word: bytes) -> bool:
        assert self._child.stdin
        try:
            self._child.stdin.write(word)
        except BrokenPipeError:
            return False
        return True


def _watch(namespace: str, timeout_s: float, told: list[list[str]], gate: int) -> None:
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

    said, looked_s = b"", 0.0
    while True:
        if time.monotonic() - looked_s > _LOOK_S:
            looked_s, word = time.monotonic(), _FOUND if has_reader(node, told[0][0]) else _ALONE
            with suppress(BrokenPipeError):
                os.write(gate, word * (word != said))
            said = word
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
    # The vehicle may not hear a new gate at once, so it gives way only to one that drives.
    told_by_next: list[Any] = []
    node.create_subscription(DiagnosticArray, names.GATE, told_by_next.append, 1)
    until_s = time.monotonic() + _WAKE_S
    while not any(map(_drives, told_by_next)) and time.monotonic() < until_s:
        stop()
        rclpy.spin_once(node, timeout_sec=_TICK_S)


def _drives(status: Any) -> bool:
    return any((pair.key, pair.value) == ("state", '"driving"') for pair in status.status[0].values)


if __name__ == "__main__":
    for number in (
        signal.SIGINT,
        signal.SIGTERM,
        signal.SIGHUP,
    ):  # These reach the gate too, which then ends it.
        signal.signal(number, signal.SIG_IGN)
    to_gate = os.dup(1)
    os.dup2(2, 1)  # Fast DDS logs to standard output.
    with ros_context([]):
        _watch(*json.loads(sys.argv[1]), gate=to_gate)  # type: ignore[misc]
