"""A simulator as a node: in lock-step with the planner, in real time, or at Arrival's own pace."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from l2r_planner.core.config import L2R
from l2r_planner.core.errors import PlannerError
from l2r_planner.core.plan import Outcome
from l2r_planner.core.types import NS_PER_S, STEP_S, STOP, Action
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, StepRecord, pack, unpack
from l2r_planner.ros.sim_driver import SimDriver
from l2r_planner.ros.sim_outputs import SimOutputs
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.world import RESPAWN_S, Spot, World
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.vehicle.wiring import Signals

_RESEND_S, _HEARTBEAT_S = 1.0, 0.05
_ANSWER_S = 0.8 * STEP_S  # After this, Arrival's step goes on with the command before.


class SimBridgeNode(GraphNode):
    _world: World
    _running: PlanRecord
    _spot: Spot | None

    def __init__(self) -> None:
        super().__init__("sim_bridge")
        self.state |= {"ticket": None, "driving": False, "step": 0, "unanswered": 0}
        self._plan: PlanRecord | None = None
        self._start_ns = self._stamp_ns = self._reset_ns = 0
        # Steady times of the last frame, the last command, and the first to differ after the frame.
        self._sent_s = self._heard_s = self._changed_s = 0.0
        self._signals: Signals | None = None
        self._latency_ms: float | None = None
        self._pause_ticks = 0
        self._outputs = SimOutputs(self)
        self._steps = self.create_publisher(DiagnosticArray, names.EPISODE, qos.RECORD)
        # Arrival's calls block for seconds, so its episodes run beside the node's callbacks.
        self._follows = self.run.config.sim.name == L2R
        self._answered, self._closing = threading.Event(), threading.Event()
        self._episode: Future[None] | None = None
        self._held = ExitStack()
        self._worlds = self._held.enter_context(open_worlds(self.run.config, self._closing))
        self._worker = self._held.enter_context(ThreadPoolExecutor(1))
        if not self.options.realtime:
            self._ticks = self.create_publisher(Clock, names.CLOCK, qos.STREAM)
        tick = self._keep_time if self.options.realtime else self._resend
        self._timer = self.every(self.scale.step_s, self._check_worker if self._follows else tick)
        self._driver = SimDriver(self, self._on_drive)
        self.every(_HEARTBEAT_S, self._beat)
        self.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)
        self.create_service(Trigger, names.START_EPISODE, self._on_start)

    def close(self) -> None:
        self._closing.set()
        self._held.close()

    def _beat(self) -> None:
        self._outputs.heartbeat(self.is_active and self.state["driving"] and not self._pause_ticks)

    def _on_plan(self, message: DiagnosticArray) -> None:
        self._plan = unpack(PlanRecord, message)
        self.report(ticket=self._plan.ticket)

    def _on_start(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._plan is None or self.state["driving"]:
            response.message = "an episode is running" if self._plan else "no plan has come yet"
            return response
        try:
            self._world = self._worlds(self._plan.track)
        except PlannerError as error:
            response.message = str(error)
            return response
        self._running, self._signals, self._reset_ns = self._plan, None, self._stamp_ns + 1
        self._driver.clear_fault()
        if not self._follows:
            self._world.reset(self._plan)
        self.report(driving=True, step=0)
        self._beat()
        if self._follows:
            self._episode = self._worker.submit(self._follow)
        else:
            self._start_ns = self._stamp_ns + round(RESPAWN_S * NS_PER_S)
            self._timer.reset()
            self._next_frame()
        response.success = True
        return response

    def _on_drive(self, signals: Signals, stamp_ns: int | None) -> None:
        """A Twist has no stamp, so one that brings news is taken to answer the last frame."""
        if not self.state["driving"] or (stamp_ns is not None and stamp_ns < self._reset_ns):
            return
        now_s, is_news = time.monotonic(), signals != self._signals or not self.options.realtime
        answers = is_news if stamp_ns is None else stamp_ns == self._stamp_ns
        if answers and self._latency_ms is None:
            self._latency_ms = 1000 * (now_s - self._sent_s)
        if is_news and self._changed_s < self._sent_s:
            self._changed_s = now_s
        self._signals, self._heard_s = signals, now_s
        if answers:
            self._answered.set()
            if not self.options.realtime and not self._told(self._world.step(self._command())).done:
                self._next_frame()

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
                self._driver.clear_fault()
                self._beat()
                self._next_frame()
            return
        world, action = self._world, self._command()
        late_s = min(max(self._changed_s - self._sent_s, 0.0) * self.scale.time, STEP_S)
        outcome = world.step(action, late_s) if isinstance(world, Simulator) else world.step(action)
        if self._told(outcome).done:
            return
        if outcome.fault:
            self._signals, self._reset_ns = None, self._stamp_ns + 1
            self._pause_ticks = round(RESPAWN_S / STEP_S)
            self._beat()
        else:
            self._next_frame()

    def _follow(self) -> None:
        self._world.reset(self._running)
        self._start_ns = time.time_ns() - round(self._world.time_s * NS_PER_S)
        while not self._closing.is_set():
            self._next_frame()
            self._answered.wait(_ANSWER_S)
            if self._told(self._world.step(self._command())).done:
                return

    def _check_worker(self) -> None:
        """An error from Arrival ends the node."""
        if self._episode and self._episode.done():
            self._episode.result()

    def _command(self) -> Action:
        self.state["unanswered"] += self._latency_ms is None
        is_silent = time.monotonic() - self._heard_s > self.options.timeout_s
        if self._signals is None or (is_silent and self.options.realtime):
            return STOP
        return self._driver.action(self._signals, self._world.odometry)

    def _told(self, outcome: Outcome) -> Outcome:
        record = StepRecord(
            **dict(outcome),
            ticket=self._running.ticket,
            phase=self._running.phase,
            step=self.state["step"],
            end=outcome.ending,
            latency_ms=self._latency_ms,
            spot=self._spot,
            score=self._world.score() if outcome.done else None,
        )
        self.state["step"] += 1
        if outcome.done:  # First, as the coach may start the next episode as soon as it hears.
            self.report(driving=False)
        self._steps.publish(pack(record, self._stamp_ns))
        return outcome

    def _next_frame(self) -> None:
        if self.options.realtime and not self._follows:
            self._stamp_ns = time.time_ns()
        else:
            since_ns = round(self._world.time_s * 10**4) * 10**5
            self._stamp_ns = self._start_ns + round(since_ns / self.scale.time)
        if not self.options.realtime:
            self._ticks.publish(Clock(clock=messages.header_at(self._stamp_ns).stamp))
        self._latency_ms, self._spot = None, self._world.spot
        self._answered.clear()
        self._send_frame()

    def _send_frame(self) -> None:
        def sending() -> None:
            self._sent_s = time.monotonic()

        self._outputs.frame(self._world, self._running.phase, self._stamp_ns, sending)
