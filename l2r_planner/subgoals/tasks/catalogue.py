"""Each task, with its demonstrator."""

from collections.abc import Callable

from l2r_planner.subgoals.demonstrations import Trajectory, demonstrate
from l2r_planner.subgoals.networks import seeded
from l2r_planner.subgoals.shooting import random_shooting
from l2r_planner.subgoals.tasks.ants import AntMaze, AntTarget
from l2r_planner.subgoals.tasks.ball import BallMaze, BallMazePictures
from l2r_planner.subgoals.tasks.experts import dense_expert
from l2r_planner.subgoals.tasks.mazes import PointMaze
from l2r_planner.subgoals.tasks.task import Task

TASKS: dict[str, Callable[[], Task]] = {
    "pointmaze": PointMaze,
    "ball": BallMaze,
    "ball-pictures": BallMazePictures,
    "ant-target": AntTarget,
    "ant-maze": AntMaze,
}
_EXPERT_STEPS = 5_000_000


def demonstrations(name: str, count: int, seed: int) -> tuple[list[Trajectory], float]:
    """As `demonstrate`. An ant's demonstrator must first learn to walk, which takes minutes."""
    with seeded(seed):
        if isinstance(task := TASKS[name](), AntTarget):
            demonstrator = dense_expert(TASKS[name], _EXPERT_STEPS, seed).driver()
        else:
            demonstrator = random_shooting(task, seed)
        return demonstrate(task, demonstrator, count, seed)
