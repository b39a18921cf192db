"""The paper's tasks, in the real MuJoCo."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from l2r_planner.benchmarks import subgoal_tasks
from l2r_planner.benchmarks.subgoals import TASK_PARTS
from l2r_planner.subgoals.demonstrations import demonstrate
from l2r_planner.subgoals.policy import Policy
from l2r_planner.subgoals.rollouts import Attempt, Rollouts, side_by_side
from l2r_planner.subgoals.shooting import random_shooting
from l2r_planner.subgoals.tasks import ball
from l2r_planner.subgoals.tasks.catalogue import TASKS
from l2r_planner.subgoals.tasks.experts import dense_expert


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", TASK_PARTS)
def test_a_task_keeps_to_gymnasium_and_can_be_rewound(name):
    check_env(task := TASKS[name](), skip_render_check=True)
    task.reset(seed=0)
    saved, actions = task.snapshot(), [task.action_space.sample() for _ in range(30)]
    first = [task.step(action)[0] for action in actions]
    task.restore(saved)
    assert np.array_equal(first, [task.step(action)[0] for action in actions])


@pytest.mark.parametrize(
    ("name", "metres"), [("ant-target", 5), ("ant-maze", 24), ("pointmaze", 17)]
)
def test_the_way_to_the_goal_goes_round_the_walls(name, metres):
    (task := TASKS[name]()).reset(seed=0)
    assert task.distance() == pytest.approx(metres, rel=0.07)


def test_the_ball_passes_each_wall_by_a_gate_and_shows_in_the_picture_where_it_is():
    (shown,), _ = demonstrate(task := TASKS["ball"](), random_shooting(task, 0), 1, 0)
    places = task.places_m(shown.states) @ [1, 1j]
    for radius_m, gates_deg in list(ball.GATES_DEG.items())[:-1]:
        within = places[np.abs(np.abs(places) - radius_m) < ball.BALL_M / 2]
        gates = radius_m * np.exp(1j * np.radians(gates_deg))
        assert np.abs(within[:, None] - gates).min(axis=1).max() < ball.GATE_M / 2
    picture, _ = (task := TASKS["ball-pictures"]()).reset(seed=3)
    assert task.places_m(picture[None])[0] == pytest.approx(task.data.qpos[:2], abs=0.002)


def test_a_policy_on_pictures_remembers_in_training_as_it_did_while_acting():
    envs = side_by_side(TASKS["ball-pictures"], 2)
    policy = Policy(envs.reset(seed=0)[0], envs.single_action_space)
    steps = Rollouts(policy, envs, 0).take(6)
    again = policy.unroll(steps.states, steps.actions, steps.firsts, steps.memories[0])
    assert np.allclose(again.detach(), steps.features, atol=1e-4)


def test_an_ants_demonstrator_trains_and_acts_within_its_bounds():
    drive = dense_expert(TASKS["ant-target"], 1, 0).driver()
    state, _ = (task := TASKS["ant-target"]()).reset(seed=0)
    assert task.action_space.contains(drive(state, True))


def test_the_benchmark_outdoes_the_shooter_in_the_point_maze_and_draws_the_subgoals(tmp_path):
    (shooter,) = subgoal_tasks.MEASURES["train"](tmp_path, "pointmaze", 20)
    terms = {"method": "subgoals", "count": 10, "gate": True, "seed": 0}
    (row,) = subgoal_tasks.MEASURES["learn"](tmp_path, "pointmaze", 20, 40_000, **terms)
    assert (row["success_pct"] >= 90, row["steps_to_goal"] < shooter["steps_to_goal"]) == (1, 1)
    assert (tmp_path / "pointmaze-10-subgoals.png").stat().st_size > 10_000


def test_a_learner_gets_there_only_when_it_stays_there():
    attempts = [Attempt(at, 5, not 100 <= at < 120) for at in range(300)]
    assert subgoal_tasks.gets_there_at(attempts, 6) == 177
    assert subgoal_tasks.gets_there_at(attempts, 5) is None
