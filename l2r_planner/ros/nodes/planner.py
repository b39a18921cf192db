"""Latents and odometry in, commands out. It brakes whenever it cannot decide."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry as OdometryMsg
from sensor_msgs.msg import Image, Joy
from visualization_msgs.msg import MarkerArray

from l2r_planner.core.plan import Phase
from l2r_planner.core.types import NO_ODOMETRY, NS_PER_S, STEP_S, STOP, Decision, Floats, Odometry
from l2r_planner.learning.agent import AnyPilot, Mind
from l2r_planner.planning.pilot import drive_straight
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.join import StampJoin
from l2r_planner.ros.markers import decision_markers
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import PlanRecord, unpack
from l2r_planner.store.generation import Generation


class PlannerNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("planner")
        self.state |= {"decisions": 0, "ticket": None, "rule": None}
        self._plan: PlanRecord | None = None
        self._memories: dict[int | None, Mind] = {}
        self._pilots: dict[int | None, AnyPilot] = {}
        self._last: tuple[int, Decision] | None = None
        self._decided_s, self._has_odometry = 0.0, False
        self._join = StampJoin(("latent", "odometry"), capacity=100)
        # `drive` is the planner's to publish for as long as there is no safety gate.
        self._commands = [
            self.create_publisher(Joy, topic, qos.STREAM) for topic in (names.DRIVE, names.COMMAND)
        ]
        self._decisions = self.create_publisher(DiagnosticArray, names.DECISION, qos.STREAM)
        self._markers = self.create_publisher(MarkerArray, names.MARKERS, qos.STREAM)
        self.listen(Image, names.LATENT, self._on_latent, qos.NEWEST)
        self.listen(OdometryMsg, names.ODOMETRY, self._on_odometry, qos.STREAM)
        self.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)
        self.follow_generations(self._load)
        self.every(STEP_S / 2, self._watch)

    def close(self) -> None:
        self._brake("shutdown")

    def _load(self, generation: Generation) -> None:
        """The memory before it is kept, to answer latents until the encoder has switched too."""
        self._memories = dict(list(self._memories.items())[-1:])
        self._memories[generation.number] = Mind(generation, self.run.config)

    def _on_plan(self, message: DiagnosticArray) -> None:
        self._plan, self._pilots = unpack(PlanRecord, message), {}
        self.report(ticket=self._plan.ticket)

    def _on_odometry(self, message: OdometryMsg) -> None:
        stamp_ns, odometry = messages.stamp_of(message), messages.odometry_from_msg(message)
        self._has_odometry = True
        if self._plan and self._plan.phase is Phase.STRAIGHT:
            self._answer(stamp_ns, drive_straight(odometry, self.run.config.planner))
        else:
            self._on_part(stamp_ns, "odometry", odometry)

    def _on_latent(self, message: Image) -> None:
        stamp_ns, latent = messages.stamp_of(message), messages.latent_from_msg(message)
        if not (self._has_odometry or all(m.needs_odometry for m in self._memories.values())):
            self._on_part(stamp_ns, "odometry", NO_ODOMETRY)
        self._on_part(stamp_ns, "latent", latent)

    def _on_part(self, stamp_ns: int, part: str, value: Any) -> None:
        if not (parts := self._join.add(stamp_ns, part, value)):
            return
        if self._last and self._last[0] == stamp_ns:  # A frame that is sent again is no new step.
            self._publish(*self._last)
        else:
            self._answer(stamp_ns, self._decide(stamp_ns, parts["odometry"], *parts["latent"]))

    def _decide(
        self, stamp_ns: int, odometry: Odometry, latent: Floats, generation: int | None
    ) -> Decision:
        if generation not in self._memories:
            self.warn(f"braking: a latent is of generation {generation}, and the memory is not")
            return Decision(STOP, "wrong_generation")
        if generation not in self._pilots:
            self._pilots = {generation: self._memories[generation].pilot(self._plan)}
        return self._pilots[generation].decide(stamp_ns / NS_PER_S, latent, odometry)

    def _answer(self, stamp_ns: int, decision: Decision) -> None:
        self._last, self._decided_s = (stamp_ns, decision), time.monotonic()
        self.state["decisions"] += 1
        self._publish(stamp_ns, decision)

    def _watch(self) -> None:
        if time.monotonic() - self._decided_s > self.options.timeout_s:
            self._brake("stale_input")

    def _brake(self, reason: str) -> None:
        """Stamped as the last frame answered, which a simulator in lock-step has left behind."""
        if self._last:
            self._publish(self._last[0], Decision(STOP, reason))

    def _publish(self, stamp_ns: int, decision: Decision) -> None:
        command = messages.action_to_msg(decision.action, stamp_ns)
        for publisher in self._commands:
            publisher.publish(command)
        self.state["rule"] = decision.rule
        self._decisions.publish(messages.decision_to_msg(decision, stamp_ns))
        if self._markers.get_subscription_count():
            self._markers.publish(decision_markers(decision, stamp_ns))
