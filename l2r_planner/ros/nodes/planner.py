"""Latents and odometry in, commands out. It asks for a stop whenever it cannot decide."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Int32
from visualization_msgs.msg import MarkerArray

from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import NO_ODOMETRY, NS_PER_S, STOP, Decision, Floats, Odometry
from l2r_planner.learning.agent import Mind
from l2r_planner.planning.pilot import drive_straight
from l2r_planner.planning.sectors import Driving
from l2r_planner.ros import messages, names, qos
from l2r_planner.ros.markers import decision_markers
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import GateRecord, PlanRecord, SourceRecord, unpack
from l2r_planner.store.generation import Generation
from l2r_planner.vehicle.gate import State, Trouble
from l2r_planner.vehicle.odometer import Odometer

_TROUBLES = {
    "wrong_generation": Trouble("wrong_generation", "a latent is not of the memory's encoder"),
    "bad_input": Trouble("not_finite", "a latent or the odometry is not finite, or is missing"),
}


class PlannerNode(GraphNode):
    def __init__(self) -> None:
        super().__init__("planner")
        self.state |= {"decisions": 0, "ticket": None, "rule": None}
        self._plan: Plan | None = None
        self._memories: dict[int | None, Mind] = {}
        self._pilots: dict[int | None, Driving] = {}
        self._sources: dict[int | None, SourceRecord] = {}
        self._source: SourceRecord | None = None
        self._last: tuple[int, Decision] | None = None
        self._waiting: tuple[int, Floats, int | None] | None = None
        self._odometer = Odometer()
        self._commands = self.create_publisher(Joy, names.COMMAND, qos.STREAM)
        self._decisions = self.create_publisher(DiagnosticArray, names.DECISION, qos.STREAM)
        self._sectors = self.create_publisher(Int32, names.SECTOR, qos.STREAM)
        self._markers = self.create_publisher(MarkerArray, names.MARKERS, qos.STREAM)
        self.tap(Joy, names.APPLIED, self._on_applied)
        self.listen(Image, names.LATENT, self._on_latent, qos.NEWEST)
        self.tap_odometry(self._on_odometry)
        self.listen(DiagnosticArray, names.LATENT_SOURCE, self._on_source, qos.LATCHED)
        self.listen(DiagnosticArray, names.GATE, self._on_gate, qos.LATCHED)
        if not self.options.on_a_car:  # There, no message can make it explore.
            self.listen(DiagnosticArray, names.PLAN, self._on_plan, qos.LATCHED)
        self.follow_generations(self._load)

    def _load(self, generation: Generation) -> None:
        """The memory before it is kept, to answer latents until the encoder has switched too."""
        self._memories = dict(list(self._memories.items())[-1:])
        self._memories[generation.number] = Mind(generation, self.run.config)
        self._sources = {n: SourceRecord.of(mind.generation) for n, mind in self._memories.items()}

    def _on_source(self, message: DiagnosticArray) -> None:
        self._source = unpack(SourceRecord, message)

    def _on_plan(self, message: DiagnosticArray) -> None:
        plan = unpack(PlanRecord, message)
        self._plan, self._pilots = plan, {}
        self.report(ticket=plan.ticket)

    def _on_gate(self, message: DiagnosticArray) -> None:
        gate = unpack(GateRecord, message)
        if self.options.on_a_car and gate.state is State.DRIVING:
            number = self._plan.number + 1 if self._plan else 0
            self._plan = Plan(phase=self.options.phase, track="", seed=gate.boot, number=number)
            self._pilots = {}
        if self.options.realtime and gate.state in (State.DRIVING, State.FAULT):
            self.tell_gate(gate=gate.boot)

    def _on_applied(self, message: Joy) -> None:
        if self._last and self._last[0] == messages.stamp_of(message):
            applied = messages.action_from_msg(message)
            if applied != self._last[1].action.as_sent:
                for pilot in self._pilots.values():
                    pilot.overruled(applied)

    def _on_odometry(self, stamp_ns: int, odometry: Odometry) -> None:
        if not odometry.is_plausible and self.options.realtime:
            return  # The gate stops the car, and the last good reading steers through that.
        self._odometer.add(stamp_ns, odometry := self.scale.enlarged(odometry))
        if self._plan and self._plan.phase is Phase.STRAIGHT:
            self._answer(stamp_ns, drive_straight(odometry, self.run.config.planner))
        elif self._waiting:
            self._consider(*self._waiting)

    def _on_latent(self, message: Image) -> None:
        self._consider(messages.stamp_of(message), *messages.latent_from_msg(message))

    def _consider(self, stamp_ns: int, latent: Floats, generation: int | None) -> None:
        """In real time the nearest odometry will do; otherwise the frame's own is waited for."""
        needs = self.topics.odometry and any(m.needs_odometry for m in self._memories.values())
        is_near = self._odometer.has_reached(stamp_ns) or self.options.realtime
        self._waiting = None
        if not (is_near if self._odometer else not needs):
            self._waiting = stamp_ns, latent, generation
        elif self._last and self._last[0] == stamp_ns and self._knows(generation):
            self._publish(*self._last)  # A frame that is sent again is no new step.
        else:
            self._answer(stamp_ns, self._decide(stamp_ns, latent, generation))

    def _knows(self, generation: int | None) -> bool:
        own, told = self._sources.get(generation), self._source
        return own is not None and (told is None or told.number != generation or told == own)

    def _decide(self, stamp_ns: int, latent: Floats, generation: int | None) -> Decision:
        if not self._knows(generation):
            self.warn(f"braking: a latent is of generation {generation}, and not of this memory")
            return Decision(STOP, "wrong_generation")
        if generation not in self._pilots:
            self._pilots = {generation: self._memories[generation].pilot(self._plan)}
        # On a car, a throttle that was learned without odometry is the gate's to hold to a speed.
        heeds = self._memories[generation].needs_odometry or not self.options.on_a_car
        odometry = self._odometer.at(stamp_ns) if self._odometer and heeds else NO_ODOMETRY
        time_s = stamp_ns / NS_PER_S * self.scale.time
        return self._pilots[generation].decide(time_s, latent, odometry)

    def _answer(self, stamp_ns: int, decision: Decision) -> None:
        self._last = stamp_ns, decision
        self.state["decisions"] += 1
        if self.options.realtime:
            self.tell_gate(trouble=_TROUBLES.get(decision.rule), lost=decision.is_lost)
        self._publish(stamp_ns, decision)

    def _publish(self, stamp_ns: int, decision: Decision) -> None:
        self._commands.publish(messages.action_to_msg(decision.action, stamp_ns))
        self.state["rule"] = decision.rule
        self._decisions.publish(messages.decision_to_msg(decision, stamp_ns))
        if decision.sector is not None:
            self._sectors.publish(Int32(data=decision.sector))
        if self._markers.get_subscription_count():
            self._markers.publish(decision_markers(decision, self.run.config, stamp_ns))
