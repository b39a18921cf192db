"""Simulators that we did not write, and the adapter in the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from support import ROOT, TINY_SETTINGS, cli, command

from l2r_planner.core.config import Config, SimConfig
from l2r_planner.core.errors import CircuitError, ConfigError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import Action
from l2r_planner.evaluation.masks import iou
from l2r_planner.learning.start import run_to_train
from l2r_planner.sim.outside.adapter import adapter_named
from l2r_planner.sim.worlds import check_tracks, open_worlds
from l2r_planner.store.run import STARTER_PATH, Run

SMALL = {name: value for name, value in TINY_SETTINGS.items() if name != "training.tracks"}
SMALL = [f"--set={name}={value}" for name, value in (SMALL | {"training.steps": 200}).items()]


def scattered(name, count):
    with open_worlds(Config(sim=SimConfig(name=name))) as worlds:
        for number in range(count):
            world = worlds(f"generated:{number}")
            world.reset(Plan(phase=Phase.STRAIGHT, track="", seed=0, number=number))
            yield world


def test_carracings_true_masks_lie_on_its_grey_road():
    scores = []
    for world in scattered("carracing", 8):
        red, green, _ = world.observe().frame.astype(int).transpose(2, 0, 1)
        scores.append(iou(world.true_mask(), (green - red < 50) & (red > 0)))
    assert np.median(scores) > 0.95


def test_carracing_turns_left_pays_its_own_return_and_ends_training_on_the_grass():
    with open_worlds(Config(sim=SimConfig(name="carracing"))) as worlds:
        world = worlds("generated:0")
        world.reset(Plan(phase=Phase.EXPLORE, track="", seed=0))
        while not (outcome := world.step(Action(0.3, 1.0))).done:
            speed_mps, yaw_rate_rps = world.odometry
        assert yaw_rate_rps / speed_mps == pytest.approx(0.3 * 0.4 / 3.24, rel=0.15)
        assert (outcome.fault, world.score().success_pct) == ("off_road", 0)
        assert world.score().env_return == pytest.approx(world._env.unwrapped.reward)


def test_bench_outside_trains_and_tests_in_carracing(tmp_path):
    arguments = ["--sim=CarRacing", "--preset=paper", "--roads=1", "--out", tmp_path, *SMALL]
    result = cli("bench", "outside", *arguments)["carracing-paper"]
    assert (result["steps"], result["episodes"]) == (200, 1)
    assert result["rows"][0]["time_s"] == pytest.approx(result["rows"][0]["steps"] / 50)
    assert -200 < result["return_mean"] < 900
    with pytest.raises(ConfigError, match="learned in carracing, and builtin has another car"):
        Run.open(tmp_path / "carracing-paper-0", {"sim.name": "builtin"})


def test_the_manuals_adapter_trains_and_races(tmp_path, monkeypatch):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/outside.md").read_text(), re.DOTALL)
    (tmp_path / "mine.py").write_text(source[1])
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert cli("train", "--sim=mine:Mine", "--out", tmp_path / "run", *SMALL)["steps"] == 200
    first = next(Run.open(tmp_path / "run").episodes())
    assert first.mask_bits.any()
    assert first.rewards[:10] == pytest.approx(0.2 * first.odometry[1:11, 0])
    score = cli("evaluate", tmp_path / "run", "--track=generated:3")
    assert score["distance_m"] > 0
    assert (score["limit_kph"], score["segments"]) == (None, 1)


def test_adapters_differ_in_their_camera_and_car_alone():
    cars, drives = (adapter_named(name).defaults() for name in ("carracing", "metadrive"))
    different = {name for name in cars if cars[name] != drives[name]}
    assert {name for name in different if not name.startswith("view.")} == {
        "racing.wheelbase_m",
        "racing.width_m",
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("carla", "there is no simulator 'carla'; choose from builtin, f1tenth, l2r"),
        ("nowhere:Mine", "cannot load the adapter"),
        ("json:loads", "not a subclass"),
        ("l2r_planner.sim.outside.adapter:Adapter", "must define controls, make, road, speed_mps"),
    ],
)
def test_a_bad_simulator_is_refused_with_the_cause(name, cause, tmp_path):
    with pytest.raises(ConfigError, match=cause):
        run_to_train(tmp_path / "run", {"sim.name": name})


def test_a_run_keeps_to_its_camera_and_an_outside_simulator_to_its_roads(tmp_path):
    with pytest.raises(ConfigError, match="train a new run with --sim carracing"):
        Run.open(STARTER_PATH, {"sim.name": "carracing"})
    with pytest.raises(CircuitError, match="makes its own roads"):
        check_tracks(run_to_train(tmp_path, {"sim.name": "carracing"}).config, ["thruxton"])


METADRIVE = """
import json, numpy as np
from test_outside import *
found = {"yellow": []}
for world in scattered("metadrive", 2):
    frame, mask = world.observe().frame.astype(int), world.true_mask()
    yellow = (frame[..., 0] - frame[..., 2] > 80) & (frame[..., 0] >= frame[..., 1])
    for row in np.flatnonzero(yellow.any(axis=1) & mask.any(axis=1)):
        found["yellow"].append(float(abs(np.flatnonzero(yellow[row]).mean() - mask[row].argmax())))
    world.reset(Plan(phase=Phase.RACE, track="", seed=0))
    while not (outcome := world.step(Action(0.2, 1.0))).done:
        speed, turning = world.odometry
    found |= {"bend": turning / speed, "fault": outcome.fault}
print(json.dumps(found))
"""


@pytest.mark.skipif(
    not (find_spec("metadrive") and shutil.which("xvfb-run")),
    reason="MetaDrive or Xvfb is not installed; see docs/outside.md",
)
def test_metadrives_masks_begin_at_its_yellow_line_and_its_car_turns_left():
    line = ["xvfb-run", "-a", sys.executable, "-c", METADRIVE]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300, cwd=ROOT / "tests")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert np.median(found["yellow"]) < 6
    assert found["bend"] == pytest.approx(0.2 * np.radians(20) / 2.47, rel=0.3)
    assert found["fault"] == "off_road"
    blind = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    line = command("evaluate", "random", "--sim=metadrive", "--track=generated:0")
    assert "xvfb-run" in subprocess.run(line, capture_output=True, text=True, env=blind).stderr
