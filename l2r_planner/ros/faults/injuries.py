"""Each fault that the gate must stop for, and how to cause it."""

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import Image, Joy

from l2r_planner.core.types import Action, Odometry, Pixels
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.faults.rig import Rig
from l2r_planner.sim.simulator import Simulator

Cause = Callable[[], None]
_FAR_M, _FOREIGN_S = 3000.0, 0.07


class Injury(NamedTuple):
    prepare: Callable[[Rig], AbstractContextManager[Cause]]
    """Gives the call that causes it, and mends it on leaving."""
    reasons: tuple[str, ...]
    """What the gate may say."""
    latches: bool = True
    silences_gate: bool = False


def _part(name: str, failed: Any) -> Callable[[Rig], AbstractContextManager[Cause]]:
    @contextmanager
    def prepare(rig: Rig) -> Iterator[Cause]:
        yield partial(setattr, rig.car, name, failed)
        rig.car.mend()
        rig.car.by_hand = False

    return prepare


@contextmanager
def _frozen(rig: Rig) -> Iterator[Cause]:
    last = [rig.car.world.observe().frame]

    def kept(frame: Pixels) -> Pixels:
        last[0] = frame
        return frame

    rig.car.camera = kept
    yield partial(setattr, rig.car, "camera", lambda _: last[0])
    rig.car.mend()


@contextmanager
def _in_a_field(rig: Rig) -> Iterator[Cause]:
    world = rig.car.world
    assert isinstance(world, Simulator)

    def far_away(_: Pixels) -> Pixels:
        car, world.car = world.car, replace(world.car, x_m=world.car.x_m + _FAR_M)
        frame, world.car = world.observe().frame, car
        return frame

    with _part("camera", far_away)(rig) as cause:
        yield cause


def _foreign(
    kind: type, topic: str, make: Callable[[Rig], Any]
) -> Callable[[Rig], AbstractContextManager[Cause]]:
    """Another publisher's messages. One alone could be passed over for a newer, good one."""

    @contextmanager
    def prepare(rig: Rig) -> Iterator[Cause]:
        name = rig.car.resolve_topic_name(topic)
        found = (each for each in rig.car.publishers if each.topic_name == name)
        if (publisher := next(found, None)) is None:
            publisher = rig.car.create_publisher(kind, topic, qos.STREAM)
            rig.pause(1.0)
        timers = []

        def cause() -> None:
            publisher.publish(make(rig))
            timers.append(rig.car.create_timer(_FOREIGN_S, lambda: publisher.publish(make(rig))))

        yield cause
        rig.car.destroy_timer(timers[0])

    return prepare


def _latent(value: float, later: int) -> Callable[[Rig], Any]:
    def make(rig: Rig) -> Any:
        generation = rig.state("encoder", "generation") + later
        return messages.latent_to_msg(np.full(26, value), generation, rig.car.now_ns())

    return make


def _signalled(node: str, number: int) -> Callable[[Rig], AbstractContextManager[Cause]]:
    @contextmanager
    def prepare(rig: Rig) -> Iterator[Cause]:
        child = rig.nodes.children[node]
        yield partial(child.send_signal, number)
        if number == signal.SIGSTOP:
            child.send_signal(signal.SIGCONT)
        else:
            rig.wait(lambda: child.poll() is not None, f"{node} to end")
            rig.nodes.restart()

    return prepare


def killed(node: str) -> Injury:
    return Injury(_signalled(node, signal.SIGKILL), ("node_died",))


def _gate_signalled(number: int) -> Injury:
    return Injury(_signalled(names.GATE_NODE, number), ("gate_restarted",), silences_gate=True)


def _no_command(rig: Rig) -> Joy:
    return messages.action_to_msg(Action(math.nan, 0), rig.car.now_ns())


INJURIES = {
    "camera silent": Injury(_part("camera", lambda _: None), ("stale_camera",)),
    "odometry silent": Injury(_part("odometer", lambda _: None), ("stale_odometry",)),
    "planner hung": Injury(_signalled("planner", signal.SIGSTOP), ("stale_command",)),
    "heartbeat silent": Injury(_part("has_buttons", False), ("stale_heartbeat",)),
    "black frames": Injury(_part("camera", np.zeros_like), ("black_frames",)),
    "frozen frames": Injury(_frozen, ("frozen_frames",)),
    "no road": Injury(_in_a_field, ("no_road",)),
    "NaN odometry": Injury(_part("odometer", lambda _: Odometry(math.nan, 0)), ("not_finite",)),
    "NaN latent": Injury(_foreign(Image, names.LATENT, _latent(math.nan, 0)), ("not_finite",)),
    "NaN command": Injury(_foreign(Joy, names.COMMAND, _no_command), ("not_finite",)),
    "wrong generation": Injury(_foreign(Image, names.LATENT, _latent(0, 7)), ("wrong_generation",)),
    "enable released": Injury(_part("enabled", False), ("not_enabled",), latches=False),
    "takeover": Injury(_part("by_hand", True), ("takeover",)),
    "SIGINT to the gate": _gate_signalled(signal.SIGINT),
    "SIGTERM to the gate": _gate_signalled(signal.SIGTERM),
    **{f"kill -9 {node}": killed(node) for node in (*names.THINKERS, "black_box")},
    "gate hung": Injury(_signalled(names.GATE_NODE, signal.SIGSTOP), ("gate_stalled",), True, True),
    "kill -9 the gate": _gate_signalled(signal.SIGKILL),
}
