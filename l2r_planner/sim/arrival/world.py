"""Arrival as a `World`, judged by our referee. It keeps wall time, and does not wait."""

import logging
import math
import time

import numpy as np

from l2r_planner.core.config import L2rConfig
from l2r_planner.core.errors import CircuitError, SimulatorError
from l2r_planner.core.plan import Outcome, Phase, Plan, Score
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STEP_S, Action, Floats, Mask, Observation, Odometry
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.link import Link, View
from l2r_planner.sim.arrival.pedals import STALE_S
from l2r_planner.sim.arrival.site import site_of
from l2r_planner.sim.car import Car
from l2r_planner.sim.referee import Referee
from l2r_planner.sim.world import CircuitWorld, checked

_OFF_MAP_M = 3.0
_LANDING_M, _LANDING_RAD, _LANDINGS = 2.0, 0.3, 3
_JUMP_M = 8.0
_RETRY_S = 2.0
_MOST_STUMBLES, _STRIDE_STEPS = 4, 20  # Interruptions in a row, and the steps that end a row.
_log = logging.getLogger(__name__)


class ArrivalWorld(CircuitWorld):
    """When frames or poses fail, the car is stopped, and restarts from where it was last judged."""

    _view: View
    _due_s: float

    def __init__(self, link: Link, track: str, config: L2rConfig) -> None:
        self._link, self._config, self._site = link, config, site_of(track, config.level)
        self.circuit, self.camera = self._site.circuit, link.camera
        self._reference, self._shift = self._site.reference, self._site.shift

    def reset(self, plan: Plan) -> None:
        self.plan, self._began_s = plan, time.monotonic()
        self._failure: SimulatorError | None = None
        self._interruptions = self._stumbles = self._stumbled_at = 0
        rng = stream("episode", plan.seed, plan.number)
        self.referee = Referee(self.circuit, rng.uniform(0, self.circuit.length_m), plan.laps)
        self._spawn(self._start(rng))

    def step(self, action: Action) -> Outcome:
        last = self._current_view()
        try:
            action = self._link.pedals.apply(checked(action))
        except ValueError:
            self._link.pedals.hold()
            raise
        late_s = time.monotonic() - last.time_s
        try:
            self._look()
        except SimulatorError as error:
            self._note_interruption(error)
            outcome = self._judge(action, STEP_S, 0.0).model_copy(update={"gap": True})
        else:
            span_s = self._view.time_s - last.time_s
            outcome = self._judge(action, span_s, min(late_s, span_s))
        if outcome.done:
            self._link.pedals.hold()
        elif outcome.ending:
            try:
                self._spawn(self._at_rest())
            except SimulatorError as error:
                self._failure = error  # The next call raises it: this step may hold a crash.
        return outcome

    def observe(self) -> Observation:
        return Observation(self.time_s, self._current_view().frame, self.odometry)

    def true_mask(self) -> Mask:
        if self._view.mask_colours is None:
            raise ValueError("Arrival's mask camera is on only in phase I")
        return wire.road_in(self._view.mask_colours, self.camera.bonnet_row)

    def score(self) -> Score:
        return super().score().model_copy(update={"interruptions": self._interruptions})

    def _current_view(self) -> View:
        if self._failure:
            raise self._failure
        return self._view

    def _look(self) -> None:
        last_s = self._view.time_s
        if time.monotonic() - last_s > STALE_S:
            raise SimulatorError(f"the agent took over {STALE_S} s to answer a frame")
        self._due_s = max(self._due_s, last_s - STEP_S / 4) + STEP_S
        view = self._link.view(self._due_s, last_s + STALE_S)
        car = wire.car_from_pose(view.pose, self._reference)
        moved_m = abs(_place(car) - _place(self.car))
        if moved_m > _JUMP_M + self.car.speed_mps * (view.time_s - last_s):
            raise SimulatorError(f"the car's pose jumped by {moved_m:.0f} m")
        self._take(view, car)

    def _take(self, view: View, car: Car) -> None:
        self._view, self.car, self.time_s = view, car, view.time_s - self._began_s
        self.odometry = Odometry(self.car.forward_mps, self.car.yaw_rate_rps)

    def _note_interruption(self, error: SimulatorError) -> None:
        self._link.pedals.stop()
        in_a_row = self.referee.steps - self._stumbled_at < _STRIDE_STEPS
        self._stumbles, self._stumbled_at = 1 + self._stumbles * in_a_row, self.referee.steps
        self._interruptions += 1
        if self._stumbles >= _MOST_STUMBLES:
            raise SimulatorError(f"{error}, {self._stumbles} times in a row") from error
        _log.warning("%s; the car is stopped, and restarts from where it was", error)

    def _spawn(self, car: Car) -> None:
        """A simulator that has worked is given time to come back."""
        until_s = math.inf
        while True:
            try:
                if until_s < math.inf:
                    self._link.reconnect()
                return self._put(car)
            except SimulatorError as error:
                if until_s == math.inf:
                    until_s = time.monotonic() + self._config.reconnect_s * self._link.has_driven
                if time.monotonic() >= until_s:
                    raise
                _log.warning("%s; trying again for %.0f s", error, until_s - time.monotonic())
                self._link.rest(_RETRY_S)

    def _put(self, car: Car) -> None:
        link = self._link
        self._find_map(link.restart(self._site.level, self.plan.phase is Phase.STRAIGHT))
        for _ in range(_LANDINGS):
            pose = link.teleport(_place(car) + self._shift, car.yaw_rad)
            landed = wire.car_from_pose(pose, self._reference)
            miss, turn_rad = _place(landed) - _place(car), landed.yaw_rad - car.yaw_rad
            if abs(miss) < _LANDING_M and abs(math.remainder(turn_rad, math.tau)) < _LANDING_RAD:
                now_s = time.monotonic()
                view = link.view(now_s + STEP_S / 2, now_s + self._config.timeout_s)
                self._take(view, wire.car_from_pose(view.pose, self._reference))
                self._due_s, link.has_driven = self._view.time_s, True
                return
            self._shift -= miss  # The level's origin is not where the client's map has it.
        self._shift = self._site.shift
        raise SimulatorError(
            f"set_vehicle_position left the car {abs(miss):.1f} m and "
            f"{abs(math.remainder(turn_rad, math.tau)):.2f} rad from where it was sent"
        )

    def _find_map(self, pose: Floats) -> None:
        """The level starts the car on its road, so that has to be on the map's."""
        circuit, gaps_m = self.circuit, []
        for reference in (self._site.reference, self._site.origin):
            car = wire.car_from_pose(pose, reference)
            point = np.array([[car.x_m, car.y_m]])
            nearest = np.hypot(*(circuit.centre - point).T).argmin()
            outside_m = circuit.locate(point, float(nearest) * circuit.spacing_m)[2][0]
            if outside_m < _OFF_MAP_M:
                self._reference = reference
                return
            gaps_m.append(outside_m)
        raise CircuitError(
            f"Arrival's level {self._site.level} starts the car {min(gaps_m):.0f} m off the road "
            f"of {self.plan.track}, so nothing can be scored; give the map of that level, or set "
            "l2r.level"
        )


def _place(car: Car) -> complex:
    return complex(car.x_m, car.y_m)
