"""What every simulator is to the rest of the stack."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from l2r_planner.core.plan import Outcome, Plan, Score
from l2r_planner.core.types import Action, Mask, Observation, Odometry
from l2r_planner.sim.camera import FRONT, Camera
from l2r_planner.sim.car import FULL_SIZE, Build, Car
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.referee import Referee

RESPAWN_S = 1.0  # The clock jumps at a teleport, which tells a planner to forget its last frames.


class Spot(NamedTuple):
    """The truth, at full size, for reports; no agent is told it."""

    x_m: float
    y_m: float
    station_m: float


class World(ABC):
    """One track of one simulator. Left and counter-clockwise are positive."""

    camera: Camera = FRONT
    build: Build = FULL_SIZE
    frame_is_lost = False
    odometry: Odometry
    time_s: float

    @property
    def spot(self) -> Spot | None:
        return None

    @abstractmethod
    def reset(self, plan: Plan) -> None: ...

    @abstractmethod
    def step(self, action: Action) -> Outcome:
        """Drive until the next frame. The outcome holds the action as it was applied."""

    @abstractmethod
    def observe(self) -> Observation: ...

    @abstractmethod
    def true_mask(self) -> Mask:
        """Of the frame that `observe` gives; for phase I."""

    @abstractmethod
    def score(self) -> Score: ...


class CircuitWorld(World):
    """`car` and `referee` hold the truth, which only baselines and benchmarks may read."""

    circuit: Circuit
    car: Car
    referee: Referee
    plan: Plan
    judged: Car
    """The car at the end of the last step, before any restart."""

    @property
    def spot(self) -> Spot:
        return Spot(float(self.car.x_m), float(self.car.y_m), float(self.referee.station_m))

    def score(self) -> Score:
        return self.build.scale.shrunk_score(self.referee.score())

    def _start(self, rng: np.random.Generator) -> Car:
        """At rest: on the centre line for a race, anywhere across the road for training."""
        if self.plan.phase.races:
            return self._at_rest()
        index = self.circuit.index(self.referee.station_m)
        right_m, left_m = self.circuit.right_m[index], self.circuit.left_m[index]
        room_m = max((left_m + right_m) / 2 - self.build.width_m, 0)
        offset_m = (left_m - right_m) / 2 + room_m * rng.uniform(-1, 1)
        return self._at_rest(offset_m, self.plan.start_yaw_rad * rng.uniform(-1, 1))

    def _at_rest(self, left_m: float = 0.0, yaw_rad: float = 0.0) -> Car:
        x, y, heading = self.circuit.pose(self.referee.station_m, left_m)
        return Car(x, y, heading + yaw_rad, build=self.build)

    def _judge(self, action: Action, span_s: float, late_s: float) -> Outcome:
        referee, self.judged = self.referee, self.car
        reward, fault = referee.judge(self.car, span_s)
        crashed = fault is not None and not self.plan.phase.races
        return Outcome(
            action=action,
            reward=reward,
            fault=fault,
            done=crashed or referee.finished or referee.steps >= self.plan.max_steps,
            lap=referee.lap,
            segments=referee.segments,
            span_s=span_s,
            late_s=late_s,
        )


def checked(action: Action) -> Action:
    """In range, and in single precision as a Joy message carries it, so all paths drive alike."""
    if not np.isfinite(action).all():
        raise ValueError(f"{action} is not finite")
    return Action(*np.clip(action, -1, 1).astype(np.float32).tolist())
