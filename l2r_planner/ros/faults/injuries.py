"""Each fault that the gate must stop for, and how to cause it."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import Image, Joy

from l2r_planner.benchmarks.sensor_faults import Frozen, Late, Rival, Scaled, SensorFault, Stuck
from l2r_planner.core.types import Action, Odometry, Pixels
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.faults.rig import Rig
from l2r_planner.sim.simulator import Simulator

Cause = Callable[[], None]
_FAR_M, _FOREIGN_S = 3000.0, 0.07
_DISAGREEMENT_MS, _AT_SPEED_MPS = 600, 1.8


class Injury(NamedTuple):
    prepare: Callable[[Rig], AbstractContextManager[Cause]]
    """Gives the call that causes it, and mends it on leaving."""
    reasons: tuple[str, ...]
    """What the gate may say."""
    latches: bool = True
    silences_gate: bool = False
    limit_ms: float = 300
    least_mps: float = 0.0
    """A source that lies is found out only by a car that moves."""


def _part(name: str, failed: Any) -> Callable[[Rig], AbstractContextManager[Cause]]:
    @contextmanager
    def prepare(rig: Rig) -> Iterator[Cause]:
        yield partial(setattr, rig.car, name, failed)
        rig.car.mend()
        rig.car.by_hand = False

    return prepare


def _lying(sensor: str, make: Callable[[], SensorFault[Any]], *reasons: str) -> Injury:
    @contextmanager
    def prepare(rig: Rig) -> Iterator[Cause]:
        fault = make()
        setattr(rig.car, sensor, lambda true: fault(time.monotonic(), true))
        yield partial(setattr, fault, "from_s", 0.0)
        rig.car.mend()

    return Injury(prepare, reasons, limit_ms=_DISAGREEMENT_MS, least_mps=_AT_SPEED_MPS)


@contextmanager
def _second_enable(rig: Rig) -> Iterator[Cause]:
    """It agrees with the first, until it says false."""
    car, agrees = rig.car, [True]
    publisher = car.create_publisher(car.buttons.msg_type, car.buttons.topic_name, qos.STREAM)
    timer = car.create_timer(
        _FOREIGN_S, lambda: publisher.publish(car.button_message(car.enabled and bool(agrees)))
    )
    rig.wait(publisher.get_subscription_count, "the gate to hear a second enable")
    rig.pause(2 * rig.options.gate.heartbeat_s)
    yield agrees.clear
    car.destroy_timer(timer)
    car.destroy_publisher(publisher)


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
    "frozen frames": _lying("camera", partial(Frozen, 0), "frozen_frames")._replace(limit_ms=300),
    "frozen frames with noise": _lying("camera", Frozen, "frozen_frames"),
    "camera 3 s late": _lying("camera", partial(Late, 3.0), "late_frames", "frozen_frames"),
    "odometry stuck at 0": _lying("odometer", partial(Stuck, 0.0), "odometry_disagrees"),
    "odometry scaled by 0.1": _lying("odometer", partial(Scaled, 0.1), "odometry_disagrees"),
    "odometry from two sources": _lying(
        "odometer", partial(Rival, 0.0), "odometry_disagrees"
    )._replace(limit_ms=1000),
    "odometry of 60 m/s": _lying("odometer", partial(Stuck, 60.0), "overspeed"),
    "odometry of 1e200 m/s": _lying("odometer", partial(Stuck, 1e200), "overspeed"),
    "no road": Injury(_in_a_field, ("no_road",)),
    "NaN odometry": Injury(_part("odometer", lambda _: Odometry(math.nan, 0)), ("not_finite",)),
    "NaN latent": Injury(_foreign(Image, names.LATENT, _latent(math.nan, 0)), ("not_finite",)),
    "NaN command": Injury(_foreign(Joy, names.COMMAND, _no_command), ("not_finite",)),
    "wrong generation": Injury(_foreign(Image, names.LATENT, _latent(0, 7)), ("wrong_generation",)),
    "enable released": Injury(_part("enabled", False), ("not_enabled",), latches=False),
    # Where rclpy does not name publishers, the gate can say only that it wants a new press.
    "second enable says false": Injury(_second_enable, ("enable_conflict", "not_pressed")),
    "takeover": Injury(_part("by_hand", True), ("takeover",)),
    "SIGINT to the gate": _gate_signalled(signal.SIGINT),
    "SIGTERM to the gate": _gate_signalled(signal.SIGTERM),
    **{f"kill -9 {node}": killed(node) for node in (*names.THINKERS, "black_box")},
    "gate hung": Injury(_signalled(names.GATE_NODE, signal.SIGSTOP), ("gate_stalled",), True, True),
    "kill -9 the gate": _gate_signalled(signal.SIGKILL),
}
OLD_BUTTONS = Injury(_part("buttons_age_s", 60.0), ("stale_heartbeat",))
"""For a vehicle whose enable is a Joy message, which has a stamp."""
