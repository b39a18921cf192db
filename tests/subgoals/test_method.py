"""The method, on a corridor that needs no MuJoCo."""

from itertools import combinations_with_replacement

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.errors import ConfigError
from l2r_planner.subgoals.actor_critic import advantages
from l2r_planner.subgoals.demonstrations import demonstrate
from l2r_planner.subgoals.discovery import discover
from l2r_planner.subgoals.methods import learn
from l2r_planner.subgoals.ordering import equal_split, relabel
from l2r_planner.subgoals.pretraining import demonstrators_value, pretrained
from l2r_planner.subgoals.rollouts import Steps, side_by_side, tried
from l2r_planner.subgoals.shaping import ShapedReward, ShapedRewards

SEEDS = st.integers(0, 2**32 - 1)


class Corridor(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)
    action_space = spaces.Discrete(3)

    def __init__(self, limit=100):
        self.limit = limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(0, 1), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place, self.steps = max(self.place + action - 1, 0), self.steps + 1
        arrived = bool(self.place >= 10)
        told = {"is_success": True} if arrived else {}
        return np.float32([self.place]), float(arrived), arrived, self.steps >= self.limit, told


@pytest.fixture(scope="module")
def shown():
    rng = np.random.default_rng(0)
    return demonstrate(Corridor(), lambda *_: rng.choice(3, p=[0.15, 0.4, 0.45]), 40, 0)[0]


@given(st.integers(1, 200), st.integers(1, 30))
def test_the_equal_split_is_the_papers(steps, count):
    for step, label in enumerate(equal_split(steps, count)):
        assert label * steps // count <= step < (label + 1) * steps // count


@given(SEEDS, st.integers(1, 6), st.integers(1, 4))
def test_relabelling_follows_the_cheapest_of_all_paths(seed, steps, count):
    odds = np.random.default_rng(seed).dirichlet(np.ones(count), steps)
    paths = []
    for ends in combinations_with_replacement(range(steps), count - 1):
        for skips in np.ndindex(*[2] * (count - 1)):
            firsts, lasts = [0, *np.add(ends, skips)], [*ends, steps - 1]
            if np.less_equal(firsts, lasts).all():
                paths.append((np.arange(steps)[:, None] >= firsts) & (np.c_[:steps] <= lasts))
    best = min(paths, key=lambda path: (1 - odds)[path].sum())
    assert relabel(odds).tolist() == np.where(best, odds, -1).argmax(axis=1).tolist()


def test_boundaries_move_to_where_states_change_and_spare_subgoals_die_out():
    rng = np.random.default_rng(0)
    truths = [np.repeat(range(3), rng.integers(5, 60, 3)) for _ in range(20)]
    trajectories = [np.eye(3, dtype=np.float32)[each] for each in truths]
    subgoals = discover(trajectories, 5, gate=False)
    assert subgoals.found == 3
    assert subgoals.labels(np.concatenate(trajectories)).tolist() == np.concatenate(truths).tolist()


def test_the_gate_takes_the_potential_from_states_that_were_never_shown():
    rng = np.random.default_rng(0)
    turns = [np.sort(rng.uniform(0, 5, 80)) for _ in range(20)]
    arcs = [np.c_[np.cos(each), np.sin(each)] + rng.normal(0, 0.02, (80, 2)) for each in turns]
    subgoals, on = discover(arcs, 4), np.c_[np.cos([0.3, 2, 3.2, 4.7]), np.sin([0.3, 2, 3.2, 4.7])]
    assert subgoals.potential(on).tolist() == pytest.approx([0.2, 0.4, 0.6, 0.8])
    assert subgoals.labels(np.vstack([0.3 * on, 2 * on])).tolist() == [-1] * 8


@pytest.mark.parametrize(
    ("trajectories", "count", "cause"),
    [
        ([], 2, "at least one"),
        ([np.ones((3, 2)), np.ones((3, 1))], 2, "of one size"),
        ([np.full((3, 2), np.nan)], 2, "not finite"),
        ([np.ones((3, 2))], 0, "give 1 to 100"),
    ],
)
def test_bad_trajectories_are_refused(trajectories, count, cause):
    with pytest.raises(ConfigError, match=cause):
        discover(trajectories, count)


@given(SEEDS, st.floats(0.5, 1))
def test_shaping_changes_a_return_only_by_its_ends_and_alike_in_both_wrappers(seed, discount):
    def potential(states):
        return np.sin(states[:, 0]) + 2

    one = ShapedReward(Corridor(14), potential, discount)
    many = ShapedRewards(side_by_side(lambda: Corridor(14), 1), potential, discount)
    first, _ = one.reset(seed=seed)
    many.reset(seed=seed)
    rng, total, steps, ended, cut = np.random.default_rng(seed), 0.0, 0, False, False
    while not (ended or cut):
        state, reward, ended, cut, _ = one.step(action := rng.choice(3, p=[0.1, 0.1, 0.8]))
        assert many.step([action])[1][0] == pytest.approx(reward)
        total, steps = total + discount**steps * reward, steps + 1
    last = discount ** (steps - 1) if ended else discount**steps * potential(state[None])[0]
    assert total == pytest.approx(last - potential(first[None])[0], abs=1e-4)


def test_an_advantage_stops_at_an_episodes_end_but_counts_what_a_time_limit_cut_off():
    lasts, beyond = torch.tensor([[False], [True], [False]]), torch.tensor([[0.0], [4], [0]])
    steps = Steps(*[None] * 5, torch.ones(3, 1), lasts, beyond)
    gains = advantages(steps, torch.zeros(3, 1), torch.tensor([10.0]), 0.5)
    assert gains[:, 0].tolist() == pytest.approx([1 + 0.5 * 0.95 * 3, 3, 6])


def test_pretraining_learns_a_mean_and_a_deviation(shown):
    rng = np.random.default_rng(0)
    noisy = [t._replace(actions=t.states / 20 + rng.normal(0, 0.3, t.states.shape)) for t in shown]
    policy = pretrained(noisy, spaces.Box(-9, 9, (1,)), 0)
    actions = policy.act(np.full((2000, 1), 8, np.float32), policy.blank(2000))[0]
    assert (actions.mean(), actions.std()) == pytest.approx((0.4, 0.3), abs=0.1)


def test_the_demonstrators_value_rises_towards_the_goal(shown):
    values = demonstrators_value(shown, 0)(np.float32([[1], [5], [9.5]]))
    assert 0.5 < values[0] < values[1] < values[2] <= 1


@pytest.mark.parametrize("method", ["subgoals", "pretraining", "sparse", "value", "aggrevated"])
def test_each_learner_but_pretraining_outdoes_its_demonstrator(shown, method):
    attempts = tried(learn(Corridor, shown, 12_000, method, 4).policy, Corridor, 100, 7)
    share = np.mean([each.steps for each in attempts]) / np.mean([len(t.states) for t in shown])
    assert np.mean([each.succeeded for each in attempts]) > 0.9
    assert 0.8 < share < 1.25 if method == "pretraining" else share < 0.7
