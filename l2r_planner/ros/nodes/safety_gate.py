"""The only publisher of drive commands: the planner's, within its caps, or else a stop."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from l2r_planner.core.errors import MessageError
from l2r_planner.core.types import NS_PER_S, STOP, Action
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.deputy import Deputy
from l2r_planner.ros.gate_inputs import GateInputs
from l2r_planner.ros.gate_outputs import GateOutputs
from l2r_planner.ros.logbook import Entry, Logbook
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import GateRecord, StepRecord, pack
from l2r_planner.vehicle.gate import State, Status, Trouble
from l2r_planner.vehicle.governor import HALT, Command, Governor

TICK_S = 0.02
_LAST_STOPS, _LEFT_S, _STANDING_MPS, _WIRING_S = 10, 2.0, 0.1, 2.0
_LEFT = Command(Action(0.5, STOP.accel), 0.0)
_NO_DEPUTY = Trouble("node_missing", f"{names.DEPUTY_NODE} has not found the vehicle yet")


class SafetyGateNode(GraphNode):
    usual_job = "car"

    def __init__(self) -> None:
        super().__init__(names.GATE_NODE)
        options = self.options
        self._outputs = GateOutputs(self)
        self._governor = Governor(options.gate, self.run.config.controls)
        self._hearing = GateInputs(self, self._outputs.messages, self._judge)
        self._gate, self._status = self._hearing.gate, Status(State.DISARMED)
        self._frame_ns, self._sent_s, self._left_s = 0, time.monotonic(), -math.inf
        self._unanswered: Action | None = None
        self._statuses = self.create_publisher(DiagnosticArray, names.GATE, qos.LATCHED)
        self._applied = self.create_publisher(Joy, names.APPLIED, qos.STREAM)
        self._logbook: Logbook | None = None
        if options.on_a_car:
            self._steps = self.create_publisher(DiagnosticArray, names.EPISODE, qos.RECORD)
            self._logbook = Logbook(options.phase, self.scale, self.wiring.takes_speed, self._tell)
        self._deputy: Deputy | None = None
        if options.on_a_car and (stops := self._outputs.stops()):
            self._deputy = Deputy(self.get_namespace(), options.gate.heartbeat_s, stops)
        self.tap(Joy, names.COMMAND, self._on_command)
        self.create_service(Trigger, names.CLEAR_FAULT, self._on_clear)
        self.create_service(Trigger, names.STEER_LEFT, self._on_steer_left)
        if options.realtime:
            self.every(TICK_S, self._tick)
            self.every(_WIRING_S, self._check_wiring)

    def close(self) -> None:
        """Several stops, as the last message of a process that ends may be lost."""
        self._governor.halt()
        for _ in range(_LAST_STOPS if self.options.realtime else 1):
            self._send()
            time.sleep(TICK_S)
        if self._logbook:
            self._logbook.close()
        if self._deputy:
            self._deputy.close()

    def activity_changed(self) -> None:
        self._gate.enable(False, time.monotonic())
        self._judge()
        self.report()

    def verdict(self, problem: str) -> tuple[bytes, str]:
        state, reason, detail = self._status
        if state is State.FAULT:
            return DiagnosticStatus.ERROR, f"fault {reason}: {detail}"
        return super().verdict(problem or (f"waiting: {detail}" if state is State.WAITING else ""))

    def _tick(self) -> None:
        self._hearing.look()
        self.state["has_heard_all"] = self._hearing.roll.is_complete
        self._judge()
        self._send()

    def _judge(self) -> None:
        if not self.options.realtime:
            return self._answer_in_lock_step()
        self._check_pulse(time.monotonic())
        self._hearing.update(None if self._has_deputy() else _NO_DEPUTY)
        was, status = self._status, self._gate.status
        if status.state is not State.DRIVING:
            self._governor.halt()
            if was.state is State.DRIVING:
                self._send()
        if self._logbook:
            self._logbook.follow(status, time.monotonic())
        self._announce(status)

    def _check_pulse(self, now_s: float) -> None:
        silent_s = now_s - self._sent_s
        if self._gate.status.state is State.DRIVING and silent_s > self.options.gate.heartbeat_s:
            self._gate.latch(Trouble("gate_stalled", f"the gate stood still for {silent_s:.2f} s"))
            self._governor.halt()

    def _has_deputy(self) -> bool:
        """A car does not start until a deputy could stop it."""
        deputy = self._deputy
        return not deputy or deputy.is_ready(True) or deputy.is_ready(self._outputs.is_heard)

    def _announce(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            record = GateRecord(**status._asdict(), boot=self._hearing.boot)
            self._statuses.publish(pack(record, self.now_ns()))
            self.report(**status._asdict())
            if self.options.on_a_car or status.state is State.FAULT:
                self.get_logger().info(": ".join(filter(None, status)))

    def _on_command(self, message: Joy) -> None:
        stamp_ns, trouble = messages.stamp_of(message), None
        try:
            action = messages.action_from_msg(message)
        except MessageError as error:
            action, trouble = STOP, Trouble("not_finite", str(error))
        self._gate.troubles["command"], self._frame_ns = trouble, stamp_ns
        is_new = self._hearing.heard("command", stamp_ns)
        if not self.options.realtime:
            self._unanswered = action
        self._judge()
        if self.options.realtime and (is_new or action == STOP):
            drives = self._status.state is State.DRIVING
            applied = self._take(action) if drives else self._hearing.manual_action()
            self._send()
            if applied and is_new:
                self._note(action, applied)

    def _take(self, action: Action) -> Action:
        return self._governor.take(action, self._hearing.speed_mps, self._hearing.share).action

    def _answer_in_lock_step(self) -> None:
        """The simulator waits, so nothing can be late; the gate only caps and converts."""
        self._announce(Status(State.DRIVING if self.is_active else State.DISARMED, "lock_step"))
        if self._unanswered and self._hearing.has_odometry_for(self._frame_ns):
            action, self._unanswered = self._unanswered, None
            self._note(action, self._take(action))
            self._send()

    def _note(self, planned: Action, applied: Action) -> None:
        stamp_ns = self._frame_ns
        if self.options.realtime or applied != planned:
            self._applied.publish(messages.action_to_msg(applied, stamp_ns))
        if self._logbook:
            is_ours = self._status.state is State.DRIVING
            latency_s = (self.now_ns() - stamp_ns) / NS_PER_S * is_ours
            self._logbook.add(
                Entry(stamp_ns, applied, self._hearing.odometry_at(stamp_ns), latency_s)
            )

    def _send(self) -> None:
        now_s, realtime = time.monotonic(), self.options.realtime
        if realtime:  # It may have hung since it judged.
            self._check_pulse(now_s)
        command = self._governor.output(now_s - self._sent_s if realtime else self.scale.step_s)
        stamp_ns = self.now_ns() if realtime and command == HALT else self._frame_ns
        if now_s - self._left_s < _LEFT_S and self._status.state is not State.DRIVING:
            command = _LEFT
        self._outputs.send(command, self._hearing.speed_mps, self._frame_ns, stamp_ns)
        self._sent_s = now_s
        if self._deputy:
            self._deputy.beat()

    def _tell(self, step: StepRecord, stamp_ns: int) -> None:
        self._steps.publish(pack(step, stamp_ns))

    def _check_wiring(self) -> None:
        if problem := self._outputs.problem():
            self.warn(problem)

    def _on_clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        was = self._status
        self._gate.clear()
        self._judge()
        cleared = f"cleared {was.reason}" if was.state is State.FAULT else "there was no fault"
        response.success = True
        response.message = f"{cleared}; now {': '.join(filter(None, self._status))}"
        return response

    def _on_steer_left(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.options.vehicle.message.startswith("twist"):
            response.message = "a Twist cannot steer a car that stands"
        elif self.options.gate.mode == "shadow" or not self.is_active:
            response.message = "the gate is inactive, or in the mode shadow"
        elif self._status.state is State.DRIVING or abs(self._hearing.speed_mps) > _STANDING_MPS:
            response.message = "the car must stand, with enable released"
        else:
            self._left_s, response.success = time.monotonic(), True
            response.message = f"steering left for {_LEFT_S:g} s"
        return response
