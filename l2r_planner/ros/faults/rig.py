"""The nodes of a car, one process each, with a stand-in vehicle and a person to work it."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from l2r_planner.core.errors import GraphError
from l2r_planner.ros import names, qos
from l2r_planner.ros.car import car_nodes
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.faults.stand_in import StandInCar
from l2r_planner.ros.messages import record_from_msg
from l2r_planner.ros.options import GraphOptions, resolve
from l2r_planner.ros.processes import NodeProcesses
from l2r_planner.ros.records import GateRecord, StepRecord, unpack
from l2r_planner.ros.topics import nodes_namespace
from l2r_planner.ros.transport import transport_variables
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.store.run import Run
from l2r_planner.vehicle.gate import State

TRACK = "generated:1"
_PATIENCE_S = 120.0


class Rig:
    def __init__(
        self, options: GraphOptions, run: Run, nodes: NodeProcesses, car: StandInCar
    ) -> None:
        self.options, self.run, self.nodes, self.car = options, run, nodes, car
        self.gate = GateRecord(state=State.DISARMED, reason="", detail="", boot=0)
        self.faults: list[str] = []
        self.states: dict[str, dict[str, Any]] = {}
        """Each node's last diagnostics."""
        self.finished: list[StepRecord] = []
        """The last step of each episode."""
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(car)
        self._clear = car.create_client(Trigger, names.CLEAR_FAULT)
        car.create_subscription(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)
        car.create_subscription(DiagnosticArray, names.EPISODE, self._on_step, qos.RECORD)
        car.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._on_report, qos.RECORD)

    def wait(self, done: Callable[[], Any], what: str, patience_s: float = _PATIENCE_S) -> None:
        until_s = time.monotonic() + patience_s
        while not done():
            self.executor.spin_once(timeout_sec=0.005)
            if time.monotonic() > until_s:
                self.nodes.check()
                raise GraphError(f"waited {patience_s:g} s for {what}; the gate says {self.gate}")

    def pause(self, span_s: float) -> None:
        until_s = time.monotonic() + span_s
        self.wait(lambda: time.monotonic() > until_s, "a pause", span_s + _PATIENCE_S)

    @property
    def is_driving(self) -> bool:
        return self.gate.state is State.DRIVING

    def state(self, node: str, key: str) -> Any:
        return self.states.get(node, {}).get(key)

    def drive(self, patience_s: float = _PATIENCE_S) -> None:
        """Press enable afresh, and clear faults, until the car is told to move."""
        cleared_s, since_s = 0.0, time.monotonic()

        def moves() -> bool:
            nonlocal cleared_s
            self.car.enabled = self.gate.reason not in ("taken_over", "not_pressed")
            if self.gate.state is State.FAULT and time.monotonic() - cleared_s > 0.5:
                cleared_s = time.monotonic()
                self._clear.call_async(Trigger.Request())
            return self.is_driving and self.moved_since(since_s)

        self.wait(moves, "the car to drive", patience_s)

    def release(self) -> None:
        self.car.enabled = False
        self.wait(
            lambda: self.gate.reason == "not_enabled" or self.gate.state is State.FAULT, "a stop"
        )

    def moved_since(self, at_s: float) -> bool:
        return bool(self.car.heard) and self.last_move_s() > at_s

    def last_move_s(self) -> float:
        return next((at_s for at_s, told in reversed(self.car.heard) if told.drive > 0), 0.0)

    def _on_gate(self, message: DiagnosticArray) -> None:
        self.gate = unpack(GateRecord, message)
        self.faults += [self.gate.reason] * (self.gate.state is State.FAULT)

    def _on_step(self, message: DiagnosticArray) -> None:
        step = unpack(StepRecord, message)
        self.finished += [step] * step.done

    def _on_report(self, message: DiagnosticArray) -> None:
        namespace, _, name = message.status[0].name.rpartition("/")
        if namespace == self.car.get_namespace():
            self.states[name] = record_from_msg(message) | {"problem": message.status[0].message}


@contextmanager
def car_rig(
    folder: Path, given: Mapping[str, Any], namespace: str = names.NAMESPACE, track: str = TRACK
) -> Iterator[Rig]:
    """Kept to this host, in a domain of its own. `folder` takes the logs and the black box."""
    folder.mkdir(parents=True, exist_ok=True)
    usual = {"job": "car", "gate.mode": "full", "black_box": str(folder / "black_box")}
    options, run = resolve({**usual, **given})
    with ExitStack() as stack:
        if not rclpy.ok():
            os.environ |= simulation_variables() | transport_variables()
            stack.enter_context(ros_context([]))
        world = stack.enter_context(open_worlds(run.config))(track)
        car = StandInCar(options, run, world, nodes_namespace(namespace))
        stack.callback(car.destroy_node)
        nodes = stack.enter_context(car_nodes(options, run, namespace, folder))
        yield Rig(options, run, nodes, car)
