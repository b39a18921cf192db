"""What `train --from` makes of its datasets, and of their corrections."""

import json
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest
from support import ROOT, stored

from l2r_planner.benchmarks.noisy_laps import noisy_laps
from l2r_planner.cli import memory
from l2r_planner.cli.train import train as train_command
from l2r_planner.core.errors import ConfigError, DatasetError, RunError
from l2r_planner.core.plan import Ending
from l2r_planner.core.progress import silent
from l2r_planner.learning.from_logs import start_from
from l2r_planner.learning.learner import Learner
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import Optics
from l2r_planner.logs.marks import Mark
from l2r_planner.logs.recording import png
from l2r_planner.perception.lens import Intrinsics
from l2r_planner.ros.launching import graph_parameters
from l2r_planner.sim.camera import Camera
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.exports import receive
from l2r_planner.store.recovery import roll_back
from l2r_planner.store.run import Run

OLD = ROOT / "tests/data/format-5"
QUICK = {"unet.width": 2, "unet.images": 8, "unet.epochs": 1, "vae.width": 2, "vae.epochs": 1}
QUICK |= {"vae.images": 64}
MOUNT = {"view.height_m": 1.5, "view.ahead_m": 1.0}
WIDE = Intrinsics(64, 48, 18.475, 18.475, 32, 24)


def dataset(path, header=(), controls=(), **columns):
    """The stored one, as another import would have left it."""
    shutil.copytree(OLD / "dataset", path, dirs_exist_ok=True)
    arrays = dict(np.load(path / "recordings/000.npz"))
    told = json.loads(str(arrays["header"])) | dict(header)
    arrays["header"] = json.dumps(told | {"controls": told["controls"] | dict(controls)})
    arrays |= {f"steps.{name}": f(arrays[f"steps.{name}"]) for name, f in columns.items()}
    np.savez(path / "recordings/000.npz", **arrays)
    return path


def tub(path, sign=1, **header):
    """Without odometry, nothing shows that a sign is wrong."""
    columns = {"odometry": lambda each: each * np.nan, "actions": lambda a: abs(a) * [sign, 1]}
    return dataset(path, header, {"steer_sign": sign}, **columns)


def train(out, *datasets, settings=QUICK, **options):
    assignments = [f"{name}={value}" for name, value in settings.items()]
    train_command(out, sources=list(datasets), assignments=assignments, **options)
    return Run.open(out)


def interrupted(monkeypatch, job):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "relearn", stop)
        with pytest.raises(KeyboardInterrupt):
            job()


def learned(run):
    """Every array that it holds, without the headers, which name the dataset's history."""
    return {name: arrays | {"header": 0} for name, arrays in stored(run.path).items()}


@pytest.mark.parametrize("finishes", [False, True])
def test_a_corrected_sign_gives_the_run_that_a_fresh_training_would(
    finishes, tmp_path, monkeypatch
):
    out, data = tmp_path / "run", tmp_path / "data"
    first = partial(train, out, tub(data, -1))
    wrong = learned(first()) if finishes else interrupted(monkeypatch, first)
    run, fresh = train(out, tub(data), settings={}), train(tmp_path / "fresh", data)
    assert (run.config, run.chosen) == (fresh.config, fresh.chosen)
    assert "controls.steer_sign" not in run.chosen
    np.testing.assert_equal(learned(run), learned(fresh))
    if finishes:
        np.testing.assert_equal(learned(Run.open(out / "earlier/1")), wrong)
        car = Run.open(out / "earlier/1").copy_to(tmp_path / "car", as_export=True)
        with pytest.raises(RunError, match="export it again"):
            receive(car, run.trained().path.read_bytes())
    train(out, data)
    assert len(list(out.glob("earlier/*"))) == finishes


def test_a_stopped_training_leaves_nothing_of_its_logs_and_spares_the_run(tmp_path, monkeypatch):
    out, a = tmp_path / "run", tub(tmp_path / "a", fingerprint="a", log="a.mcap")
    b = tub(tmp_path / "b", fingerprint="b", log="b.mcap")
    interrupted(monkeypatch, partial(train, out, b))
    with pytest.raises(ConfigError, match="give that again"):
        train(out)
    run = train(out, a)
    before = learned(run)
    with pytest.raises(DatasetError, match=r"learned from other episodes, of a\.mcap"):
        train(out, b)
    interrupted(monkeypatch, partial(train, out, a, b))
    np.testing.assert_equal(learned(run), before)
    interrupted(monkeypatch, partial(memory.add, str(out), [b]))
    memory.add(str(out), [b])
    assert [each.log for each in run.sources(run.trained())] == ["a.mcap", "b.mcap"]


