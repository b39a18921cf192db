"""Runs the episodes of the graph: the `Rig` of learning.loop, over topics and services."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from l2r_planner.core.config import L2R
from l2r_planner.core.errors import GraphError
from l2r_planner.core.plan import Plan, Score
from l2r_planner.core.progress import Progress, silent
from l2r_planner.learning.schedule import Tally
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import record_from_msg
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, StepRecord, pack, unpack
from l2r_planner.sim.referee import SEGMENTS_PER_LAP

_THINKERS = ("segmentation", "encoder", "planner")


class CoachNode(GraphNode):
    """Its methods block, and spin the node while they wait. `check` may raise to end a wait."""

    def __init__(
        self, check: Callable[[], None], progress: Progress = silent, **ros_options: Any
    ) -> None:
        super().__init__("coach", **ros_options)
        self.latencies_ms: list[float] = []
        """Of the last episode's frames."""
        self._check, self._progress = check, progress
        members = ["sim_bridge", *_THINKERS, *(["trainer"] if self.options.learns else [])]
        self._states: dict[str, dict[str, Any]] = {name: {} for name in members}
        self._heard_s = dict.fromkeys(members, time.monotonic())
        self._plan: PlanRecord | None = None
        self._step: StepRecord | None = None
        self._plans = self.create_publisher(DiagnosticArray, names.PLAN, qos.LATCHED)
        self._start = self.create_client(Trigger, names.START_EPISODE)
        self._update = self.create_client(Trigger, names.UPDATE_MEMORY)
        self._settle = self.create_client(Trigger, names.SETTLE_MEMORY)
        self.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._on_report, qos.RECORD)
        self.listen(DiagnosticArray, names.EPISODE, self._on_step, qos.RECORD)
        self._spinner = SingleThreadedExecutor(context=self.context)
        self._spinner.add_node(self)

    def run_episode(self, plan: Plan) -> Score:
        self._wait_for_graph()
        ticket = time.time_ns()
        self._plan, self._step = PlanRecord(**dict(plan), ticket=ticket), None
        self.latencies_ms = []
        self._plans.publish(pack(self._plan, self.now_ns()))
        self._wait_for("ticket", ticket, "sim_bridge", "planner")
        self._call(self._start)
        while self._step is None or self._step.score is None:
            self._wait_for_step()
        if self.options.learns:
            self._wait_for("recorded", ticket, "trainer")
        return self._step.score

    def update(self, last: bool = False) -> Tally:
        self._wait_for_graph()
        tally = Tally.model_validate_json(self._call(self._settle if last else self._update))
        self._wait_for("generation", tally.generation, *_THINKERS)
        return tally

    def wait(self, done: Callable[[], bool], what: str | None) -> None:
        """Spin until `done()`. Only a wait for `what` is None, such as learning, has no limit."""
        started_s, patience_s = time.monotonic(), self.options.patience_s
        while not done():
            self._check()
            self._spinner.spin_once(timeout_sec=0.1)
            now_s = time.monotonic()
            if gone := [name for name, at_s in self._heard_s.items() if now_s - at_s > patience_s]:
                raise GraphError(
                    f"nothing came from {', '.join(gone)} for {patience_s:g} s; "
                    "check that it runs, in this namespace and ROS_DOMAIN_ID"
                )
            if what and now_s - started_s > patience_s:
                problems = (
                    f"; {n}: {s['problem']}" for n, s in self._states.items() if s["problem"]
                )
                raise GraphError(f"waited {patience_s:g} s for {what}{''.join(problems)}")

    def _wait_for_graph(self) -> None:
        self.wait(lambda: all(self._states.values()), None)
        self._wait_for("connected", True, *self._states)
        self.wait(lambda: all(each.get_publisher_count() for each in self._inputs), "sim_bridge")
        for topic in map(self.resolve_topic_name, (names.ODOMETRY, names.DRIVE)):
            if self.count_publishers(topic) > 1:
                raise GraphError(
                    f"a car or another simulation also publishes {topic}; use another ROS_DOMAIN_ID"
                )

    def _wait_for(self, key: str, value: Any, *nodes: str) -> None:
        self.wait(
            lambda: all(self._states[name].get(key) == value for name in nodes),
            f"{', '.join(nodes)} to report {key} = {value}",
        )

    def _wait_for_step(self) -> None:
        """The bridge sets its own limits on waiting for Arrival."""
        last, limited = self._step, self.run.config.sim.name != L2R
        self.wait(lambda: self._step is not last, "the next step" if limited else None)

    def _call(self, client: Any) -> str:
        self.wait(client.service_is_ready, f"the service {client.srv_name}")
        answer = client.call_async(Trigger.Request())
        self.wait(answer.done, f"{client.srv_name} to answer" if client is self._start else None)
        if not answer.result().success:
            raise GraphError(f"{client.srv_name}: {answer.result().message}")
        return str(answer.result().message)

    def _on_report(self, message: DiagnosticArray) -> None:
        status = message.status[0] if message.status else None
        name = status.name.removeprefix(self.get_namespace().rstrip("/") + "/") if status else None
        if status and name in self._states:
            problem = "" if status.message == "ok" else status.message
            self._states[name] = record_from_msg(message) | {"problem": problem}
            self._heard_s[name] = time.monotonic()
            if job := self._states[name].get("job"):
                self._progress(*job)

    def _on_step(self, message: DiagnosticArray) -> None:
        step = unpack(StepRecord, message)
        if self._plan and step.ticket == self._plan.ticket:
            self._step = step
            if step.latency_ms is not None:
                self.latencies_ms.append(step.latency_ms)
            if step.phase.races:
                self._progress("Segments", step.segments, self._plan.laps * SEGMENTS_PER_LAP)
