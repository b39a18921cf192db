"""The racing planner's deep RL peers: SAC and TQC, on its latents and odometry."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import TQC
from stable_baselines3 import SAC

from l2r_planner.core.plan import Phase
from l2r_planner.core.types import CUE_DISTANCES_M, CUES, Action, Floats, Observation
from l2r_planner.evaluation.evaluate import Driver, observing
from l2r_planner.learning.schedule import training_plan
from l2r_planner.sim.simulator import simulator_cache
from l2r_planner.store.run import Run

ALGORITHMS = {"sac": SAC, "tqc": TQC}
SETTINGS: dict[str, Any] = {"gamma": 0.98, "learning_rate": 1e-3, "batch_size": 128, "n_steps": 3}
_HIDDEN, _REWARD_SCALE, _CRASH_WEIGHT = [128, 128], 0.05, 4.0
_CUE_SCALES_M = np.array([*CUE_DISTANCES_M, 100.0])
_FULL_LOCK_MPS = 14.0


class _Cockpit:
    """Gives a peer what the planner has, scaled to about one, and steering that suits the speed."""

    def __init__(self, run: Run) -> None:
        generation = run.trained()
        self._segmenter, self._encoder = generation.segmenter(), generation.encoder()
        views = generation.racing_memory().views
        self._latent_sd = views.latent_sd if views else 1.0
        self._last: Floats = np.zeros(2)
        self._speed_mps = 0.0

    def observe(self, seen: Observation) -> Floats:
        latent = self._encoder.latent(self._segmenter.road_mask(seen.frame))
        self._speed_mps, yaw_rate = seen.odometry
        if self._speed_mps < 0.2:
            self._last = np.zeros(2)
        motion = [self._speed_mps / 20 - 1, yaw_rate * 2, self._speed_mps * yaw_rate / 6]
        parts = [latent[:-CUES] / self._latent_sd, latent[-CUES:] / _CUE_SCALES_M * 3, motion]
        return np.concatenate([*parts, self._last], dtype=np.float32)

    def action(self, output: Floats) -> Action:
        """No output asks for more than the tyres give, and 0 keeps the car rolling."""
        self._last = output
        reach = min(0.25 + 0.75 * (_FULL_LOCK_MPS / max(self._speed_mps, 1)) ** 2, 1)
        accel = 0.2 + 0.8 * float(output[1])
        return Action(reach * float(output[0]), accel if self._speed_mps > 4 else max(accel, 0.3))


class _LatentEnv(gym.Env[Floats, Floats]):
    """The planner's own training circuits and episode length."""

    def __init__(self, run: Run) -> None:
        self._cockpit, self._config = _Cockpit(run), run.config
        self._simulators, self._episodes = simulator_cache(), 0
        size = run.config.vae.latent_size + CUES + 6
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        config = self._config
        plan = training_plan(config, Phase.EXPLORE, self._episodes, config.training.episode_steps)
        self._simulator, self._episodes = self._simulators(plan.track), self._episodes + 1
        self._simulator.reset(plan)
        return self._cockpit.observe(self._simulator.observe()), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        outcome = self._simulator.step(self._cockpit.action(action))
        crashed, seen = outcome.fault is not None, self._cockpit.observe(self._simulator.observe())
        reward = outcome.reward * _REWARD_SCALE * (_CRASH_WEIGHT if crashed else 1)
        return seen, reward, crashed, outcome.done and not crashed, {}


def learn(algorithm: str, run: Run, marks: Sequence[int]) -> Iterator[Callable[[], Driver]]:
    """Pauses at each mark of steps. The steps that trained the run's networks are free to it."""
    torch.set_num_threads(1)
    model = ALGORITHMS[algorithm](
        "MlpPolicy",
        _LatentEnv(run),
        buffer_size=marks[-1],
        policy_kwargs={"net_arch": _HIDDEN, "optimizer_kwargs": {"fused": True}},
        seed=run.config.training.seed,
        device="cpu",
        **SETTINGS,
    )

    def driver() -> Driver:
        cockpit = _Cockpit(run)
        return observing(
            lambda seen: cockpit.action(model.predict(cockpit.observe(seen), deterministic=True)[0])
        )

    for mark in marks:
        model.learn(mark - model.num_timesteps, reset_num_timesteps=False)
        yield driver
