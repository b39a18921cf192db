"""A node that leads the others through a job, and follows them by their diagnostics."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from l2r_planner.core.errors import GraphError
from l2r_planner.core.plan import Plan
from l2r_planner.core.progress import Progress, silent
from l2r_planner.ros import names, qos
from l2r_planner.ros.messages import record_from_msg
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, pack

_SPIN_S = 0.1


class Conductor(GraphNode):
    """Its methods block, and spin the node while they wait. `check` may raise to end a wait."""

    def __init__(
        self, name: str, check: Callable[[], None], progress: Progress = silent, **ros_options: Any
    ) -> None:
        super().__init__(name, **ros_options)
        self._check, self._progress = check, progress
        self._states: dict[str, dict[str, Any]] = {n: {} for n in self.options.nodes if n != name}
        self._heard_s = dict.fromkeys(self._states, time.monotonic())
        self._plan: PlanRecord | None = None
        self._plans = self.create_publisher(DiagnosticArray, names.PLAN, qos.LATCHED)
        self.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._on_report, qos.RECORD)
        self._spinner = SingleThreadedExecutor(context=self.context)
        self._spinner.add_node(self)
        self.start()

    def wait(self, done: Callable[[], bool], what: str | None, spin_s: float = _SPIN_S) -> None:
        """Spin until `done()`. Only a wait for `what` is None, such as learning, has no limit."""
        started_s, patience_s = time.monotonic(), self.options.patience_s
        while not done():
            self._check()
            self._spinner.spin_once(timeout_sec=spin_s)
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

    def wait_until(self, steady_s: float) -> None:
        self._check()
        self._spinner.spin_once(timeout_sec=0)
        self.wait(lambda: time.monotonic() >= steady_s, None, spin_s=0.001)

    def wait_for(self, key: str, value: Any, *nodes: str) -> None:
        self.wait(
            lambda: all(self._states[name].get(key) == value for name in nodes),
            f"{', '.join(nodes)} to report {key} = {value}",
        )

    def wait_for_graph(self) -> None:
        self._heard_s |= {name: time.monotonic() for name, s in self._states.items() if not s}
        self.wait(lambda: all(self._states.values()), None)
        self.wait(lambda: all(each["active"] for each in self._states.values()), None)
        self.wait_for("connected", True, *self._states)
        if self.options.realtime:
            self.wait_for("has_heard_all", True, names.GATE_NODE)
        self.wait_for("listening", True, *self._states.keys() & {"recorder"})
        self.wait(lambda: self.hears_inputs, "its own inputs")
        for topic in map(
            self.resolve_topic_name, (self.topics.odometry, self.topics.drive or names.DRIVE)
        ):
            if self.count_publishers(topic) > 1:
                raise GraphError(
                    f"a car or another simulation also publishes {topic}; use another domain"
                )

    def announce(self, plan: Plan, *nodes: str) -> int:
        """Returns the episode's ticket, once `nodes` have it."""
        self._plan = PlanRecord(**dict(plan), ticket=time.time_ns())
        self._plans.publish(pack(self._plan, self.now_ns()))
        self.wait_for("ticket", self._plan.ticket, *nodes)
        return self._plan.ticket

    def _on_report(self, message: DiagnosticArray) -> None:
        status = message.status[0] if message.status else None
        name = status.name.removeprefix(self.get_namespace().rstrip("/") + "/") if status else None
        if status and name in self._states:
            problem = "" if status.message == "ok" else status.message
            self._states[name] = record_from_msg(message) | {"problem": problem}
            self._heard_s[name] = time.monotonic()
            if job := self._states[name].get("job"):
                self._progress(*job)
