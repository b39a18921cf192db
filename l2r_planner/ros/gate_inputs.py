"""What the gate hears beside the planner's commands, and what it makes of that."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.plan import Phase
from l2r_planner.core.types import NO_ODOMETRY, NS_PER_S, Action, Odometry
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, unpack
from l2r_planner.vehicle.gate import Gate, State, Trouble
from l2r_planner.vehicle.odometer import Odometer
from l2r_planner.vehicle.roll import HealthRecord, Roll, this_host
from l2r_planner.vehicle.wiring import Signals

_BACKWARDS_MPS, _STARTING_SHARE = -0.5, 0.5
_RIVAL_S, _RIVAL = 1.0, Trouble("second_gate", "another gate runs in this namespace")
_UNFAMILIAR = Trouble("unfamiliar", "the memory has nothing like these views")


class GateInputs:
    """Keeps `gate` informed, and calls `changed` after each input that may stop the car."""

    def __init__(self, node: GraphNode, drives: DriveMessages, changed: Callable[[], None]) -> None:
        options = node.options
        self._node, self._drives, self._changed = node, drives, changed
        streams = ["camera", *["odometry"] * options.vehicle.has_odometry, "command"]
        self.gate = Gate(options.gate, options.timeout_s, streams)
        self.gate.troubles["nodes"] = None  # First, as it is the cause of most else.
        self.roll = Roll(n for n in options.nodes if n not in (names.GATE_NODE, *names.CONDUCTORS))
        self.boot, self._odometer = time.time_ns(), Odometer()
        self._stamps: dict[str, int] = {}
        self._phase, self._is_new = Phase.RACE, True
        self._odometry_s, self._looked_s, self._doubt_s = -math.inf, time.monotonic(), 0.0
        self._rival_s = -math.inf
        self._manual: tuple[float, Signals | None] = -math.inf, None
        node.tap_odometry(self._on_odometry)
        if options.realtime:
            self._listen()

    @property
    def speed_mps(self) -> float:
        """NaN unless the odometry is fresh."""
        is_fresh = time.monotonic() - self._odometry_s < self._node.options.timeout_s
        is_held = is_fresh or not self._node.options.realtime
        return (
            self.odometry_at(self._stamps["odometry"]).speed_mps
            if self._odometer and is_held
            else math.nan
        )

    @property
    def share(self) -> float:
        """Of the top speed; it falls while the views are unfamiliar."""
        lost_s = self._node.options.gate.lost_s
        return 1 - self._doubt_s / lost_s if lost_s else 1.0

    def odometry_at(self, stamp_ns: int) -> Odometry:
        return self._odometer.at(stamp_ns) if self._odometer else NO_ODOMETRY

    def has_odometry_for(self, stamp_ns: int) -> bool:
        return not self._node.topics.odometry or self._odometer.has_reached(stamp_ns)

    def manual_action(self) -> Action | None:
        at_s, signals = self._manual
        if signals is None or time.monotonic() - at_s > self._node.options.timeout_s:
            return None
        return self._node.wiring.action(signals, self.speed_mps, self._node.scale.step_s)

    def heard(self, stream: str, stamp_ns: int) -> bool:
        """Whether it is new: a message that repeats its stamp keeps nothing alive."""
        if self._stamps.get(stream) == stamp_ns:
            return False
        self._stamps[stream] = stamp_ns
        self.gate.heard(stream, time.monotonic())
        age_s, most_s = (
            (self._node.now_ns() - stamp_ns) / NS_PER_S,
            self._node.options.gate.max_age_s,
        )
        told = f"the {stream}'s stamps are over {most_s:g} s from this clock; see gate.max_age_s"
        self.gate.troubles[f"age of {stream}"] = (
            Trouble(f"stale_{stream}", told) if most_s and abs(age_s) > most_s else None
        )
        return True

    def look(self) -> None:
        """At a fixed rate."""
        now_s, lost_s = time.monotonic(), self._node.options.gate.lost_s
        self.roll.look(now_s)
        self.gate.troubles["rival"] = _RIVAL if now_s - self._rival_s < _RIVAL_S else None
        is_lost = any(record.lost for record in self.roll.records.values())
        doubt_s = self._doubt_s + (now_s - self._looked_s) * (1 if is_lost else -1)
        self._looked_s, self._doubt_s = now_s, max(0.0, min(doubt_s, lost_s))
        gives_up = lost_s and self._doubt_s >= lost_s
        self.gate.troubles["views"] = _UNFAMILIAR if gives_up else None
        if self._phase is Phase.STRAIGHT:  # Phase I has no masks.
            self.gate.heard("camera", now_s)

    def update(self, unready: Trouble | None) -> None:
        # A simulator's training starts some episodes facing the grass.
        self.gate.troubles["nodes"] = self.roll.trouble("" if self._phase.races else "no_road")
        not_yet = self.roll.not_ready() or (_UNFAMILIAR if self.share < _STARTING_SHARE else None)
        state = self.gate.update(time.monotonic(), not_yet or unready).state
        self._is_new &= state not in (State.DRIVING, State.FAULT)

    def _listen(self) -> None:
        node = self._node
        node.listen(Image, names.MASK, self._on_mask, qos.NEWEST)
        node.listen(DiagnosticArray, names.HEALTH, self._on_health, qos.RECORD)
        node.tap(self._drives.kind, node.topics.manual, self._on_manual, needed=False)
        if node.topics.joy:
            node.tap(Joy, node.topics.joy, self._on_joy)
        else:
            node.tap(Bool, names.ENABLE, lambda message: self._on_enable(message.data))
        if not node.options.on_a_car:
            node.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)

    def _on_mask(self, message: Image) -> None:
        self.heard("camera", messages.stamp_of(message))

    def _on_plan(self, message: DiagnosticArray) -> None:
        self._phase = unpack(PlanRecord, message).phase

    def _on_health(self, message: DiagnosticArray) -> None:
        record = unpack(HealthRecord, message)
        self.roll.add(record, time.monotonic())
        if record.node == names.GATE_NODE and (record.host, record.pid) != (
            this_host(),
            os.getpid(),
        ):
            self._rival_s = time.monotonic()
        if self._is_new and record.gate not in (None, self.boot):
            self.gate.latch(Trouble("gate_restarted", "the gate before this one has ended"))
        self._changed()

    def _on_odometry(self, stamp_ns: int, odometry: Odometry) -> None:
        trouble = None
        if not math.isfinite(sum(odometry)):
            trouble = Trouble("not_finite", "the odometry is not finite")
        elif self.heard("odometry", stamp_ns):
            self._odometer.add(stamp_ns, odometry)
            self._odometry_s = time.monotonic()
        if odometry.speed_mps < _BACKWARDS_MPS and self._node.options.on_a_car:
            trouble = Trouble("backwards", "the car reverses, or controls.speed_sign is wrong")
        if trouble != self.gate.troubles.get("odometry") or not self._node.options.realtime:
            self.gate.troubles["odometry"] = trouble
            self._changed()

    def _on_enable(self, enabled: bool) -> None:
        self.gate.enable(enabled, time.monotonic())
        self._changed()

    def _on_joy(self, message: Joy) -> None:
        vehicle = self._node.options.vehicle
        held = {number for number, pressed in enumerate(message.buttons) if pressed}
        self.gate.enable(vehicle.enable_button in held, time.monotonic())
        if vehicle.takeover_button in held:
            self.gate.person_drives(time.monotonic())
        self._changed()

    def _on_manual(self, message: Any) -> None:
        self._manual = time.monotonic(), (signals := self._drives.read(message))
        if not signals.is_neutral:
            self.gate.person_drives(time.monotonic())
            self._changed()
