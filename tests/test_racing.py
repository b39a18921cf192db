"""The racing planner at the wheel: the starter, practice, updates and training."""

import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support import TINY_RACING, TRACK, cli, short_circuit, stored

from l2r_planner.benchmarks.injections import INJECTIONS, first_fault
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import STOP, Odometry
from l2r_planner.evaluation.evaluate import camera_driver, evaluate, observing
from l2r_planner.evaluation.evidence import Evidence
from l2r_planner.evaluation.verdicts import Cause, weigh
from l2r_planner.learning import loop
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.local import local_rig
from l2r_planner.learning.start import run_to_train
from l2r_planner.planning.courses import CRAWL_MPS
from l2r_planner.sim.conditions import CONDITIONS
from l2r_planner.sim.limit import limit_kph
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run


def race(path, track, laps=1, conditions="reference", steps=10**5):
    """The score, each decision, and the speed that the odometer gave for it."""
    run, simulator = Run.open(path), Simulator(load_track(str(track)), CONDITIONS[conditions])
    decisions, speeds = [], []

    def watch(_, thought):
        decisions.append(thought.decision)
        speeds.append(simulator.odometry.speed_mps)

    plan = Plan(phase=Phase.RACE, track=str(track), seed=1, laps=laps, max_steps=steps)
    score, _ = evaluate(camera_driver(Agent(run.trained(), run.config), watch), simulator, plan)
    return score, decisions, np.array(speeds)


@pytest.fixture(scope="module")
def circuit(tmp_path_factory):
    return short_circuit(tmp_path_factory.mktemp("circuit") / "short.csv")


@pytest.fixture(scope="module")
def first_sight():
    return race(STARTER_PATH, TRACK)


@pytest.fixture(scope="module")
def practised(circuit, tmp_path_factory):
    out = tmp_path_factory.mktemp("practice") / "run"
    return out, cli("practice", "starter", "--track", circuit, "--out", out, "--steps", 3200)


def test_the_starter_outdrives_the_follower_at_first_sight_and_smoothly(first_sight):
    score, decisions, _ = first_sight
    assert score.success_pct == 100
    assert score.speed_kph > 0.75 * limit_kph(load_track(TRACK))
    follower = cli("evaluate", "follower", "--track", TRACK, "--laps", 1)
    assert score.speed_kph > 1.1 * follower["speed_kph"] > 60
    steer, pedal = np.abs(np.diff([each.action for each in decisions], axis=0)).mean(axis=0)
    assert (steer < 0.03, pedal < 0.13) == (True, True)


def test_each_decision_cites_stored_steps_and_a_race_keeps_to_what_they_survived(first_sight):
    _, decisions, speeds = first_sight
    episodes = list(Run.open(STARTER_PATH).episodes())
    for decision in decisions:
        assert len(decision.support) == 5
        for point in decision.support:
            steer = episodes[point.episode].actions[point.step, 0]
            assert point.steer == (-steer if point.mirrored else steer)
    assert np.median([each.familiarity for each in decisions]) > 0.9
    bounds = np.maximum([each.survived_mps for each in decisions], CRAWL_MPS)
    over = np.flatnonzero(speeds[:-1] > bounds[:-1] + 0.5)
    assert (speeds[over + 1] < speeds[over] + 0.1).all()
    assert {"unseen", "bend", "power", "grip", "easing"} <= {each.bound for each in decisions}
    assert all(each.action.accel > 0 for each in decisions if each.bound == "power")


def test_a_memory_of_slow_drives_holds_the_car_to_their_speed():
    run = Run.open(STARTER_PATH)
    agent = Agent(run.trained(), run.config)
    agent.memory.views.survived_mps.clip(max=12, out=agent.memory.views.survived_mps)
    simulator, speeds = Simulator(load_track(TRACK)), []
    driver = camera_driver(agent, lambda *_: speeds.append(simulator.odometry.speed_mps))
    evaluate(driver, simulator, Plan(phase=Phase.RACE, track=TRACK, seed=0, max_steps=150))
    assert 11.5 < max(speeds) < 12.3


@pytest.mark.parametrize("conditions", ["wet", "delay", "lost-frames", "tilt", "dusk"])
def test_it_stays_on_the_road_in_harder_conditions(conditions, circuit):
    assert race(STARTER_PATH, circuit, conditions=conditions)[0].success_pct == 100


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda frame: np.roll(frame, -45, axis=0)])
def test_in_unfamiliar_views_it_slows_and_falls_back_to_the_prior(spoil):
    run, simulator = Run.open(STARTER_PATH), Simulator(load_track(TRACK))
    agent, late = Agent(run.trained(), run.config), []

    def answer(seen):
        if seen.time_s < 4:
            return agent.think(seen).decision.action
        late.append((agent.think(replace(seen, frame=spoil(seen.frame))).decision, *seen.odometry))
        return late[-1][0].action

    plan = Plan(phase=Phase.RACE, track=TRACK, seed=0, max_steps=90)
    evaluate(observing(answer), simulator, plan)
    assert (late[0][0].bound, late[0][0].action.accel < 0) == ("unfamiliar", True)
    assert late[8][0].rule == "prior"
    assert late[8][1] < late[0][1] - 2
    assert max(speed for _, speed, _ in late[30:]) < 10.5
    if spoil is np.zeros_like:
        assert late[8][0].action == STOP


