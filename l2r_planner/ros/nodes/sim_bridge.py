"""The built-in simulator as a node: in lock-step with the planner, or in real time."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMsg
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Joy
from std_srvs.srv import Trigger

from l2r_planner.core.errors import PlannerError
from l2r_planner.core.plan import Phase
from l2r_planner.core.types import STEP_S, STOP, Action
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, StepRecord, pack, unpack
from l2r_planner.sim.camera import FOCAL_PX, HEIGHT, WIDTH
from l2r_planner.sim.simulator import RESPAWN_S, Simulator, simulator_cache

_RESEND_S = 1.0


class SimBridgeNode(GraphNode):
    _simulator: Simulator
    _running: PlanRecord

    def __init__(self) -> None:
        super().__init__("sim_bridge")
        self.state |= {"ticket": None, "driving": False, "step": 0, "unanswered": 0}
        self._simulators = simulator_cache()
        self._plan: PlanRecord | None = None
        self._start_ns = self._stamp_ns = 0
        self._sent_s = self._heard_s = 0.0  # Steady times of the last frame and the last command.
        self._action = STOP
        self._latency_ms: float | None = None
        self._pause_ticks = 0
        self._frames = self.create_publisher(Image, names.CAMERA, qos.STREAM)
        self._info = self.create_publisher(CameraInfo, names.CAMERA_INFO, qos.STREAM)
        self._odometry = self.create_publisher(OdometryMsg, names.ODOMETRY, qos.STREAM)
        self._labelled = self.create_publisher(Image, names.LABELLED_IMAGE, qos.STREAM)
        self._labels = self.create_publisher(Image, names.LABELLED_MASK, qos.STREAM)
        self._steps = self.create_publisher(DiagnosticArray, names.EPISODE, qos.RECORD)
        if not self.options.realtime:
            self._ticks = self.create_publisher(Clock, names.CLOCK, qos.STREAM)
        self._timer = self.every(STEP_S, self._keep_time if self.options.realtime else self._resend)
        self.listen(Joy, names.DRIVE, self._on_drive, qos.STREAM)
        self.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)
        self.create_service(Trigger, names.START_EPISODE, self._on_start)

    def _on_plan(self, message: DiagnosticArray) -> None:
        self._plan = unpack(PlanRecord, message)
        self.report(ticket=self._plan.ticket)

    def _on_start(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._plan is None or self.state["driving"]:
            response.message = "an episode is running" if self._plan else "no plan has come yet"
            return response
        try:
            self._simulator = self._simulators(self._plan.track)
        except PlannerError as error:
            response.message = str(error)
            return response
        self._running, self._action = self._plan, STOP
        self._simulator.reset(self._plan)
        self._start_ns = self._stamp_ns + round(RESPAWN_S * messages.NS_PER_S)
        self.report(driving=True, step=0)
        self._timer.reset()
        self._next_frame()
        response.success = True
        return response

    def _on_drive(self, message: Joy) -> None:
        if not self.state["driving"]:
            return
        action, now_s = messages.action_from_msg(message), time.monotonic()
        age_s = (self._stamp_ns - messages.stamp_of(message)) / messages.NS_PER_S
        if age_s == 0 and self._latency_ms is None:
            self._latency_ms = 1000 * (now_s - self._sent_s)
        if not self.options.realtime:
            if age_s == 0:
                self._step(action, 0.0)
        elif age_s < self.options.timeout_s or action == STOP:
            self._action, self._heard_s = action, now_s

    def _resend(self) -> None:
        """Lock-step waits for an answer, so a frame that was lost has to go out again."""
        if self.state["driving"] and time.monotonic() - self._sent_s > _RESEND_S:
            self.state["unanswered"] += 1
            self._send_frame()

    def _keep_time(self) -> None:
        if not self.state["driving"]:
            return
        if self._pause_ticks:
            self._pause_ticks -= 1
            if not self._pause_ticks:
                self._next_frame()
            return
        self.state["unanswered"] += self._latency_ms is None
        if time.monotonic() - self._heard_s > self.options.timeout_s:
            self._action = STOP
        self._step(self._action, min(max(self._heard_s - self._sent_s, 0.0), STEP_S))

    def _step(self, action: Action, late_s: float) -> None:
        outcome = self._simulator.step(action, late_s)
        record = StepRecord(
            **dict(outcome),
            ticket=self._running.ticket,
            phase=self._running.phase,
            step=self.state["step"],
            end=outcome.ending,
            latency_ms=self._latency_ms,
            score=self._simulator.referee.score() if outcome.done else None,
        )
        self._steps.publish(pack(record, self._stamp_ns))
        self.state["step"] += 1
        if outcome.done:
            self.report(driving=False)
        elif outcome.fault and self.options.realtime:
            self._action, self._pause_ticks = STOP, round(RESPAWN_S / STEP_S)
        else:
            self._next_frame()

    def _next_frame(self) -> None:
        if self.options.realtime:
            self._stamp_ns = time.time_ns()
        else:
            self._stamp_ns = self._start_ns + round(self._simulator.time_s * 1000) * 10**6
            self._ticks.publish(Clock(clock=messages.header_at(self._stamp_ns).stamp))
        self._latency_ms = None
        self._send_frame()

    def _send_frame(self) -> None:
        seen = self._simulator.observe()
        header = messages.header_at(self._stamp_ns, messages.CAMERA_FRAME)
        self._sent_s = time.monotonic()
        frame = messages.frame_to_msg(seen.frame, header)
        self._frames.publish(frame)
        if self._running.phase is Phase.STRAIGHT:  # The only true masks that leave the simulator.
            self._labelled.publish(frame)
            self._labels.publish(messages.mask_to_msg(self._simulator.true_mask(), header))
        self._odometry.publish(messages.odometry_to_msg(seen.odometry, self._stamp_ns))
        self._info.publish(messages.camera_info(WIDTH, HEIGHT, FOCAL_PX, header))
