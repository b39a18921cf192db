"""A Gymnasium environment and its adapter, as a `World`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from l2r_planner.core.errors import SimulatorError
from l2r_planner.core.plan import Outcome, Phase, Plan, Score
from l2r_planner.core.rewards import REWARD_PER_M, penalty
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import KPH_PER_MPS, STEP_S, Action, Mask, Observation, Odometry
from l2r_planner.sim.outside.adapter import Adapter
from l2r_planner.sim.referee import STALL_M, STALL_S
from l2r_planner.sim.world import World, checked

if TYPE_CHECKING:
    import gymnasium as gym


class OutsideWorld(World):
    """A race is one episode under the environment's own rules, and counts as one segment.

    The learner is paid for distance driven; the environment's reward is only reported.
    """

    def __init__(self, adapter: Adapter, env: "gym.Env[Any, Any]", seed: int) -> None:
        self._adapter, self._env, self._seed, self.camera = adapter, env, seed, adapter.camera

    def reset(self, plan: Plan) -> None:
        self._plan, self.time_s, self._steps, self._faults = plan, 0.0, 0, 0
        self._return = self._distance_m = self._marked_m = self._marked_s = 0.0
        self._completed = self._was_off = False
        observation, _ = self._env.reset(seed=self._seed)
        if plan.phase is Phase.STRAIGHT:
            rng = stream("episode", plan.seed, plan.number)
            yaw_rad = plan.start_yaw_rad * rng.uniform(-1, 1)
            moved = self._adapter.scatter(self._env.unwrapped, rng, yaw_rad)
            observation = observation if moved is None else moved
        self._sense(observation, 0.0)

    def step(self, action: Action) -> Outcome:
        action, adapter, bare = checked(action), self._adapter, self._env.unwrapped
        observation, paid, terminated, truncated, info = self._env.step(
            adapter.controls(bare, action)
        )
        self._sense(observation, action.steer)
        speed_mps = self.odometry.speed_mps
        self._steps += 1
        self.time_s += STEP_S
        self._return += float(paid)
        self._distance_m += speed_mps * STEP_S
        self._completed = bool(terminated and adapter.completed(bare, info))
        fault = self._fault(terminated and not self._completed)
        self._faults += fault is not None
        ends = fault == "no_progress" or (fault is not None and not self._plan.phase.races)
        return Outcome(
            action=action,
            reward=REWARD_PER_M * speed_mps * STEP_S - (penalty(speed_mps) if fault else 0),
            fault=fault,
            done=terminated or truncated or ends or self._steps >= self._plan.max_steps,
            lap=self._completed,
            segments=self._completed,
        )

    def observe(self) -> Observation:
        return Observation(self.time_s, self._frame, self.odometry)

    def true_mask(self) -> Mask:
        mask = np.asarray(self._adapter.road(self._env.unwrapped, self._frame), bool)
        self._check_shape("road", mask.shape, self._frame.shape[:2])
        return mask

    def score(self) -> Score:
        """In the environment's own time."""
        time_s = self._steps * self._adapter.step_s
        return Score(
            steps=self._steps,
            segments=1,
            clean_segments=self._completed,
            success_pct=100 * self._completed,
            speed_kph=KPH_PER_MPS * self._distance_m / (time_s or math.inf),
            infractions=self._faults,
            lap_times_s=[time_s] * self._completed,
            distance_m=self._distance_m,
            time_s=time_s,
            env_return=self._return,
        )

    def _fault(self, crashed: bool) -> str | None:
        was_off, self._was_off = self._was_off, self._adapter.off_road(self._env.unwrapped)
        if self._distance_m > self._marked_m + STALL_M:
            self._marked_m, self._marked_s = self._distance_m, self.time_s
        if crashed or (self._was_off and not was_off):
            return "off_road"
        # An environment with a time limit charges for standing still, so its races run to that.
        timed = self._plan.phase.races and self._env.spec and self._env.spec.max_episode_steps
        return "no_progress" if self.time_s - self._marked_s > STALL_S and not timed else None

    def _sense(self, observation: Any, steer: float) -> None:
        adapter, bare = self._adapter, self._env.unwrapped
        self._frame = adapter.frame(bare, observation)
        self._check_shape("frame", self._frame.shape, (self.camera.rows, self.camera.columns, 3))
        speed, turning = (
            adapter.speed_mps(bare, observation),
            adapter.yaw_rate_rps(bare, observation),
        )
        turning = speed * steer * adapter.lock_bend if turning is None else turning
        if self._frame.dtype != np.uint8 or not math.isfinite(speed + turning):
            raise SimulatorError(
                f"{type(adapter).__name__} must give frames of uint8 and a finite speed and yaw "
                f"rate, not {self._frame.dtype}, {speed} and {turning}"
            )
        pace = adapter.step_s / STEP_S
        self.odometry = Odometry(float(speed * pace), float(turning * pace))

    def _check_shape(self, method: str, found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        if found != wanted:
            raise SimulatorError(
                f"{type(self._adapter).__name__}.{method} gave an array of {found}, "
                f"and its camera has {wanted}"
            )
