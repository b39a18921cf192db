"""AntTarget and AntMaze, on Gymnasium's Ant. An ant that falls on its back has failed."""

import math
from functools import cache
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from l2r_planner.subgoals.demonstrations import Array
from l2r_planner.subgoals.tasks.mazes import maze
from l2r_planner.subgoals.tasks.task import Task

_HELD_STEPS, _JITTER, _ARC_RAD = 5, 0.1, math.radians(45)


@cache
def _open_ground() -> Any:
    env: Any = gymnasium.make("Ant-v5").unwrapped
    return env.model


class AntTarget(Task):
    """From an arc of 45 degrees, 5 m out, to the middle of its circle."""

    limit_steps, reach_m, goal_m = 300, 5.0, 0.45

    def __init__(self, model: Any = None) -> None:
        super().__init__(model or _open_ground(), spaces.Box(-1, 1, (8,), np.float32))

    def start(self) -> None:
        self.data.qpos[7:] += self.np_random.uniform(-_JITTER, _JITTER, 8)
        self.data.qpos[:2] = self._first_place()

    def _first_place(self) -> Array:
        angle = math.pi + self.np_random.uniform(-_ARC_RAD / 2, _ARC_RAD / 2)
        return self.reach_m * np.array([math.cos(angle), math.sin(angle)])

    def advance(self, action: Any) -> None:
        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data, _HELD_STEPS)

    def state(self) -> Array:
        """29 numbers: the place, the pose, and the velocities."""
        qpos = self.data.qpos
        return np.concatenate([qpos[:2] / self.reach_m, qpos[2:], self.data.qvel / 5], dtype="f4")

    def has_failed(self) -> bool:
        _, about_x, about_y, _ = self.data.qpos[3:7].tolist()
        return about_x**2 + about_y**2 > 0.5


class AntMaze(AntTarget):
    """From one end of the U to the other, which is 24 m."""

    limit_steps, reach_m = 700, 4.0

    def __init__(self) -> None:
        self._maze = maze("AntMaze_UMaze-v5", (3, 1), (1, 1))
        super().__init__(self._maze.model)

    def _first_place(self) -> Array:
        return self._maze.start(self.np_random)

    def distance(self) -> float:
        return self._maze.distance(*self.data.qpos[:2].tolist())
