"""A run that is damaged, or whose copy was killed, is never stranded."""

import json
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from l2r_planner.cli import memory, options
from l2r_planner.core.config import Config
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.settings import override, parse_assignments, read_settings
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.coverage import coverage
from l2r_planner.ros.options import GraphOptions
from l2r_planner.store import run as run_module
from l2r_planner.store.recovery import finish_replacement, replacement, roll_back
from l2r_planner.store.run import STARTER_PATH, Run, agent_path

OLD = ROOT / "tests/data/format-5/run"
DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flipped": lambda path: [flip(path, path.stat().st_size * at // 9) for at in (3, 4, 5)],
    "lost": lambda path: path.unlink(),
}


def flip(path, at, bits=0xFF):
    data = bytearray(path.read_bytes())
    data[at] ^= bits
    path.write_bytes(data)


def files(path):
    return {each: each.read_bytes() for each in path.rglob("*.npz")}


@pytest.fixture
def run(tmp_path):
    """Generation N steers N times as hard as the first, and has N episodes."""
    run = Run.open(shutil.copytree(OLD, tmp_path / "run"))
    first = run.trained()
    networks, demos = first.networks(), first.demos()
    for number in (2, 3):
        run.add_episode(number - 1, run.episode(0))
        run.add_generation(networks, replace(demos, steers=number * demos.steers), number)
    return run


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("name", "restored"),
    [
        ("generations/000003.npz", 2),
        ("generations/000002.npz", 1),
        ("generations/000001.npz", 2),
        ("episodes/000002.npz", 2),
        ("current.json", 3),
        ("run.json", 3),
    ],
)
def test_rollback_works_whatever_is_damaged_and_deletes_nothing(run, name, restored, damage):
    DAMAGE[damage](run.path / name)
    before = files(run.path)
    assert roll_back(run.path)[1] == restored
    mended = Run.open(run.path)
    steers = Agent(mended.trained(), mended.config).memory.steers
    np.testing.assert_array_equal(steers, restored * Run.open(OLD).trained().demos().steers)
    assert mended.trained().forgotten == set(range(restored, 3))
    assert (len(list(mended.episodes())), mended.config) == (3, run.config)
    assert before.items() < files(run.path).items()


def test_damage_names_the_way_out(run):
    DAMAGE["cut"](run.generation_path(1))
    with pytest.raises(RunError, match="damaged: 1; choose from 2"):
        roll_back(run.path, 1)
    (run.path / "current.json").unlink()
    with pytest.raises(RunError, match="l2r-planner rollback"):
        run.trained()


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_episodes_are_forgotten_and_the_run_goes_on(run, damage, tmp_path, capsys):
    for number in (0, 2):
        DAMAGE[damage](run.path / f"episodes/00000{number}.npz")
    with pytest.raises(RunError, match=r"episodes forget \S+ 0 2`"):
        memory.forget(str(run.path), ["0"])
    memory.forget(str(run.path), ["0", "2"])
    capsys.readouterr()
    memory.list_(str(run.path), as_json=True)
    listed = json.loads(capsys.readouterr().out)["episodes"]
    assert [each["damaged"] for each in listed] == [True, False, True]
    copy = run.copy_to(tmp_path / "copy")
    assert set(copy.trained().demos().episodes) == {1}
    assert (coverage(copy).driven_s, len(copy.sources(copy.trained()))) == (pytest.approx(5.5), 1)


@given(st.floats(0, 1, exclude_max=True), st.booleans(), st.integers(0, 7))
def test_an_export_is_whole_or_refused_whichever_bit_is_flipped(
    tmp_path_factory, share, in_directory, bit
):
    folder = tmp_path_factory.mktemp("flipped")
    path = shutil.copytree(OLD, folder / "run") / "generations/000001.npz"
    flip(path, -1 - int(share * (3000 if in_directory else path.stat().st_size)), 1 << bit)
    try:
        export = Run.open(folder / "run").copy_to(folder / "car", as_export=True)
    except RunError:
        assert not (folder / "car").exists()
    else:
        found, whole = export.trained(), Run.open(OLD).trained()
        np.testing.assert_equal(vars(found.demos()), vars(whole.demos()))
        np.testing.assert_equal(vars(found.networks()), vars(whole.networks()))


