"""Gymnasium-Robotics' mazes, each from one start cell to one goal cell."""

import math
from contextlib import redirect_stderr
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from l2r_planner.subgoals.demonstrations import Array
from l2r_planner.subgoals.tasks.task import Task

Cell = tuple[int, int]
_START_CELLS, _HELD_STEPS, _TOP_MPS = 0.25, 5, 5.0


class Maze:
    """The model of a registered environment, and the way through it."""

    def __init__(self, name: str, start: Cell, goal: Cell) -> None:
        with redirect_stderr(StringIO()):  # It prints a notice about tasks that we do not use.
            import_module("gymnasium_robotics")
        env: Any = gymnasium.make(name).unwrapped
        Path(env.tmp_xml_file_path).unlink()
        self.model, self._grid = env.model, env.maze
        self._cell_m, self._start = env.maze.maze_size_scaling, env.maze.cell_rowcol_to_xy(start)
        self._onward = {goal: (*env.maze.cell_rowcol_to_xy(goal).tolist(), 0.0)}
        for cell in (queue := [goal]):
            via = (*env.maze.cell_rowcol_to_xy(cell).tolist(), self._left_m(cell))
            for near in ((cell[0] + a, cell[1] + b) for a, b in ((0, 1), (1, 0), (0, -1), (-1, 0))):
                if near not in self._onward and env.maze.maze_map[near[0]][near[1]] != 1:
                    self._onward[near] = via
                    queue.append(near)

    def start(self, rng: np.random.Generator) -> Array:
        return self._start + self._cell_m * rng.uniform(-_START_CELLS, _START_CELLS, 2)

    def distance(self, x_m: float, y_m: float) -> float:
        """Straight to the middle of the next cell, and on from cell to cell."""
        row, column = (self._grid.y_map_center - y_m), (x_m + self._grid.x_map_center)
        cell = int(row // self._cell_m), int(column // self._cell_m)
        if cell not in self._onward:  # Pressed into a wall, or over it.
            cell = min(self._onward, key=lambda c: math.dist(self._middle(c), (x_m, y_m)))
        via_x_m, via_y_m, left_m = self._onward[cell]
        return math.hypot(via_x_m - x_m, via_y_m - y_m) + left_m

    def _middle(self, cell: Cell) -> list[float]:
        return self._grid.cell_rowcol_to_xy(cell).tolist()

    def _left_m(self, cell: Cell) -> float:
        return self.distance(*self._middle(cell))


maze = cache(Maze)


class PointMaze(Task):
    """The large maze, between opposite corners. An action is a push, held for 0.05 s."""

    limit_steps, reach_m, goal_m = 300, 6.0, 0.45

    def __init__(self) -> None:
        self._maze = maze("PointMaze_Large-v3", (7, 1), (1, 10))
        super().__init__(self._maze.model, spaces.Box(-1, 1, (2,), np.float32))

    def start(self) -> None:
        self.data.qpos[:] = self._maze.start(self.np_random)

    def advance(self, action: Any) -> None:
        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data, _HELD_STEPS)
        self.data.qvel[:] = [max(-_TOP_MPS, min(v, _TOP_MPS)) for v in self.data.qvel.tolist()]

    def state(self) -> Array:
        parts = [self.data.qpos / self.reach_m, self.data.qvel / _TOP_MPS]
        return np.concatenate(parts, dtype=np.float32)

    def distance(self) -> float:
        return self._maze.distance(*self.data.qpos.tolist())
