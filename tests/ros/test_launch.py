"""CI has no `ros2 launch`, so these check all that the launch files name."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from support import ROOT, TRACK

from l2r_planner.core.errors import CircuitError, ConfigError, RunError
from l2r_planner.ros.launching import graph_parameters
from l2r_planner.ros.options import resolve
from l2r_planner.store.run import STARTER_PATH

FILES = {path.name: runpy.run_path(str(path)) for path in (ROOT / "launch").glob("*.launch.py")}


def parameters(name, **given):
    passed, nodes = graph_parameters(FILES[name]["FIXED"], FILES[name]["ARGUMENTS"], given)
    assert set(nodes) <= set(FILES[name]["EXECUTABLES"])
    return passed, "trainer" in nodes


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    unwanted = shutil.ignore_patterns(".*", "runs", "build", "install", "log", "*.egg-info")
    source = shutil.copytree(ROOT, folder / "source", ignore=unwanted)
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(folder)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return [
        name.partition(".data/data/")[2] or name
        for name in zipfile.ZipFile(next(folder.glob("*.whl"))).namelist()
    ]


@pytest.mark.parametrize("name", FILES)
def test_the_file_and_each_of_its_executables_are_installed(name, wheel):
    assert {f"share/l2r_planner/launch/{name}", "l2r_planner/ros/fastdds.xml"} <= set(wheel)
    assert {f"l2r_planner/labelling/page.{end}" for end in ("html", "css", "js")} <= set(wheel)
    assert "l2r_planner/report/assets/page.html" in wheel
    for executable in FILES[name]["EXECUTABLES"]:
        assert f"lib/l2r_planner/{executable}" in wheel
        assert os.access(ROOT / "scripts" / executable, os.X_OK)
        if executable != "stack":
            module = import_module(f"l2r_planner.ros.nodes.{executable}")
            assert hasattr(module, executable.title().replace("_", "") + "Node")


@pytest.mark.parametrize("name", sorted(FILES.keys() - {"l2r.launch.py"}))
def test_each_parameter_exists_and_the_nodes_accept_them_all(name, tiny_run, tmp_path):
    paths = {"bag": str(tmp_path / "new"), "log": str(tmp_path)}
    given, _ = parameters(name, run=str(tiny_run), track=TRACK, **paths)
    assert {each.parameter for each in FILES[name]["ARGUMENTS"].values()} <= given.keys()
    assert given.pop("use_sim_time") is (name.partition(".")[0] not in ("record", "car", "trainer"))
    assert resolve(given)[0].job == name.partition(".")[0]


def test_one_file_trains_practises_and_evaluates_in_arrival(tmp_path):
    def launched(**given):
        passed, learns = parameters("l2r.launch.py", track="anglesey", steps="900", **given)
        assert passed.pop("use_sim_time") is False
        options, run = resolve(passed)
        assert (run.config.sim.name, options.realtime) == ("l2r", True)
        return options, run, learns

    options, run, learns = launched(job="train", run=str(tmp_path / "new"), host="127.0.0.2")
    assert (run.config.training.tracks, run.config.training.steps) == (["anglesey"], 900)
    assert (run.config.l2r.host, learns) == ("127.0.0.2", True)
    options, run, learns = launched(job="practice", out=str(tmp_path / "copy"))
    assert (options.job, options.race.steps, run.path, learns) == (
        "practice",
        900,
        tmp_path / "copy",
        True,
    )
    options, run, learns = launched(job="Evaluate")
    assert (options.job, run.path, run.config.l2r.host, learns) == (
        "race",
        STARTER_PATH,
        "127.0.0.1",
        False,
    )
    with pytest.raises(ConfigError, match="`out` is for job:=practice"):
        launched(out=str(tmp_path / "other"))


def test_a_race_drives_the_starter_which_is_in_the_wheel(wheel):
    assert parameters("race.launch.py")[0]["run"] == str(STARTER_PATH)
    files = {str(path.relative_to(ROOT)) for path in STARTER_PATH.rglob("*.*")}
    assert files <= set(wheel)
    assert sum((ROOT / name).stat().st_size for name in files) < 10**7


@pytest.mark.parametrize(("given", "kind"), [({}, "racing"), ({"preset": "paper"}, "paper")])
def test_training_takes_its_preset_to_every_node(given, kind, tmp_path):
    passed, _ = parameters("train.launch.py", run=str(tmp_path), track=TRACK, **given)
    del passed["use_sim_time"]
    assert resolve(passed)[1].config.planner.kind == kind


def test_arguments_arrive_as_text_and_win_over_the_file(tiny_run):
    config = str(ROOT / "config/race.yaml")
    given, learns = parameters("race.launch.py", run=str(tiny_run), config=config, laps="2")
    assert (given["race.laps"], learns) == (2, False)
    assert parameters("race.launch.py", run=str(tiny_run), learn="true")[1] is True


def test_bad_arguments_are_refused_before_any_node_starts(tmp_path):
    with pytest.raises(ConfigError, match="`run` is not set"):
        parameters("train.launch.py")
    with pytest.raises(RunError, match="the starter is part of the package"):
        parameters("race.launch.py", learn="true")
    with pytest.raises(CircuitError, match="nowhere"):
        parameters("train.launch.py", run=str(tmp_path), track="nowhere")


def test_an_executable_hands_over_to_its_node_which_checks_its_parameters(tmp_path):
    (tmp_path / "bin").symlink_to(Path(sys.executable).parent)
    scripts = shutil.copytree(ROOT / "scripts", tmp_path / "lib/l2r_planner")
    line = [scripts / "planner", "--ros-args", "-p", "planner.neighbours:=0"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert done.stderr.startswith("error: planner.neighbours is 0")
