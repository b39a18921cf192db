"""What the tasks share: a body in MuJoCo that is paid 1 for reaching a goal, and nothing else."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from l2r_planner.core.types import Floats
from l2r_planner.subgoals.demonstrations import Array

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class Task(gymnasium.Env[Any, Any], ABC):
    limit_steps: int
    reach_m: float
    goal_m: float

    def __init__(self, model: Any, actions: spaces.Space[Any]) -> None:
        self.model, self.data, self.action_space = model, mujoco.MjData(model), actions
        self.observation_space = spaces.Box(-np.inf, np.inf, self.state().shape, np.float32)
        self._steps = 0

    @abstractmethod
    def start(self) -> None:
        """Put the body at a start, drawn from `np_random`."""

    @abstractmethod
    def advance(self, action: Any) -> None: ...

    @abstractmethod
    def state(self) -> Array: ...

    def distance(self) -> float:
        """From the goal. Only demonstrators are told it."""
        return float(np.hypot(*self.data.qpos[:2]))

    def walls(self) -> list[Floats]:
        """The corners of each, for pictures."""
        mujoco.mj_forward(self.model, self.data)
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
        return [
            self.data.geom_xpos[at, :2]
            + corners
            * self.model.geom_size[at, :2]
            @ self.data.geom_xmat[at].reshape(3, 3)[:2, :2].T
            for at in np.flatnonzero(self.model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
        ]

    def places_m(self, states: Array) -> Floats:
        """Where the body is in each."""
        return states[:, :2] * self.reach_m

    def has_failed(self) -> bool:
        return False

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.start()
        self._steps = 0
        return self.state(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.advance(action)
        self._steps += 1
        arrived = self.distance() < self.goal_m
        ended, cut = arrived or self.has_failed(), self._steps >= self.limit_steps
        return self.state(), float(arrived), ended, cut, {"is_success": True} if arrived else {}

    def snapshot(self) -> Floats:
        saved = np.empty(mujoco.mj_stateSize(self.model, _STATE))
        mujoco.mj_getState(self.model, self.data, saved, _STATE)
        return saved

    def restore(self, snapshot: Floats) -> None:
        mujoco.mj_setState(self.model, self.data, snapshot, _STATE)
