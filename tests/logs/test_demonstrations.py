"""Learning from logs, replaying them, and revising what a run remembers."""

import csv
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DEMO_SETTINGS, TINY_SETTINGS, cli, command, outside_data, short_circuit

from l2r_planner.core.errors import ConfigError, DatasetError, RunError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import silent
from l2r_planner.core.types import STOP, Action, Observation, Odometry
from l2r_planner.evaluation.agreement import figures, r_squared
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.evaluation.replay import Replayer, replay
from l2r_planner.learning import loop
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.coverage import coverage
from l2r_planner.learning.demonstrations import learn_from
from l2r_planner.learning.learner import Learner
from l2r_planner.learning.local import local_rig
from l2r_planner.learning.offer import check_usable, parts_of, settings_from
from l2r_planner.learning.start import run_to_train
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark
from l2r_planner.logs.sources import DatasetSteps
from l2r_planner.memory.demos import trail
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.recovery import roll_back
from l2r_planner.store.run import Run

QUICK = {"unet.width": 2, "unet.images": 8, "unet.epochs": 1, "vae.width": 2, "vae.epochs": 1}


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return Simulator(load_track(str(short_circuit(tmp_path_factory.mktemp("track") / "lap.csv"))))


@pytest.fixture
def run(demo_run, tmp_path):
    return Run.open(shutil.copytree(demo_run, tmp_path / "run"))


def lap(run, simulator, **plan):
    driver = camera_driver(Agent(run.trained(), run.config))
    return evaluate(driver, simulator, Plan(phase=Phase.RACE, track="", seed=0, laps=1, **plan))[0]


def changed(path, marks=(), **columns):
    dataset = Dataset.open(path)
    recording, dataset.marks = dataset.recordings[0], list(marks)
    table = replace(
        recording.table, **{k: f(getattr(recording.table, k)) for k, f in columns.items()}
    )
    dataset.recordings = [replace(recording, table=table, log="another", fingerprint="another")]
    return dataset


def add(run, dataset):
    return learn_from(run, Learner(run), [dataset], silent, adds=True)


def test_it_laps_the_circuit_at_the_drivers_speed_with_no_driving_of_its_own(run, simulator):
    assert {episode.phase for episode in run.episodes()} == {Phase.DEMO}
    score = lap(run, simulator)
    assert (score.success_pct, 40 < score.speed_kph < 52) == (100, True)


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_it_does_not_move_on_a_blank_frame(shade, run):
    seen = Observation(0, np.full((384, 512, 3), shade, np.uint8), Odometry(0, 0))
    assert Agent(run.trained(), run.config).think(seen).decision.action.accel == STOP.accel


def test_reward_is_distance_and_only_a_crash_or_a_takeover_costs(run, demo_data):
    (shown,) = run.episodes()
    np.testing.assert_allclose(shown.rewards, 0.2 * shown.odometry[:, 0], rtol=1e-5)
    assert run.trained().demos().steps.max() == len(shown) - 1
    add(run, changed(demo_data, [Mark("crash", 0, 20, 20), Mark("takeover", 0, 40, 40)]))
    demos, (_, crashed, taken, rest) = run.trained().demos(), run.episodes()
    assert max(crashed.rewards[-1], taken.rewards[-1]) < -25 < 0 < rest.rewards[-1]
    for number, episode in ((1, crashed), (2, taken)):
        assert 10 < len(episode) - demos.steps[demos.episodes == number].max() < 40


def test_without_odometry_it_still_steers_and_keeps_under_its_cap(run, demo_data, simulator):
    add(run, changed(demo_data, odometry=lambda each: each * np.nan))
    Learner(run, forgotten=frozenset({0})).relearn()
    score = lap(run, simulator, max_steps=400)
    assert (score.infractions, 10 < score.speed_kph <= 31) == (0, True)


def test_a_driver_at_the_limit_is_told_from_a_calm_one(run, demo_data):
    assert not any("margin" in each for each in coverage(run).missing)
    add(run, changed(demo_data, odometry=lambda each: 2 * each))
    assert any("--preset racing" in each for each in coverage(run).missing)