def test_odometry_that_is_no_number_stops_the_car_and_spoils_nothing():
    run, simulator = Run.open(STARTER_PATH), Simulator(load_track(TRACK))
    simulator.reset(Plan(phase=Phase.RACE, track=TRACK, seed=0))
    agent, seen = Agent(run.trained(), run.config), simulator.observe()
    first = agent.think(seen).decision
    assert agent.think(replace(seen, time_s=0.1, odometry=Odometry(5, np.nan)))[2].action == STOP
    assert agent.think(replace(seen, time_s=0.2)).decision == first


def test_practice_makes_laps_quicker_from_an_unknown_start(practised, circuit):
    out, result = practised
    assert (result["steps"] <= 3200, result["crashes"], result["circuits"]) == (True, 0, 1)
    before, _, _ = race(STARTER_PATH, circuit, laps=2)
    after, decisions, _ = race(out, circuit, laps=2)
    assert after.success_pct == 100
    assert after.lap_times_s[1] < 0.97 * before.lap_times_s[1]
    assert decisions[0].rule == "first_sight"
    assert {each.rule for each in decisions[len(decisions) // 2 :]} == {"practised"}
    point, episodes = decisions[-1].support[0], list(Run.open(out).episodes())
    assert episodes[point.episode].odometry[point.step, 0] == pytest.approx(point.value)


def test_a_lower_pace_holds_at_once_on_a_practised_circuit(practised, circuit):
    laps = ("evaluate", practised[0], "--track", circuit, "--laps", 2)
    slow, usual = cli(*laps, "--set=racing.practised_pace=0.6"), cli(*laps)
    assert slow["lap_times_s"][1] > 1.1 * usual["lap_times_s"][1]


def test_on_another_circuit_it_drives_as_at_first_sight(practised):
    score, decisions, _ = race(practised[0], TRACK)
    assert score.success_pct == 100
    assert "practised" not in {each.rule for each in decisions}


def test_a_circuit_that_has_changed_is_noticed_in_time_on_each_lap(practised, tmp_path):
    score, decisions, _ = race(practised[0], short_circuit(tmp_path / "changed.csv", True), laps=3)
    assert score.infractions == 0
    changes = Counter(zip(*(([d.rule for d in decisions[n:]]) for n in (0, 1)), strict=False))
    assert changes["practised", "first_sight"] > 0


def test_a_verdict_finds_a_wrong_place_estimate(practised, circuit):
    run, track, cause = Run.open(practised[0]), load_track(str(circuit)), Cause.WRONG_PLACE
    drives = (first_fault(run, track, INJECTIONS[cause][1], stream("test", n)) for n in range(6))
    assert weigh(Evidence(*next(filter(None, drives))))[0] is cause


def test_an_update_that_drives_worse_is_undone_and_its_episodes_are_kept(
    practised, circuit, tmp_path
):
    run = Run.open(shutil.copytree(practised[0], tmp_path / "run"))
    plan = Plan(phase=Phase.RACE, track=str(circuit), seed=0, laps=2)
    with local_rig(run) as rig:
        rig.run_episode(plan)
        good = run.trained()
        held = rig.update()
        bad, memory = run.trained(), run.trained().racing_memory()
        timid = replace(memory.places[0], pace=memory.places[0].pace * 0.7)
        bad.write(bad.networks(), replace(memory, places=(timid,)))
        rig.run_episode(plan)
        tally = rig.update()
    assert (tally.undone, tally.episodes) == (held.undone + 1, held.episodes + 1)
    assert run.trained().networks().encoder == good.networks().encoder != bad.networks().encoder
    np.testing.assert_array_equal(
        *(g.racing_memory().places[0].pace for g in (good, run.trained()))
    )


def test_training_from_nothing_goes_through_its_phases_and_can_be_stopped(tiny_racing, tmp_path):
    episodes = list(Run.open(tiny_racing).episodes())
    assert {each.phase for each in episodes} == {Phase.STRAIGHT, Phase.UNSAFE, Phase.EXPLORE}
    assert sum(map(len, episodes)) == TINY_RACING["training.steps"]
    assert len(Run.open(tiny_racing).trained().racing_memory().views) > 500
    run = run_to_train(tmp_path / "run", TINY_RACING)
    with local_rig(run) as rig:
        next(t for _, _, t in loop.train(rig, run.config) if t.generation == 3)
    cli("train", "--out", run.path)
    np.testing.assert_equal(stored(run.path), stored(tiny_racing))


def test_the_racing_benchmark_measures_each_part_once(tiny_racing, circuit, tmp_path):
    bench = ["bench", "racing", "--out", tmp_path, "--track", circuit, "--seeds", 1, "--laps", 1]
    bench += ["--practice-steps", 200, "--rl-steps", 120]
    bench += [f"--part={part}" for part in ("first-sight", "practice", "deep-rl")]
    bench += [f"--set={name}={value}" for name, value in TINY_RACING.items()]
    result = cli(*bench)
    alone = cli("evaluate", tiny_racing, "--track", circuit, "--laps", 1)
    assert result["agent"]["racing, first sight"]["speed_kph"] == alone["speed_kph"]
    assert {"SAC, 120 steps", "TQC, 30 steps"} <= result["learner"].keys()
    assert result["rows"]["practice"][0]["steps"] == 200
    assert cli(*bench) == result
