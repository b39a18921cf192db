import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import drive_through

from l2r_planner.core.config import MemoryConfig, PlannerConfig
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import STOP, Odometry
from l2r_planner.memory.memory import Memory
from l2r_planner.planning.actions import least_explored
from l2r_planner.planning.history import History
from l2r_planner.planning.pilot import Pilot

BEND = np.linspace([0, 0], [0.03, 0.03], 4)
FAR = np.linspace([9, 9], [10, 10], 30)
CRUISING = Odometry(10.0, 0.0)


def decisions(drives, latents, phase=Phase.RACE, seed=0, **settings):
    plan = Plan(phase=phase, track="", seed=seed)
    pilot = Pilot(Memory(drives, MemoryConfig()), PlannerConfig(**settings), plan)
    return [pilot.decide(n / 10, np.array(each), CRUISING) for n, each in enumerate(latents)]


def test_it_follows_the_neighbour_that_stayed_on_the_road_and_says_which():
    survivor = drive_through([*BEND + 0.01, *FAR], steer=1.0, episode=7)
    decision = decisions([drive_through(BEND, crash=True), survivor], BEND[:3])[-1]
    assert (decision.action.steer, decision.rule) == (1, "neighbour")
    assert decision.support[0].episode == 7
    values = [point.value for point in decision.support]
    assert values == sorted(values, reverse=True)


def test_history_tells_two_ways_through_one_place_apart():
    across = np.linspace([-1, 0], [1, 0], 21)
    drives = [drive_through(across, steer=1.0), drive_through(across[::-1], steer=-1.0)]
    assert decisions(drives, across[8:11], neighbours=1)[-1].action.steer == 1
    assert decisions(drives, across[12:9:-1], neighbours=1)[-1].action.steer == -1


@pytest.mark.parametrize("latent", [[5, 5], [0, 0]], ids=["nothing near", "only a crash near"])
def test_a_race_falls_back_on_the_whole_memory(latent):
    drives = [drive_through(BEND, crash=True), drive_through(FAR, steer=-1.0)]
    decision = decisions(drives, [latent])[0]
    assert (decision.action.steer, decision.rule) == (-1, "global")


def test_training_tries_the_action_not_yet_tried_and_holds_it():
    crashes = [drive_through(BEND, steer, crash=True) for steer in (0.0, 1.0)]
    drives = [*crashes, drive_through(FAR)]
    made = decisions(drives, [BEND[0], *FAR[:5]], Phase.EXPLORE, trial_steps=5)
    assert [(each.action.steer, each.rule) for each in made] == [
        *[(-1, "least_explored")] * 5,
        (0, "neighbour"),
    ]


@pytest.mark.parametrize(("actions", "kinds"), [("discrete", 3), ("continuous", 30)])
def test_training_steers_at_random_where_nothing_is_near(actions, kinds):
    drives = [drive_through(BEND), drive_through(FAR)]
    made = [decisions(drives, [[5, 5]], Phase.EXPLORE, n, actions=actions)[0] for n in range(30)]
    assert {each.rule for each in made} == {"random"}
    assert len({each.action.steer for each in made}) == kinds


def test_phase_two_holds_one_random_action_for_as_long_as_it_is_unsafe():
    drives = [drive_through(BEND, crash=True), drive_through(FAR)]
    latents = [FAR[0], *[BEND[0]] * 8, *FAR[:3]]
    made = decisions(drives, latents, Phase.UNSAFE, actions="continuous")
    unsafe = [each.action.steer for each in made if each.rule == "unsafe"]
    assert len(unsafe) >= 7
    assert len(set(unsafe)) == 1
    assert made[0].action.steer == made[-1].action.steer == 0 != unsafe[0]


@given(st.lists(st.sampled_from([-1.0, 0.0, 1.0])), st.integers(0, 99))
def test_least_explored_is_the_rarest(tried, seed):
    chosen = least_explored(np.array(tried), PlannerConfig(), np.random.default_rng(seed))
    assert tried.count(chosen) == min(map(tried.count, (-1, 0, 1)))


def test_a_latent_that_is_not_a_number_stops_the_car():
    assert decisions([drive_through(FAR)], [[np.nan, 0]])[0].action == STOP


def test_a_gap_in_time_begins_a_new_history():
    history = History(3)
    assert history.add(0.0, np.array([1])).ravel().tolist() == [1, 1, 1]
    assert history.add(0.1, np.array([2])).ravel().tolist() == [1, 1, 2]
    assert history.add(1.2, np.array([3])).ravel().tolist() == [3, 3, 3]