def test_replay_repeats_exactly_and_a_held_out_lap_beats_the_trivial_baselines(run, demo_data):
    dataset = Dataset.open(demo_data)
    dataset.marks = [Mark("exclude", 0, 0, 170)]
    replayers = [Replayer(run), Replayer(run)]
    rows = replay(replayers, DatasetSteps(dataset, LogOptions()))
    first, again = (figures(each) for each in zip(*rows, strict=True))
    assert all(first[key] == again[key] for key in first if not key.startswith("latency"))
    assert first["steer_r2_told_past_steering"] > first["steer_r2"] > 0.3
    assert first["steer_r2_straight"] < 0.3
    assert (first["trained_on_pct"], first["familiar_pct"] > 90, first["mask_iou"] > 0.85) == (
        0,
        True,
        True,
    )


def test_replay_compares_two_runs_and_fails_a_job_on_a_threshold(demo_run, demo_data, tmp_path):
    line = ["replay", demo_run, demo_data, "--end", 10, "--trace", tmp_path / "trace.csv"]
    result = cli(*line, "--against", "starter", "--min", "familiar_pct=50")
    assert (result["frames"], result["trained_on_pct"]) == (101, 100)
    assert result["against"]["steer_gap"] > 0 == result["against"]["trained_on_pct"]
    rows = list(csv.DictReader((tmp_path / "trace.csv").open()))
    worst = max(rows, key=lambda row: abs(float(row["steer"]) - float(row["recorded_steer"])))
    assert result["worst"][0]["frame"] == int(worst["frame"])
    done = subprocess.run(command(*line, "--min", "steer_r2=0.999"), capture_output=True, text=True)
    assert (done.returncode, "must be at least 0.999" in done.stderr) == (1, True)


def test_a_real_tub_is_unfamiliar_to_a_run_from_the_simulator(demo_run):
    result = cli("replay", demo_run, outside_data("donkeycar/tub-v2.tar.gz"))
    assert result["familiar_pct"] < 25
    assert (result["frames"], 12 < result["assumed_speed_mps"] < 15) == (500, True)


def test_episodes_are_added_forgotten_restored_and_rolled_back(run, demo_data):
    def remembered():
        return set(run.trained().demos().episodes.tolist())

    first, other = run.trained().demos(), changed(demo_data, [Mark("exclude", 0, 30, 999)])
    assert (add(run, other), add(run, other), remembered()) == (1, 0, {0, 1})
    assert cli("rollback", run.path) == {"generation": 3, "forgotten": [1], "restored": 1}
    np.testing.assert_equal(vars(run.trained().demos()), vars(first))
    Learner(run).relearn()
    assert remembered() == {0}
    Learner(run, forgotten=frozenset()).relearn()
    assert cli("episodes", "forget", run.path, 0)["forgotten"] == [0]
    assert remembered() == {1}
    listed = cli("episodes", "list", run.path)["episodes"]
    assert [(each["forgotten"], each["source"]["end_s"]) for each in listed] == [
        (True, 169.9),
        (False, 29.9),
    ]
    assert "more laps: there are only 30 s" in coverage(run).missing
    assert any("recoveries" in each for each in coverage(run).missing)
    with pytest.raises(RunError, match="choose from 4, 5"):
        roll_back(run.path, 1)


@pytest.mark.parametrize("name", ["tiny_run", "tiny_racing"])
def test_the_other_planners_forget_and_roll_back_too(name, request, tmp_path):
    def remembered():
        memory = Agent(run.trained(), run.config).memory
        return set((memory.views if run.config.is_racing else memory).episodes.tolist())

    run = Run.open(shutil.copytree(request.getfixturevalue(name), tmp_path / "run"))
    before, number = remembered(), run.trained().number
    gone = frozenset(sorted(before)[:1])
    Learner(run, forgotten=gone).relearn()
    assert max(before) in remembered()
    assert not gone & remembered()
    roll_back(run.path, number)
    assert remembered() == before


@pytest.mark.parametrize("kind", ["paper", "racing"])
def test_demonstrations_take_the_place_of_phases_one_and_two(kind, demo_data, tmp_path):
    dataset = changed(demo_data, [Mark("exclude", 0, 40, 999)])
    settings = QUICK | {"training.tracks": TINY_SETTINGS["training.tracks"], "training.steps": 20}
    settings |= {"vae.images": 256, "planner.kind": kind}
    run = run_to_train(tmp_path, settings, None, partial(settings_from, [dataset]))
    with local_rig(run) as rig:
        rig.learn_from([dataset])
        *_, (_, _, tally) = loop.train(rig, run.config)
    assert (tally.demo_steps, tally.steps) == (400, 20)
    assert {episode.phase for episode in run.episodes()} == {Phase.DEMO, Phase.EXPLORE}


