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
from l2r_planner.vehicle.governor import HALT, Command, asks_to_stop
from l2r_planner.vehicle.supervisor import Supervisor

TICK_S = 0.02
_LAST_STOPS, _LEFT_S, _LEFT_STEER, _WIRING_S = 10, 2.0, 0.5, 2.0
_NO_DEPUTY = Trouble("node_missing", f"{names.DEPUTY_NODE} has not found the vehicle yet")


class SafetyGateNode(GraphNode):
    usual_job = "car"

    def __init__(self) -> None:
        super().__init__(names.GATE_NODE)
        options = self.options
        self._outputs = GateOutputs(self)
        self._supervisor = Supervisor(
            options.gate,
            options.vehicle,
            self.run.config,
            options.timeout_s,
            options.on_a_car,
            is_throttle=options.on_a_car and not self.run.trained().knows_speed(),
        )
        self._hearing = GateInputs(self, self._supervisor, self._outputs.messages, self._judge)
        self._gate, self._status = self._supervisor.gate, Status(State.DISARMED)
        self._frame_ns, self._left_s, self._stop_s = 0, -math.inf, -math.inf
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
        self._commands = self.tap(Joy, names.COMMAND, self._on_command)
        self.create_service(Trigger, names.CLEAR_FAULT, self._on_clear)
        self.create_service(Trigger, names.STEER_LEFT, self._on_steer_left)
        if options.realtime:
            self.every(TICK_S, self._tick)
            self.every(_WIRING_S, self._check_wiring)
        if options.gate.mode == "shadow":
            self.get_logger().info("the mode shadow sends nothing; name steering or full to drive")

    def close(self) -> None:
        """Several stops, as the last message of a process that ends may be lost."""
        if not self.options.realtime:
            return self._outputs.send(HALT, HALT, self._frame_ns, self._frame_ns)
        self._supervisor.shut_down(time.monotonic())
        self._left_s, stops = -math.inf, 0
        while (stops := stops + 1) <= _LAST_STOPS or self._supervisor.braking_s():
            self._send()
            time.sleep(TICK_S)
        if self._logbook:
            self._logbook.close()
        if self._deputy:
            self._deputy.close()

    def activity_changed(self) -> None:
        self._gate.switch.reset()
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
        self._hearing.update(None if self._has_deputy() else _NO_DEPUTY)
        was, status = self._status, self._gate.status
        if was.state is State.DRIVING and status.state is not State.DRIVING:
            self._send()
        if self._logbook:
            self._logbook.follow(status, time.monotonic())
        self._announce(status)

    def _has_deputy(self) -> bool:
        """A car does not start until a deputy could stop it."""
        deputy = self._deputy
        if self._gate.status.state is State.DRIVING:
            return True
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
        if not self.options.realtime:
            return
        now_s = time.monotonic()
        if asks_to_stop(action):
            self._stop_s = now_s
        elif not is_new:
            return
        elif len(self._commands.senders) > 1 and now_s - self._stop_s < self.options.timeout_s:
            action = action._replace(accel=STOP.accel)  # Another publisher has asked for a stop.
        applied = self._supervisor.take(now_s, action, self._hearing.share)
        self._send()
        if is_new and (applied := applied or self._hearing.manual_action()):
            self._note(action, applied)

    def _answer_in_lock_step(self) -> None:
        """The simulator waits, so nothing can be late; the gate only caps and converts."""
        self._announce(Status(State.DRIVING if self.is_active else State.DISARMED, "lock_step"))
        if self._unanswered and self._hearing.has_odometry_for(self._frame_ns):
            action, self._unanswered, governor = self._unanswered, None, self._supervisor.governor
            speed_mps = self._hearing.odometry_at(self._frame_ns).speed_mps
            self._note(action, governor.take(action, speed_mps).action)
            command = governor.output(self.scale.step_s)
            self._outputs.send(command, command, self._frame_ns, self._frame_ns)

    def _note(self, planned: Action, applied: Action) -> None:
        stamp_ns = self._frame_ns
        if self.options.realtime or applied != planned:
            self._applied.publish(messages.action_to_msg(applied, stamp_ns))
        if self._logbook:
            is_ours, taken_ns = self._status.state is State.DRIVING, self._taken_ns
            latency_s = (self.now_ns() - taken_ns) / NS_PER_S * is_ours
            self._logbook.add(
                Entry(stamp_ns, applied, self._hearing.odometry_at(taken_ns), latency_s)
            )

    @property
    def _taken_ns(self) -> int:
        """When the last command's frame was taken, by this host's clock."""
        return self._hearing.stamps.on_clock(self._frame_ns)

    def _send(self) -> None:
        now_s = time.monotonic()
        commands = self._supervisor.output(now_s)
        drives = self._gate.status.state is State.DRIVING
        if now_s - self._left_s < _LEFT_S and self._supervisor.stands(now_s):
            commands = _steered_left(commands[0]), _steered_left(commands[1])
        is_planned = drives and commands[0] != HALT
        stamp_ns = self._taken_ns if is_planned else self.now_ns()
        self._outputs.send(*commands, self._frame_ns, stamp_ns)
        if self._deputy:
            self._deputy.beat(self._supervisor.braking_s())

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
        elif not self._supervisor.stands(time.monotonic()):
            response.message = "the car must stand, by odometry that is fresh, with enable released"
        else:
            self._left_s, response.success = time.monotonic(), True
            response.message = f"steering left for {_LEFT_S:g} s"
        return response


def _steered_left(command: Command) -> Command:
    return command._replace(action=command.action._replace(steer=_LEFT_STEER))
