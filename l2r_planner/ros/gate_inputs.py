"""What the gate hears beside the planner's commands, and what it makes of that."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Bool

from l2r_planner.core.errors import MessageError
from l2r_planner.core.plan import Phase
from l2r_planner.core.types import NO_ODOMETRY, Action, Odometry
from l2r_planner.perception.motion import Motion
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import MotionRecord, PlanRecord, unpack
from l2r_planner.vehicle.gate import State, Trouble
from l2r_planner.vehicle.odometer import Odometer
from l2r_planner.vehicle.roll import HealthRecord, Roll, this_host
from l2r_planner.vehicle.stamps import Stamps
from l2r_planner.vehicle.supervisor import Supervisor
from l2r_planner.vehicle.wiring import Signals

_STARTING_SHARE, _RIVAL_S = 0.5, 1.0
_SECOND_GATE = Trouble("second_gate", "another gate runs in this namespace")
_SIMULATION = Trouble("simulation", "a simulation or a replay runs in this car's namespace")
_UNFAMILIAR = Trouble("unfamiliar", "the memory has nothing like these views")


class GateInputs:
    """Keeps `supervisor` informed, and calls `changed` after each input that may stop the car."""

    def __init__(
        self,
        node: GraphNode,
        supervisor: Supervisor,
        drives: DriveMessages,
        changed: Callable[[], None],
    ) -> None:
        options = node.options
        self._node, self._drives, self._changed = node, drives, changed
        self._supervisor, self._gate = supervisor, supervisor.gate
        self.roll = Roll(n for n in options.nodes if n not in (names.GATE_NODE, *names.CONDUCTORS))
        self.boot, self._odometer = time.time_ns(), Odometer()
        self.stamps = Stamps(options.gate.max_age_s)
        self._phase, self._is_new = Phase.RACE, True
        self._looked_s, self._doubt_s = time.monotonic(), 0.0
        self._rival: tuple[float, Trouble | None] = -math.inf, None
        self._manual: tuple[float, Signals | None] = -math.inf, None
        node.tap_odometry(self._on_odometry)
        if options.realtime:
            self._listen()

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
        speed_mps = self._supervisor.speed_mps(time.monotonic())
        return self._node.wiring.action(signals, speed_mps, self._node.scale.step_s)

    def heard(self, stream: str, stamp_ns: int) -> bool:
        """Whether it is new."""
        if not self.stamps.is_new(stream, stamp_ns):
            return False
        self._gate.heard(stream, time.monotonic())
        clock_ns, most_s = self._node.now_ns(), self._node.options.gate.max_age_s
        if stream == "camera" and self._gate.status.state is not State.DRIVING:
            self.stamps.measure_camera(stamp_ns, clock_ns)
        taken_ns = stamp_ns if stream == "odometry" else self.stamps.on_clock(stamp_ns)
        told = f"the {stream}'s stamps are over {most_s:g} s from this clock; see gate.max_age_s"
        self._gate.troubles[f"age of {stream}"] = (
            Trouble(f"stale_{stream}", told) if self.stamps.is_old(taken_ns, clock_ns) else None
        )
        return True

    def look(self) -> None:
        """At a fixed rate."""
        now_s, lost_s = time.monotonic(), self._node.options.gate.lost_s
        self.roll.look(now_s)
        self._gate.troubles["rival"] = self._rival[1] if now_s - self._rival[0] < _RIVAL_S else None
        self._gate.switch.keep_only(self._enable.senders)
        is_lost = any(record.lost for record in self.roll.records.values())
        doubt_s = self._doubt_s + (now_s - self._looked_s) * (1 if is_lost else -1)
        self._looked_s, self._doubt_s = now_s, max(0.0, min(doubt_s, lost_s))
        gives_up = lost_s and self._doubt_s >= lost_s
        self._gate.troubles["views"] = _UNFAMILIAR if gives_up else None
        if self._phase is Phase.STRAIGHT:  # Phase I has no masks.
            self._gate.heard("camera", now_s)

    def update(self, unready: Trouble | None) -> None:
        # A simulator's training starts some episodes facing the grass.
        self._gate.troubles["nodes"] = self.roll.trouble("" if self._phase.races else "no_road")
        not_yet = self.roll.not_ready() or (_UNFAMILIAR if self.share < _STARTING_SHARE else None)
        state = self._supervisor.judge(time.monotonic(), not_yet or unready).state
        self._is_new &= state not in (State.DRIVING, State.FAULT)

    def _listen(self) -> None:
        node = self._node
        node.listen(Image, names.MASK, self._on_mask, qos.NEWEST)
        node.listen(DiagnosticArray, names.HEALTH, self._on_health, qos.RECORD)
        node.tap(self._drives.kind, node.topics.manual, self._on_manual, needed=False)
        kind, topic = (Joy, node.topics.joy) if node.topics.joy else (Bool, names.ENABLE)
        self._enable = node.tap(kind, topic, self._on_enable, names_sender=True)
        if node.options.on_a_car:
            node.listen(DiagnosticArray, names.MOTION, self._on_motion, qos.STREAM)
        else:
            node.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)

    def _on_motion(self, message: DiagnosticArray) -> None:
        motion = Motion(**dict(unpack(MotionRecord, message)))
        self._supervisor.monitor.add_motion(time.monotonic(), motion)

    def _on_mask(self, message: Image) -> None:
        self.heard("camera", messages.stamp_of(message))

    def _on_plan(self, message: DiagnosticArray) -> None:
        self._phase = unpack(PlanRecord, message).phase

    def _on_health(self, message: DiagnosticArray) -> None:
        record = unpack(HealthRecord, message)
        self.roll.add(record, time.monotonic())
        is_other = (record.host, record.pid) != (this_host(), os.getpid())
        if record.node == names.GATE_NODE and is_other:
            self._rival = time.monotonic(), _SECOND_GATE
        elif record.node in names.SIMULATORS and self._node.options.on_a_car:
            self._rival = time.monotonic(), _SIMULATION
        if self._is_new and record.gate not in (None, self.boot):
            self._gate.latch(Trouble("gate_restarted", "the gate before this one has ended"))
        self._changed()

    def _on_odometry(self, stamp_ns: int, odometry: Odometry) -> None:
        before = self._gate.troubles.get("odometry")
        if not odometry.is_plausible or self.heard("odometry", stamp_ns):
            self._supervisor.add_odometry(time.monotonic(), odometry)
            if odometry.is_plausible:
                self._odometer.add(stamp_ns, odometry)
        if self._gate.troubles.get("odometry") != before or not self._node.options.realtime:
            self._changed()

    def _on_enable(self, message: Bool | Joy) -> None:
        now_s, vehicle, tap = time.monotonic(), self._node.options.vehicle, self._enable
        if self._node.topics.joy:
            held = {number for number, pressed in enumerate(message.buttons) if pressed}
            enabled, takes_over = vehicle.enable_button in held, vehicle.takeover_button in held
        else:
            enabled, takes_over = message.data, False
        if enabled and self._is_stale(message):
            self._node.warn(f"{tap.topic} has old or repeated stamps, which enable nothing")
        else:
            senders = 1 if enabled else self._node.count_publishers(tap.topic)
            self._gate.switch.hear(enabled, now_s, tap.sender, senders)
        if takes_over:
            self._gate.person_drives(now_s)
        self._changed()

    def _is_stale(self, message: Bool | Joy) -> bool:
        """One with no stamp cannot be judged."""
        if not (stamp_ns := self._node.topics.joy and messages.stamp_of(message)):
            return False
        is_new = self.stamps.is_new(f"enable from {self._enable.sender!r}", stamp_ns)
        return not is_new or self.stamps.is_old(stamp_ns, self._node.now_ns())

    def _on_manual(self, message: Any) -> None:
        now_s = time.monotonic()
        try:
            self._manual = now_s, (signals := self._drives.read(message))
        except MessageError:
            self._gate.person_drives(now_s)  # Whatever it was to say, it was not neutral.
            raise
        if not signals.is_neutral:
            self._gate.person_drives(now_s)
            self._changed()
