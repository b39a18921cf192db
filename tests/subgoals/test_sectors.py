"""Sectors of laps: on made-up views, whose true places are known, and then end to end."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, command, page_data, short_circuit

from l2r_planner.benchmarks.subgoal_racing import true_sectors
from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.plan import Ending, Phase
from l2r_planner.core.rewards import for_sectors, lap_reward
from l2r_planner.learning.merit import paid_merit
from l2r_planner.learning.sectoring import Shown, find_sectors
from l2r_planner.learning.timekeeper import Timekeeper
from l2r_planner.logs.dataset import Dataset
from l2r_planner.memory.sectors import Follower
from l2r_planner.report.sector_times import sector_times
from l2r_planner.store.run import Run

WAVES = np.random.default_rng(0).normal(size=(2, 12, 6))


def drive(start, laps, lap_s, seed):
    """Views of a lap whose last fifth is featureless, and where each was."""
    rng, times_s = np.random.default_rng(seed), np.arange(0, laps * lap_s, 0.2)
    places = (start + times_s / lap_s + 0.01 * np.sin(times_s / 7 + seed)) % 1
    angles = 2 * np.pi * np.outer(np.minimum(places / 0.8, 1), np.arange(1, 13))
    keys = np.sin(angles) @ WAVES[0] + np.cos(angles) @ WAVES[1]
    return Shown(times_s, keys + rng.normal(0, 0.5, keys.shape)), places


@pytest.fixture(scope="module")
def found():
    drives, places = zip(drive(0.3, 2.4, 60, 1), drive(0.85, 1.3, 70, 2), strict=True)
    return find_sectors(drives, 8, 0), np.concatenate(places)


@pytest.mark.parametrize(("start", "lap_s"), [(0.1, 64), (0.6, 30), (0.5, 100)])
def test_other_laps_get_the_sectors_of_their_places_from_any_start_at_any_pace(found, start, lap_s):
    (sectors, shown_at), (other, places) = found, drive(start, 3, lap_s, 3)
    truth = true_sectors(sectors.labels[sectors.nodes], shown_at, places, 1)
    follower = Follower(sectors)
    assert (sectors.found >= 7, sectors.times_s.sum()) == (True, pytest.approx(65, abs=7))
    assert np.mean(sectors.along(*other)[0] == truth) > 0.95
    assert np.mean([follower.sector(*step) for step in zip(*other, strict=True)] == truth) > 0.88


def test_strange_views_are_out_of_set_and_do_not_lose_the_place(found):
    (times_s, keys), _ = drive(0.2, 1, 60, 4)
    before, follower = found[0].along(times_s, keys)[0], Follower(found[0])
    keys[100:105] += 20
    after = found[0].along(times_s, keys)[0]
    assert (after[100:105].tolist(), np.mean(after == before) > 0.97) == ([-1] * 5, True)
    assert follower.sector(0, keys[0] * np.nan) == -1


@pytest.mark.parametrize("seed", range(3))
def test_known_views_in_another_order_are_another_circuit(found, seed):
    (times_s, keys), _ = drive(0.2, 2, 60, 5)
    stretches = np.random.default_rng(seed).permutation(keys.reshape(30, 20, -1))
    other, follower = Shown(times_s, stretches.reshape(keys.shape)), Follower(found[0])
    assert found[0].is_strange(other.keys).mean() < 0.05
    assert set(found[0].along(*other)[0]) == {-1}
    assert np.mean([follower.sector(*step) < 0 for step in zip(*other, strict=True)]) > 0.95


def test_a_car_that_stands_for_long_on_the_circuit_keeps_its_sector(found):
    (_, keys), _ = drive(0.2, 1, 60, 6)
    keys = keys[np.append(np.arange(len(keys)), [-1] * 1500)]
    parked, follower = Shown(0.2 * np.arange(len(keys)), keys), Follower(found[0])
    live = [follower.sector(*step) for step in zip(*parked, strict=True)]
    assert found[0].along(*parked)[0][-1] == live[-1] >= 0


@pytest.mark.parametrize("laps", [0.01, 0.7])
def test_less_than_a_lap_is_refused(laps):
    with pytest.raises(DatasetError, match="need a lap"):
        find_sectors([drive(0, laps, 60, 1)[0]], 8, 0)


@given(st.integers(0, 2**32 - 1), st.integers(3, 12))
def test_sectors_pay_for_progress_alone_however_the_car_wavers(seed, count):
    rng = np.random.default_rng(seed)
    moves, times_s = rng.permutation([1] * (2 * count + 9) + [0, -1] * 9), rng.uniform(1, 9, count)
    met = np.append(0, moves.cumsum()) % count
    met = np.insert(met, rng.integers(len(met), size=5), -1)
    assert for_sectors(met, times_s, 8, Ending.CUT).sum() == pytest.approx(
        2 * lap_reward(times_s), 1e-4
    )
    assert for_sectors(met * 0, times_s, 8, Ending.CRASH).sum() == -40


def test_a_race_is_judged_by_its_last_lap_of_pay():
    rewards = np.zeros(300)
    rewards[[90, 150, 190, 240, 270]] = 5
    race = Episode(Phase.PRACTICE, Ending.CUT, None, None, None, rewards)
    assert paid_merit([race], 10).worth == pytest.approx(10 / 8)
    assert paid_merit([race], 20) is None


def test_only_whole_passes_are_timed():
    met = np.array([0, 1, 1, -1, 2, 2, 0, 2, 2, 0, 1, 1, 2, 0])
    rows = sector_times(met, np.arange(14.0), np.arange(14) == 11, np.ones(3))
    assert [(row["passes"], row["best"]) for row in rows] == [(1, 1), (1, 3), (1, 2)]


def test_the_command_labels_every_frame_in_order_round_the_lap(demo_data, demo_run):
    result = cli("subgoals", demo_data, "--count", 6, "--agent", demo_run)
    labels = np.array(result["labels"])
    moves = np.diff(labels[labels >= 0]) % result["found"]
    assert len(labels) == len(Dataset.open(demo_data).recordings[0])
    assert (result["found"], np.mean(labels < 0) < 0.02) == (6, True)
    assert (set(moves) <= {0, 1, 5}, np.sum(moves == 1) - np.sum(moves == 5)) in [(1, 17), (1, 18)]


def test_a_run_gains_sectors_and_its_nodes_and_report_tell_them(demo_run, tmp_path):
    run, track = shutil.copytree(demo_run, tmp_path / "run"), short_circuit(tmp_path / "a.csv")
    cli("train", "--out", run, "--subgoals", 6)
    topics = "record.topics=camera/image_raw,odom,command,decision,sector"
    cli(
        "drive",
        run,
        "--track",
        track,
        "--steps",
        600,
        "--record",
        tmp_path / "bag",
        "--set",
        topics,
    )
    assert "/l2r/sector" in str(cli("inspect", tmp_path / "bag")["topics"])
    cli("report", run, "--log", tmp_path / "bag", "--out", tmp_path / "a.html")
    rows = page_data(tmp_path / "a.html")["report"]["drive"]["sectors"]["rows"]
    timed = [row["best"] / row["demonstrated"] for row in rows if row["passes"]]
    assert (len(rows), timed) == (6, pytest.approx([1] * max(len(timed), 1), abs=0.5))

    opened = Run.open(run)
    encoder, episode = opened.trained().encoder(), opened.episode(0)
    latents = np.array([encoder.latent(mask) for mask in episode.masks()])
    (keeper := Timekeeper(opened.config, lambda *_: latents)).remember(0, episode)
    paid = keeper.rewards(opened.trained().networks(), 0)
    assert 12 <= np.count_nonzero(paid) <= 16 < np.count_nonzero(episode.rewards)


@pytest.mark.parametrize("line", [["train"], ["practice", "starter", "--track", "generated:1"]])
def test_sectors_without_demonstrations_are_refused_before_anything_is_written(line, tmp_path):
    arguments = command(*line, "--out", tmp_path / "run", "--subgoals", 5)
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, "give --from" in done.stderr, list(tmp_path.iterdir())) == (2, 1, [])
