"""Runs the episodes of the graph: the `Rig` of learning.loop, over topics and services."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from std_srvs.srv import Trigger

from l2r_planner.core.config import L2R
from l2r_planner.core.errors import GraphError
from l2r_planner.core.plan import Plan, Score
from l2r_planner.core.progress import Progress, silent
from l2r_planner.learning.schedule import Tally
from l2r_planner.ros import names, qos
from l2r_planner.ros.conductor import Conductor
from l2r_planner.ros.records import StepRecord, unpack
from l2r_planner.sim.referee import SEGMENTS_PER_LAP


class CoachNode(Conductor):
    def __init__(
        self, check: Callable[[], None], progress: Progress = silent, **ros_options: Any
    ) -> None:
        super().__init__("coach", check, progress, **ros_options)
        self.latencies_ms: list[float] = []
        """Of the last episode's frames."""
        self._step: StepRecord | None = None
        self._start = self.create_client(Trigger, names.START_EPISODE)
        self._update = self.create_client(Trigger, names.UPDATE_MEMORY)
        self._settle = self.create_client(Trigger, names.SETTLE_MEMORY)
        self.listen(DiagnosticArray, names.EPISODE, self._on_step, qos.RECORD)

    def run_episode(self, plan: Plan) -> Score:
        self.wait_for_graph()
        self._step, self.latencies_ms = None, []
        ticket = self.announce(plan, "sim_bridge", "planner")
        self._call(self._start)
        while self._step is None or self._step.score is None:
            self._wait_for_step()
        if self.options.learns:
            self.wait_for("recorded", ticket, "trainer")
        return self._step.score

    def update(self, last: bool = False) -> Tally:
        self.wait_for_graph()
        tally = Tally.model_validate_json(self._call(self._settle if last else self._update))
        self.wait_for("generation", tally.generation, *names.THINKERS)
        return tally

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

    def _on_step(self, message: DiagnosticArray) -> None:
        step = unpack(StepRecord, message)
        if self._plan and step.ticket == self._plan.ticket:
            self._step = step
            if step.latency_ms is not None:
                self.latencies_ms.append(step.latency_ms)
            if step.phase.races:
                self._progress("Segments", step.segments, self._plan.laps * SEGMENTS_PER_LAP)
