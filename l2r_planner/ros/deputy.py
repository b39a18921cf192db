"""A small process beside the gate, which sends its stops if the gate dies, hangs or restarts.

It reads the gate's pulse from a pipe. Through another it tells whether it has found the vehicle.
Its publishers are made at once and stay silent, as finding a reader can take a second.
"""

import json
import math
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message, serialize_message

from l2r_planner.ros import names
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import DISMISSAL, DISMISSAL_S, LAUNCHER
from l2r_planner.ros.tap import take

_FAREWELL = 255  # Any other byte of the pulse is for how many ticks the car may be braked.
_ALONE, _FOUND = b"0", b"1"
_TICK_S, _LOOK_S, _OVERLAP_S, _RESTART_S = 0.02, 0.2, 5.0, 60.0


class Stop(NamedTuple):
    topic: str
    braking: Any
    standing: Any
    """The same message, unless braking on would reverse the vehicle."""


def has_reader(node: Any, topic: str) -> bool:
    """Other than those of ours that only look on."""
    readers = node.get_subscriptions_info_by_topic(topic)
    return any(each.node_name not in names.ONLOOKERS for each in readers)


class Deputy:
    """The gate's end."""

    _child: subprocess.Popen[bytes]
    _said: bytes

    def __init__(self, namespace: str, timeout_s: float, stops: Sequence[Stop]) -> None:
        told = [
            (topic, type(each[0]).__module__, type(each[0]).__name__, *map(_packed, each))
            for topic, *each in stops
        ]
        self._line = [sys.executable, "-m", __name__, json.dumps([namespace, timeout_s, told])]
        self._start()

    def beat(self, braking_s: float) -> None:
        if not self._sent(min(round(braking_s / _TICK_S), _FAREWELL - 1)):
            self._child.wait()
            self._start()

    def is_ready(self, needs_reader: bool) -> bool:
        assert self._child.stdout
        self._said = (self._child.stdout.read() or self._said)[-1:]
        return self._said == _FOUND or (self._said == _ALONE and not needs_reader)

    def close(self) -> None:
        self._sent(_FAREWELL)

    def _start(self) -> None:
        pipe, self._said = subprocess.PIPE, b""
        self._child = subprocess.Popen(
            self._line, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        for end in filter(None, (self._child.stdin, self._child.stdout)):
            os.set_blocking(end.fileno(), False)

    def _sent(self, word: int) -> bool:
        assert self._child.stdin
        try:
            self._child.stdin.write(bytes([word]))
        except BrokenPipeError:
            return False
        return True


def _packed(message: Any) -> str:
    return str(serialize_message(message).hex())


class _Watchdog:
    """The child's end."""

    def __init__(self, namespace: str, told: list[list[str]]) -> None:
        self._node = node = rclpy.create_node(
            names.DEPUTY_NODE, namespace=namespace, start_parameter_services=False
        )
        self._gates = node.create_subscription(DiagnosticArray, names.GATE, lambda _: None, 1)
        self._stops, self._brake_ticks = [], 0
        for topic, module, name, *data in told:
            kind = getattr(import_module(module), name)
            messages = [deserialize_message(bytes.fromhex(each), kind) for each in data]
            self._stops.append((node.create_publisher(kind, topic, 1), *messages))

    def watch(self, timeout_s: float, gate: int) -> bool:
        """Until the gate ends. Returns whether it said farewell."""
        said, looked_s, wait_s = b"", 0.0, timeout_s
        while True:
            if not select.select([0], [], [], wait_s)[0]:
                self._stop()
                wait_s = _TICK_S
                continue
            if not (words := os.read(0, 4096)) or _FAREWELL in words:
                return bool(words)
            self._brake_ticks, wait_s = words[-1], timeout_s
            if time.monotonic() - looked_s > _LOOK_S:
                is_found = has_reader(self._node, self._stops[0][0].topic_name)
                looked_s, word = time.monotonic(), _FOUND if is_found else _ALONE
                with suppress(BrokenPipeError):
                    os.write(gate, word * (word != said))
                said = word

    def stand_in(self, least_s: float) -> None:
        """For `least_s`, and while a launcher may bring a gate back, until that one drives.

        A vehicle may not hear a new gate at once, so the two overlap.
        """
        launcher, started_s, heard_s = os.environ.get(LAUNCHER), time.monotonic(), math.inf
        take(self._gates)  # The last word of the gate that has ended.
        while True:
            self._stop()
            time.sleep(_TICK_S)
            now_s, record = time.monotonic(), take(self._gates)
            heard_s = min(heard_s, now_s) if record else heard_s
            is_launched = launcher and os.path.exists(f"/proc/{launcher}")
            until_s = started_s + (_RESTART_S if is_launched else least_s)
            if (record and _drives(record)) or now_s > min(until_s, heard_s + _OVERLAP_S):
                return

    def _stop(self) -> None:
        for publisher, braking, standing in self._stops:
            message = braking if self._brake_ticks > 0 else standing
            if hasattr(message, "header"):
                message.header.stamp = self._node.get_clock().now().to_msg()
            publisher.publish(message)
        self._brake_ticks -= 1


def _drives(record: Any) -> bool:
    values = {pair.key: json.loads(pair.value) for pair in record.status[0].values}
    return bool(values["state"] == "driving")


def _main(namespace: str, timeout_s: float, told: list[list[str]]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # These are for the gate.
        signal.signal(number, signal.SIG_IGN)
    signal.signal(DISMISSAL, lambda *_: sys.exit())
    to_gate = os.dup(1)
    os.dup2(2, 1)  # Fast DDS logs to standard output.
    with ros_context([]):
        try:
            watchdog = _Watchdog(namespace, told)
            watchdog.stand_in(0.0 if watchdog.watch(timeout_s, to_gate) else _OVERLAP_S)
        finally:  # Fast DDS may spin for ever as it shuts down, and no parent is left to end that.
            signal.alarm(DISMISSAL_S)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