def test_what_cannot_be_learned_from_is_refused_before_anything_is_written(
    run, demo_data, tmp_path
):
    shown = partial(settings_from, [Dataset.open(demo_data)])
    racing = run_to_train(tmp_path / "new", {}, "racing", shown).config
    assert (
        racing.training.steps,
        run_to_train(tmp_path / "new", {}, None, shown).config.imitates,
    ) == (0, True)
    for columns, config, cause in (
        ({"actions": lambda each: -each}, run.config, "steering disagrees with the yaw rate"),
        ({"actions": lambda each: 0 * each}, run.config, "steering never changes"),
        ({"actions": lambda each: np.nan * each}, run.config, "no commands"),
        ({"odometry": lambda each: np.nan * each}, racing, "use --preset imitation"),
    ):
        with pytest.raises(DatasetError, match=cause):
            check_usable(parts_of([changed(demo_data, **columns)]), config)
    bare = shutil.copytree(demo_data, tmp_path / "bare", ignore=shutil.ignore_patterns("labels"))
    with pytest.raises(DatasetError, match="no frame is labelled"):
        settings_from([Dataset.open(bare)], run.config)
    with pytest.raises(ConfigError, match="train --from"):
        run_to_train(tmp_path / "new", DEMO_SETTINGS, "imitation")


def test_training_again_goes_on_unless_the_labels_have_changed(run, demo_run, tmp_path):
    dataset = Dataset.open(shutil.copytree(demo_run.parent / "data", tmp_path / "data"))
    assert learn_from(run, Learner(run), [dataset], silent) == 0
    Labels(dataset).write("0-000003", np.ones((48, 64), bool))
    with pytest.raises(DatasetError, match="labels have changed"):
        learn_from(run, Learner(run), [dataset], silent)


def test_the_lock_widens_to_fit_a_car_but_not_a_few_strays(run, demo_data):
    def angles(steers):
        dataset = changed(demo_data, actions=lambda each: np.c_[steers(each[:, 0]), each[:, 1]])
        dataset.recordings = [replace(dataset.recordings[0], in_radians=True)]
        return dataset

    stray = angles(lambda steers: np.where(np.arange(len(steers)) == 5, 5, steers / 2))
    wide = angles(lambda steers: np.sign(steers) * 0.45 / 0.3)
    assert [settings_from([d], run.config)["controls.lock_rad"] for d in (stray, wide)] == [
        0.3,
        0.45,
    ]
    with pytest.raises(DatasetError, match=r"steers up to 0\.45 rad"):
        add(run, wide)


def test_another_drivers_steering_counts_only_while_that_one_drives(run, demo_data):
    recording = Dataset.open(demo_data).recordings[0]
    own, told = Agent(run.trained(), run.config), Agent(run.trained(), run.config)
    gaps = []
    for row in range(100, 104):
        seen = Observation(row / 10, recording.frame(row), Odometry(*recording.table.odometry[row]))
        steers = [agent.think(seen).decision.action.steer for agent in (told, own)]
        gaps.append(steers[0] - steers[1])
        if row == 100:
            told.overruled(Action(steers[0] + 0.3, 0))
    assert gaps[1] > 0.02
    assert not any(gaps[2:])


@given(st.lists(st.floats(0.01, 0.7), min_size=1, max_size=20))
def test_the_trail_does_not_depend_on_the_cameras_rate(spans_s):
    stepwise = start = trail(None, np.zeros(2), 0)
    for span_s in spans_s:
        stepwise = trail(stepwise, np.ones(2), span_s)
    np.testing.assert_allclose(stepwise, trail(start, np.ones(2), sum(spans_s)))


@given(st.lists(st.integers(-99, 99), min_size=2).filter(np.ptp))
def test_r_squared_is_one_for_the_truth_and_zero_for_its_mean(values):
    values = np.array(values) / 99
    assert (r_squared(values, values), r_squared(values, 0 * values)) == (1, None)
    assert r_squared(values.mean(), values) == pytest.approx(0, abs=1e-9)


def test_bench_logs_times_a_big_bag_in_a_process_of_its_own(tmp_path):
    result = cli("bench", "logs", "--part", "big-bag", "--gigabytes", 0.1, "--out", tmp_path)
    (row,) = result["big-bag"]
    assert row["messages"] == 9 * row["frames"] > 100
    assert row["gigabytes"] >= 0.1
    assert not list(tmp_path.rglob("*.mcap"))