@pytest.mark.parametrize("change", ["labels", "marks", "timing", "wheelbase", "lens"])
def test_each_kind_of_change_reaches_a_stored_run(change, tmp_path):
    out = shutil.copytree(OLD / "run", tmp_path / "run")
    columns = {"actions": lambda each: np.roll(each, 1, 0)} if change == "timing" else {}
    controls = {"wheelbase_m": 2.6} if change == "wheelbase" else {}
    header = {"camera": WIDE, "optics": Optics.of(WIDE)} if change == "lens" else {}
    data = Dataset.open(dataset(tmp_path / "data", header, controls, **columns))
    if change == "labels":
        Labels(data).write("0-000010", Labels(data).read("0-000005"))
    data.change_marks([Mark("takeover", 0, 5.4, 5.4)] * (change == "marks"), [])
    old, run = Run.open(OLD / "run"), train(out, data.path, settings={})
    assert {
        "labels": run.trained().networks().segmenter != old.trained().networks().segmenter,
        "marks": run.episode(0).ending is Ending.TAKEOVER,
        "timing": (run.episode(0).actions[1:] == old.episode(0).actions[:-1]).all(),
        "wheelbase": run.config.controls.wheelbase_m == 2.6,
        "lens": run.config.view.fov_deg == pytest.approx(120, abs=0.1),
    }[change]
    assert (run.relearned, run.config.unet) == (1, old.config.unet)


def test_what_a_user_named_for_a_stored_run_is_no_change_of_its_logs(tmp_path):
    out = shutil.copytree(OLD / "run", tmp_path / "run")
    saved = json.loads((out / "run.json").read_text())
    saved["config"]["controls"]["top_mps"] = 4.0
    (out / "run.json").write_text(json.dumps(saved))
    for _ in range(2):
        run = train(out, OLD / "dataset", settings={})
        assert (run.relearned, run.config.controls.top_mps) == (0, 4)


def test_a_run_that_has_learned_on_a_car_is_not_learned_again_without_that(tmp_path):
    run = Run.open(shutil.copytree(OLD / "run", tmp_path / "run"))
    run.add_episode(1, replace(run.episode(0), source=None))
    with pytest.raises(DatasetError, match="1 drives of its own"):
        train(run.path, tub(tmp_path / "data", -1))


def test_adding_a_corrected_log_replaces_what_it_gave_before(tmp_path):
    def remembered():
        return set(run.trained().demos().episodes.tolist())

    run = Run.open(shutil.copytree(OLD / "run", tmp_path / "run"))
    memory.add(str(run.path), [dataset(tmp_path / "late", actions=lambda a: np.roll(a, 1, 0))])
    assert remembered() == {1}
    memory.add(str(run.path), [OLD / "dataset"])
    assert (remembered(), run.episode_count()) == ({0}, 2)
    roll_back(run.path)
    assert remembered() == {1}
    with pytest.raises(DatasetError, match=r"steer_sign .* `l2r-planner train --from"):
        memory.add(str(run.path), [tub(tmp_path / "reversed", -1)])
    relabelled = Dataset.open(dataset(tmp_path / "labels"))
    Labels(relabelled).remove("0-000005")
    with pytest.raises(DatasetError, match="only the labels are new"):
        memory.add(str(shutil.copytree(OLD / "run", tmp_path / "other")), [relabelled.path])


def start(path, data, settings, preset=None):
    return start_from(path / "run", [Dataset.open(data)], QUICK | settings, preset, silent).run


def test_a_driver_at_the_limit_gets_racing_unless_imitation_is_asked_for(tmp_path):
    def cornering(odometry):
        return np.column_stack([np.full(60, 30.0), np.full(60, 0.25)])

    fast = dataset(tmp_path / "fast", odometry=cornering)
    with pytest.raises(DatasetError, match=r"--set view\.ahead_m=METRES --set view\.height_m="):
        start(tmp_path, fast, {})
    for data, settings, preset in (
        (fast, {}, "imitation"),
        (fast, {"imitation.pace": 0.9}, None),
        (OLD / "dataset", {}, None),
        (tub(tmp_path / "tub"), {}, None),
    ):
        assert start(tmp_path, data, settings, preset).config.imitates
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("preset", [None, "racing"])
def test_a_model_cars_log_needs_no_simulator_and_keeps_its_own_sizes(preset, tmp_path, capsys):
    data = dataset(tmp_path / "data", {"in_radians": True}, {"scale": 10, "wheelbase_m": 0.26})
    settings = QUICK | (MOUNT if preset else {})
    config = train(tmp_path / "run", data, settings=settings, preset=preset, as_json=True).config
    assert (config.controls.wheelbase_m, config.controls.lock_rad) == (0.26, 0.3)
    assert config.racing.wheelbase_m == (2.6 if preset else 2.9)
    assert json.loads(capsys.readouterr().out)["driving_s"] == pytest.approx(5.5 / 10**0.5)


