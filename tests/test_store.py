import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, cli, stored

from l2r_planner.core.episode import Recorder
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Outcome, Phase
from l2r_planner.core.settings import flatten
from l2r_planner.core.types import Odometry
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.learner import Learner
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.store.episodes import read_episode, write_episode
from l2r_planner.store.exports import receive
from l2r_planner.store.files import replacing
from l2r_planner.store.run import STARTER_PATH, Run


@pytest.fixture
def copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "copy")


@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from(Phase), st.booleans())
def test_an_episode_comes_back_as_it_was_recorded(tmp_path_factory, seed, steps, phase, crash):
    rng, recorder = np.random.default_rng(seed), Recorder(phase)
    masks = rng.random((steps, 96, 128)) > 0.5
    for step, mask in enumerate(masks, start=1):
        image = rng.integers(256, size=(8, 8, 3), dtype=np.uint8) if seed % 2 else None
        fault = "off_road" if crash and step == steps else None
        outcome = Outcome(
            action=tuple(rng.random(2)),
            reward=1,
            fault=fault,
            done=step == steps,
            lap=0,
            segments=0,
        )
        recorder.add(mask, Odometry(*rng.random(2)), outcome, image)
    path, (episode,) = tmp_path_factory.getbasetemp() / "episode.npz", recorder.episodes
    write_episode(path, episode)
    np.testing.assert_equal(vars(read_episode(path)), vars(episode))
    np.testing.assert_array_equal(list(read_episode(path).masks()), masks)


def test_a_run_of_format_1_opens_whole_and_learns_on(tmp_path):
    run = Run.open(shutil.copytree(ROOT / "tests/data/format-1", tmp_path / "old"))
    episodes = list(run.episodes())
    assert sum(map(len, episodes)) == 200
    assert len(Agent(run.trained(), run.config).memory) == 400
    before, last = run.trained().number, episodes[-1]
    tally = Learner(run).update([last])
    assert (tally.generation, tally.steps) == (before + 1, 200 + len(last))


@pytest.mark.parametrize("number", [2, 3])
def test_a_racing_run_of_an_earlier_format_opens_whole_and_learns_on(number, tmp_path):
    run = Run.open(shutil.copytree(ROOT / f"tests/data/format-{number}", tmp_path / "old"))
    episodes = list(run.episodes())
    assert sum(map(len, episodes)) == 900
    assert (run.config.sim.name, run.config.training.varied_share) == ("builtin", 0)
    assert len(Agent(run.trained(), run.config).memory.views) > 0
    before, last = run.trained().number, episodes[-1]
    tally = Learner(run).update([replace(last, phase=Phase.RACE)])
    assert (tally.generation, tally.steps) == (before + 1, 900 + len(last))


def test_a_run_and_a_dataset_of_format_4_open_whole_and_go_on(tmp_path):
    old = shutil.copytree(ROOT / "tests/data/format-4", tmp_path / "old")
    run, dataset = Run.open(old / "run"), Dataset.open(old / "dataset")
    assert (run.config.view.lens, run.config.controls.scale) == ("unknown", 1)
    assert [len(each) for each in (*run.episodes(), *dataset.recordings)] == [60, 60]
    assert len(Labels(dataset).names()) == 3
    assert cli("train", "--from", dataset.path, "--out", run.path)["generation"] == 1
    assert Learner(Run.open(run.path)).update(list(run.episodes())).generation == 2
    assert Run.open(run.path).config.view.lens == "unknown"


def test_a_run_and_a_dataset_of_format_5_open_whole_and_go_on(tmp_path):
    old = shutil.copytree(ROOT / "tests/data/format-5", tmp_path / "old")
    run, dataset = Run.open(old / "run"), Dataset.open(old / "dataset")
    assert [len(each) for each in (*run.episodes(), *dataset.recordings)] == [55, 60]
    assert (len(Labels(dataset).names()), len(dataset.marks)) == (3, 1)
    controls = {name for name in run.chosen if name.startswith("controls.")}
    assert controls == {"controls.wheelbase_m", "controls.lock_rad"}
    assert len(Agent(run.trained(), run.config).memory.keys) == 110
    before = run.trained().path.read_bytes()
    assert cli("train", "--from", dataset.path, "--out", run.path)["generation"] == 1
    assert run.trained().path.read_bytes() == before


def test_choices_are_copied_and_the_settings_that_a_launch_passes_on_are_none(tmp_path):
    run = Run.open(STARTER_PATH, {"controls.wheelbase_m": 2.9})
    export = Run.open(run.copy_to(tmp_path, as_export=True).path)
    assert export.chosen == {"controls.wheelbase_m"}
    passed_on = flatten(export.config) | {"racing.pace": 0.5}
    assert Run.open(tmp_path, passed_on).chosen == {"controls.wheelbase_m", "racing.pace"}


def test_an_export_drives_and_takes_only_whole_later_generations_of_its_own_run(tmp_path):
    run = Run.open(shutil.copytree(ROOT / "tests/data/format-4/run", tmp_path / "run"))
    run.copy_to(tmp_path / "car", as_export=True)
    car, first = Run.open(tmp_path / "car"), run.trained().path.read_bytes()
    assert car.sources(car.trained()) == run.sources(run.trained()) != []
    with pytest.raises(RunError, match="is an export"):
        car.check_writable()
    second = run.repeat_generation(1, 1).path.read_bytes()
    flipped = second[:9000] + bytes([second[9000] ^ 1]) + second[9001:]
    foreign = Run.open(STARTER_PATH).trained().path.read_bytes()
    for data, cause in ((second[:-99], "damaged"), (flipped, "damaged"), (foreign, "another run")):
        with pytest.raises(RunError, match=cause):
            receive(car, data)
    assert (car.trained().number, receive(car, second).number) == (1, 2)
    with pytest.raises(RunError, match="past it"):
        receive(car, first)
    assert Agent(car.trained(), car.config).generation.path.read_bytes() == second


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    def interrupted():
        with replacing(path) as file:
            file.write(b"half of the new")
            raise KeyboardInterrupt

    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_second_writer_is_refused(copy):
    with Run.open(copy).writing(), pytest.raises(RunError, match="another process"):
        Run.open(copy).writing().__enter__()


def test_a_copy_is_whole_and_overwrites_nothing(tiny_run, tmp_path):
    np.testing.assert_equal(stored(Run.open(tiny_run).copy_to(tmp_path).path), stored(tiny_run))
    with pytest.raises(RunError, match="not empty"):
        Run.open(tiny_run).copy_to(tmp_path)


@pytest.mark.parametrize("pattern", ["run.json", "current.json", "episodes/*", "generations/*"])
def test_a_damaged_file_is_named(copy, pattern):
    path = max(copy.glob(pattern))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(RunError, match=f"{path.name} is damaged"):
        Learner(Run.open(copy))


def test_a_missing_episode_is_named(copy):
    (copy / "episodes/000002.npz").unlink()
    with pytest.raises(RunError, match=r"000002\.npz is missing"):
        Learner(Run.open(copy))


def test_a_newer_format_is_refused(copy):
    (copy / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(RunError, match="upgrade l2r_planner"):
        Run.open(copy)


def test_what_the_networks_have_built_in_cannot_be_set(tiny_run):
    assert Run.open(tiny_run, {"planner.neighbours": 3}).config.planner.neighbours == 3
    with pytest.raises(ConfigError, match="train a new run"):
        Run.open(tiny_run, {"view.top": 0.1})
