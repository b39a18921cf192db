"""The simulator as a Gymnasium environment. Importing this module registers `L2RPlanner-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

from l2r_planner.core.plan import MAX_EPISODE_STEPS, Phase, Plan
from l2r_planner.core.types import STEP_S, Action, Floats, Pixels
from l2r_planner.sim.camera import FRONT
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track

ENV_ID = "L2RPlanner-v0"
_ODOMETRY_BOUND = np.array([100.0, 20.0], np.float32)


class RaceEnv(gym.Env[dict[str, Any], Floats]):
    """Observations: `image` (384, 512, 3) and `odometry` [m/s, rad/s]. Actions: [steer, accel].

    A fault terminates the episode, unless `race` is set: then the car restarts at the next segment.
    Finishing `laps` or `max_steps` truncates it. The last step's info holds the referee's `score`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}  # noqa: RUF012

    def __init__(
        self,
        track: str = "generated:0",
        *,
        race: bool = False,
        laps: int = 3,
        max_steps: int = MAX_EPISODE_STEPS,
        true_masks: bool = False,
        render_mode: str | None = None,
    ) -> None:
        phase = Phase.RACE if race else Phase.EXPLORE
        self._plan = Plan(phase=phase, track=track, seed=0, laps=laps, max_steps=max_steps)
        self._true_masks, self.render_mode = true_masks, render_mode
        self.simulator = Simulator(load_track(track))
        self.action_space = gym.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = gym.spaces.Dict(
            image=gym.spaces.Box(0, 255, (FRONT.rows, FRONT.columns, 3), np.uint8),
            odometry=gym.spaces.Box(-_ODOMETRY_BOUND, _ODOMETRY_BOUND),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**31)) if seed is None else seed
        self.simulator.reset(self._plan.model_copy(update={"seed": drawn}))
        return self._observe()

    def step(self, action: Floats) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        outcome = self.simulator.step(Action(*action))
        observation, info = self._observe()
        info |= {"fault": outcome.fault, "lap": outcome.lap}
        if outcome.done:
            info["score"] = self.simulator.referee.score().model_dump()
        terminated = outcome.fault is not None and self._plan.phase is not Phase.RACE
        return observation, outcome.reward, terminated, outcome.done and not terminated, info

    def render(self) -> Any:
        return self._frame() if self.render_mode else None

    def _frame(self) -> Pixels:
        return self.simulator.observe().frame

    def _observe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        odometry = np.array(self.simulator.odometry, np.float32)
        info = {"true_mask": self.simulator.true_mask()} if self._true_masks else {}
        return {"image": self._frame(), "odometry": odometry}, info


gym.register(ENV_ID, f"{__name__}:RaceEnv")
