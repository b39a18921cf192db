"""The deep RL peer: SAC from stable-baselines3 on the planner's latents."""

import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC

from l2r_planner.benchmarks.trial import Result, Trial
from l2r_planner.core.plan import Phase
from l2r_planner.core.types import KPH_PER_MPS, Action, Floats
from l2r_planner.evaluation.evaluate import Driver
from l2r_planner.learning.schedule import training_plan
from l2r_planner.planning.actions import cruise
from l2r_planner.planning.history import History
from l2r_planner.sim.simulator import simulator_cache
from l2r_planner.sim.world import World
from l2r_planner.store.run import Run

_HIDDEN = [64, 64]  # Ample for seven inputs.


class _Cockpit:
    """Gives SAC what the planner has: the last latents, the speed and cruise control."""

    def __init__(self, run: Run) -> None:
        generation, self._config = run.trained(), run.config
        self._segmenter, self._encoder = generation.segmenter(), generation.encoder()
        self._history = History(run.config.memory.history_steps)

    def observe(self, simulator: World) -> Floats:
        seen = simulator.observe()
        latent = self._encoder.latent(self._segmenter.road_mask(seen.frame))
        pace = seen.odometry.speed_mps * KPH_PER_MPS / self._config.planner.cruise_kph
        return np.append(self._history.add(seen.time_s, latent), np.float32(pace))

    def action(self, steer: Floats, simulator: World) -> Action:
        accel = cruise(simulator.odometry.speed_mps, self._config.planner.cruise_kph)
        return Action(float(steer[0]), accel)


class _LatentEnv(gym.Env[Floats, Floats]):
    """The planner's own training episodes."""

    def __init__(self, run: Run) -> None:
        self._cockpit, self._config = _Cockpit(run), run.config
        self._simulators, self._episodes, self.crashes = simulator_cache(), 0, 0
        size = run.config.memory.history_steps * run.config.vae.latent_size + 1
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (1,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        config = self._config
        plan = training_plan(config, Phase.EXPLORE, self._episodes, config.training.episode_steps)
        self._simulator, self._episodes = self._simulators(plan.track), self._episodes + 1
        self._simulator.reset(plan)
        return self._cockpit.observe(self._simulator), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        outcome = self._simulator.step(self._cockpit.action(action, self._simulator))
        crashed, seen = outcome.fault is not None, self._cockpit.observe(self._simulator)
        self.crashes += crashed
        return seen, outcome.reward, crashed, outcome.done and not crashed, {}


def measure_sac(trial: Trial, folder: Path) -> Result:
    """`folder` holds the planner's run. The steps that trained its encoder are free to SAC."""
    torch.set_num_threads(trial.config.training.threads)
    run = Run.open(folder)
    env, curve, wall_s = _LatentEnv(run), [], 0.0
    model = SAC(
        "MlpPolicy",
        env,
        buffer_size=trial.config.training.steps,
        policy_kwargs={"net_arch": _HIDDEN, "optimizer_kwargs": {"fused": True}},
        seed=trial.seed,
        device="cpu",
    )
    for mark in trial.marks:
        started_s = time.monotonic()
        model.learn(mark - model.num_timesteps, reset_num_timesteps=False)
        wall_s += time.monotonic() - started_s
        score = trial.test(_driver(model, _Cockpit(run)))
        curve.append((mark, score.success_pct))
    return Result(score=score, curve=curve, crashes=env.crashes, wall_s=wall_s)


def _driver(model: SAC, cockpit: _Cockpit) -> Driver:
    def drive(simulator: World) -> Action:
        steer, _ = model.predict(cockpit.observe(simulator), deterministic=True)
        return cockpit.action(steer, simulator)

    return drive
