"""One car on one circuit under the reference conditions."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from l2r_planner.core.plan import Outcome, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STEP_S, STOP, Action, Mask, Observation
from l2r_planner.sim.camera import FRONT, Camera, Viewpoint
from l2r_planner.sim.car import FULL_SIZE, GRIP_MPS2, Build, Car
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.conditions import REFERENCE, Conditions
from l2r_planner.sim.referee import Referee
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.sensors import Sensors
from l2r_planner.sim.tracks import load_track
from l2r_planner.sim.world import RESPAWN_S, CircuitWorld, checked


class Simulator(CircuitWorld):
    _held: Action
    _under_way: deque[Action]

    def __init__(
        self,
        circuit: Circuit,
        conditions: Conditions = REFERENCE,
        build: Build = FULL_SIZE,
        camera: Camera = FRONT,
    ) -> None:
        self.circuit, self._conditions = circuit, conditions
        self.build, self.camera = build, camera
        self._renderer = Renderer(circuit)

    def reset(self, plan: Plan) -> None:
        self.plan, self.time_s = plan, 0.0
        rng = stream("episode", plan.seed, plan.number)
        start_m = rng.uniform(0, self.circuit.length_m)
        self._renderer.relight(rng, self._conditions.dusk, plan.varied)
        self._losses = stream("lost frames", plan.seed, plan.number)
        self._sensors = Sensors(rng)
        self.referee = Referee(self.circuit, start_m, plan.laps)
        self._spawn(self._start(rng))
        self._sense()

    def step(self, action: Action, late_s: float = 0.0) -> Outcome:
        """Drive for one period. For its first `late_s` the previous action still applies."""
        action = checked(action)
        self._under_way.append(action)
        self.car.advance(self._held, late_s)
        self._held = self._under_way.popleft()
        self.car.advance(self._held, STEP_S - late_s)
        self.time_s += STEP_S
        outcome = self._judge(action, STEP_S, late_s)
        if outcome.fault and not outcome.done:
            self.time_s += RESPAWN_S
            self._spawn(self._at_rest())
        self._sense()
        return outcome

    def advance(self, action: Action, span_s: float) -> None:
        """Drive for any span, with no referee, as a vehicle with rates of its own does."""
        self.car.advance(checked(action), span_s)
        self.time_s += span_s
        self._sense(span_s)

    def observe(self) -> Observation:
        return Observation(self.time_s, self._renderer.frame(self._viewpoint()), self.odometry)

    def true_mask(self) -> Mask:
        return self._renderer.mask(self._viewpoint())

    def _viewpoint(self) -> Viewpoint:
        pitch_rad = self._sensors.pitch_rad + self._conditions.tilt_rad * (-1) ** (
            self.plan.seed % 2
        )
        return Viewpoint(self.car.x_m, self.car.y_m, self.car.yaw_rad, pitch_rad, self.camera)

    def _spawn(self, car: Car) -> None:
        self.car = replace(car, grip_mps2=GRIP_MPS2 * self._conditions.grip)
        self._held, self._under_way = STOP, deque([STOP] * self._conditions.delay_steps)

    def _sense(self, span_s: float = STEP_S) -> None:
        self.frame_is_lost = self._losses.random() < self._conditions.lost_share
        self._sensors.drift(span_s)
        self.odometry = self._sensors.odometry(self.car)


def simulator_cache(
    conditions: Conditions = REFERENCE, build: Build = FULL_SIZE, camera: Camera = FRONT
) -> Callable[[str], Simulator]:
    """From a track to its simulator, keeping the last 40."""
    return lru_cache(40)(lambda track: Simulator(load_track(track), conditions, build, camera))