@pytest.mark.parametrize("as_export", [False, True])
def test_a_copy_that_was_killed_is_repeated_though_its_run_has_moved_on(
    run, as_export, tmp_path, monkeypatch
):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(run_module, "write_json", killed)
        with pytest.raises(KeyboardInterrupt):
            run.copy_to(tmp_path / "copy", as_export)
    run.repeat_generation(3, 3)
    copy = run.copy_to(tmp_path / "copy", as_export)
    assert [each.number for each in Run.open(copy.path).kept_generations()] == [4]


def test_a_copy_that_was_killed_at_its_very_end_is_repeated_until_it_has_learned(run, tmp_path):
    (run.copy_to(tmp_path / "copy").path / "copying.partial").touch()
    copy = run.copy_to(tmp_path / "copy")
    (copy.path / "copying.partial").touch()
    with pytest.raises(RunError, match="holds a run"):
        copy.copy_to(copy.path)
    with copy.writing():
        copy.repeat_generation(3, 3)
    with pytest.raises(RunError, match="holds a run"):
        run.copy_to(copy.path)


@pytest.mark.parametrize("moves", range(1, 7))
def test_a_replacement_that_was_killed_between_two_moves_is_finished(run, moves, monkeypatch):
    rename, done, old = Path.rename, count(), run.generation_path(3).read_bytes()

    def killed(source, target):
        if next(done) == moves:
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "rename", killed)
        with replacement(replace(run, relearned=1)) as new, new.writing():
            new.add_episode(0, run.episode(0))
            new.add_generation(run.trained().networks(), run.trained().demos(), 1)
    assert finish_replacement(run.path) if moves % 2 else roll_back(run.path)
    new, earlier = Run.open(run.path), Run.open(run.path / "earlier/1")
    assert (new.relearned, new.trained().relearned, new.episode_count()) == (1, 1, 1)
    assert (earlier.trained().path.read_bytes(), earlier.episode_count()) == (old, 3)
    assert not list(run.path.glob("*.partial"))


def test_a_logs_episodes_are_unlearned_until_the_pointer_is_switched(run):
    run.point_to(2)
    run.drop_unlearned_logs()
    assert run.episode_count() == 2


def test_a_copy_replaces_its_own_files_but_not_a_run_that_lost_its_settings(run, tmp_path):
    (run.copy_to(tmp_path / "copy").path / "run.json").unlink()
    before = files(tmp_path / "copy")
    with pytest.raises(RunError, match="not empty"):
        Run.open(OLD).copy_to(tmp_path / "copy")
    assert files(run.copy_to(tmp_path / "copy").path) == before


@pytest.mark.parametrize("name", ["starter", "mpc"])
def test_a_run_with_a_reserved_name_is_not_passed_over(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    assert (agent_path("starter"), options.is_baseline("mpc")) == (STARTER_PATH, True)
    Run.open(OLD).copy_to(tmp_path / name, as_export=True)
    with pytest.raises(ConfigError, match=f"give ./{name} for yours"):
        options.trained_run(name, {})
    assert options.trained_run(f"./{name}", {}).path == tmp_path / name


def test_a_text_setting_can_be_emptied_and_a_number_cannot(tmp_path):
    base = override(GraphOptions(), {"vehicle.joy_topic": "joy", "record.bag": "bag"})
    (tmp_path / "car.yaml").write_text("record:\n  bag:\ngate:\n  # top_mps: 3\n")
    settings = read_settings(tmp_path / "car.yaml") | parse_assignments(["vehicle.joy_topic="])
    assert override(base, settings) == GraphOptions()
    with pytest.raises(ConfigError, match=r"racing\.pace"):
        override(Config(), parse_assignments(["racing.pace="]))
