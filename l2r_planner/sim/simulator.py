"""One car on one circuit under the reference conditions."""

import math
from collections import deque
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from l2r_planner.core.plan import Outcome, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STEP_S, STOP, Action, Mask, Observation, Odometry
from l2r_planner.sim.camera import Viewpoint
from l2r_planner.sim.car import GRIP_MPS2, WIDTH_M, Car
from l2r_planner.sim.circuit import Circuit
from l2r_planner.sim.conditions import REFERENCE, Conditions
from l2r_planner.sim.referee import Referee
from l2r_planner.sim.renderer import Renderer
from l2r_planner.sim.tracks import load_track

PITCH_SD_RAD, PITCH_TIME_S = math.radians(0.3), 1.0
SPEED_SCALE_SD, SPEED_NOISE_MPS = 0.01, 0.03
YAW_BIAS_RPS, YAW_NOISE_RPS = 0.002, 0.002
RESPAWN_S = 1.0  # The clock jumps at a teleport, which tells a planner to forget its last frames.


class Simulator:
    """`car` and `referee` hold the truth, which only baselines and benchmarks may read."""

    car: Car
    referee: Referee
    _held: Action
    _under_way: deque[Action]

    def __init__(self, circuit: Circuit, conditions: Conditions = REFERENCE) -> None:
        self.circuit, self._conditions = circuit, conditions
        self._renderer = Renderer(circuit)

    def reset(self, plan: Plan) -> None:
        """Start at rest: on the centre line for a race, anywhere across the road for training."""
        self.plan, self.time_s, self._steps = plan, 0.0, 0
        self._rng = rng = stream("episode", plan.seed, plan.number)
        start_m = rng.uniform(0, self.circuit.length_m)
        self._renderer.relight(rng, self._conditions.dusk)
        self._losses = stream("lost frames", plan.seed, plan.number)
        self._speed_scale = 1 + SPEED_SCALE_SD * rng.normal()
        self._yaw_bias_rps = YAW_BIAS_RPS * rng.choice([-1, 1])
        self._pitch_rad = PITCH_SD_RAD * rng.normal()
        self.referee = Referee(self.circuit, start_m, plan.laps)
        if plan.phase.races:
            self._spawn()
        else:
            index = self.circuit.index(start_m)
            right_m, left_m = self.circuit.right_m[index], self.circuit.left_m[index]
            room_m = max((left_m + right_m) / 2 - WIDTH_M, 0)
            offset_m = (left_m - right_m) / 2 + room_m * rng.uniform(-1, 1)
            self._spawn(offset_m, plan.start_yaw_rad * rng.uniform(-1, 1))
        self._sense()

    def step(self, action: Action, late_s: float = 0.0) -> Outcome:
        """Drive for one period. For its first `late_s` the previous action still applies."""
        if not all(math.isfinite(value) for value in action):
            raise ValueError(f"{action} is not finite")
        # In single precision, as a Joy message carries it: the graph then drives the same path.
        action = Action(*np.clip(action, -1, 1).astype(np.float32).tolist())
        self._under_way.append(action)
        self.car.advance(self._held, late_s)
        self._held = self._under_way.popleft()
        self.car.advance(self._held, STEP_S - late_s)
        self._steps += 1
        self.time_s += STEP_S
        reward, fault = self.referee.judge(self.car, STEP_S)
        crashed = fault is not None and not self.plan.phase.races
        done = crashed or self.referee.finished or self._steps >= self.plan.max_steps
        if fault and not done:
            self.time_s += RESPAWN_S
            self._spawn()
        self._sense()
        lap, segments = self.referee.lap, self.referee.segments
        return Outcome(
            action=action, reward=reward, fault=fault, done=done, lap=lap, segments=segments
        )

    def observe(self) -> Observation:
        return Observation(self.time_s, self._renderer.frame(self._viewpoint()), self.odometry)

    def true_mask(self) -> Mask:
        return self._renderer.mask(self._viewpoint())

    def _viewpoint(self) -> Viewpoint:
        pitch_rad = self._pitch_rad + self._conditions.tilt_rad * (-1) ** (self.plan.seed % 2)
        return Viewpoint(self.car.x_m, self.car.y_m, self.car.yaw_rad, pitch_rad)

    def _spawn(self, left_m: float = 0.0, yaw_rad: float = 0.0) -> None:
        x, y, heading = self.circuit.pose(self.referee.station_m, left_m)
        self.car = Car(x, y, heading + yaw_rad, grip_mps2=GRIP_MPS2 * self._conditions.grip)
        self._held, self._under_way = STOP, deque([STOP] * self._conditions.delay_steps)

    def _sense(self) -> None:
        self.frame_is_lost = self._losses.random() < self._conditions.lost_share
        pitch, speed, yaw = self._rng.normal(size=3).tolist()
        memory = math.exp(-STEP_S / PITCH_TIME_S)
        self._pitch_rad = memory * self._pitch_rad + PITCH_SD_RAD * math.sqrt(1 - memory**2) * pitch
        self.odometry = Odometry(
            float(self.car.forward_mps * self._speed_scale + SPEED_NOISE_MPS * speed),
            float(self.car.yaw_rate_rps + self._yaw_bias_rps + YAW_NOISE_RPS * yaw),
        )


def simulator_cache() -> Callable[[str], Simulator]:
    """From a track to its simulator, keeping the last 40."""
    return lru_cache(40)(lambda track: Simulator(load_track(track)))