def test_a_log_without_odometry_takes_its_speeds_from_those_with_it(tmp_path, capsys):
    blind = tub(tmp_path / "tub", fingerprint="other", log="tub")
    run = train(tmp_path / "run", blind, dataset(tmp_path / "bag"))
    demos, speeds = run.trained().remembered(), run.episode(run.episode_count() - 1).odometry[:, 0]
    assert demos.usual_mps == pytest.approx(np.percentile(speeds, 90), rel=0.2)
    assert 0 in demos.episodes
    assert (demos.wanted_mps > 0).all()
    assert demos.wanted_mps.max() <= 1.2 * speeds.max()
    assert "they teach only the steering" in capsys.readouterr().out


def test_subgoals_wins_over_set(tmp_path):
    with pytest.raises(ConfigError, match="sub-goals are found in demonstration laps"):
        train(tmp_path, settings={"subgoals.count": 0, "subgoals.reward": "given"}, subgoals=3)


@pytest.mark.parametrize(
    "camera",
    [Camera(height_m=1.6, ahead_m=0.5, fov_deg=70), Camera(height_m=2.4, ahead_m=1.2, axis=0.42)],
)
def test_racing_measures_a_camera_that_nobody_described(camera, tmp_path):
    simulator, rows = Simulator(load_track("generated:3"), camera=camera), []
    for action in islice(noisy_laps(simulator, 0, 1), 500):
        rows.append((png(simulator.true_mask()), simulator.odometry, action))
    masks, odometry, actions = zip(*rows, strict=True)
    columns = {
        "numbers": np.arange(500),
        "times_s": np.arange(500) / 10,
        "odometry": np.array(odometry),
        "actions": np.array(actions),
        "endings": np.array([""] * 499 + ["cut"]),
        "has_mask": np.ones(500, bool),
    }
    columns = {name: lambda _, column=column: column for name, column in columns.items()}
    data = dataset(tmp_path / "data", {"has_frames": False}, **columns)
    shutil.rmtree(data / "labels")

    def measured(masks):
        with zipfile.ZipFile(data / "recordings/000.zip", "w") as archive:
            for number, mask in enumerate(masks):
                archive.writestr(f"{number:06d}.png", mask)
        return start(tmp_path, data, {}, "racing").config.view

    view = measured(masks)
    assert view.height_m == pytest.approx(camera.height_m, rel=0.07)
    assert view.ahead_m == pytest.approx(camera.ahead_m, abs=0.5)
    assert view.fov_deg == pytest.approx(camera.fov_deg, abs=1.5)
    assert view.horizon == pytest.approx(camera.axis, abs=0.006)
    with pytest.raises(DatasetError, match=r"and that of \S+ 1\.05 m and 90"):
        memory.add(str(shutil.copytree(ROOT / "tests/data/format-3", tmp_path / "other")), [data])
    with pytest.raises(DatasetError, match="too little of the road's edges"):
        measured(masks[::-1])


def test_a_tubs_run_takes_the_presets_wheelbase_and_no_high_cap_until_its_throttle_is_known(
    tmp_path,
):
    told, columns = {"in_radians": False}, {"odometry": lambda each: each * np.nan}
    run = train(tmp_path / "run", dataset(tmp_path / "data", told, {"wheelbase_m": 2.9}, **columns))
    car = {"job": "car", "run": str(run.path), "vehicle.preset": "f1tenth", "gate.mode": "full"}
    assert graph_parameters(car, {}, {})[0]["controls.wheelbase_m"] == 0.33
    with pytest.raises(ConfigError, match=r"set controls\.top_mps"):
        graph_parameters(car | {"gate.top_mps": 8}, {}, {})
    named = car | {"gate.top_mps": 8, "controls.top_mps": 10.0, "controls.wheelbase_m": 2.9}
    assert graph_parameters(named, {}, {})[0]["controls.wheelbase_m"] == 2.9
