import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import TINY, TRACK, cli, ring_points, stored

from l2r_planner.cli.main import main


@pytest.fixture
def ring_file(tmp_path):
    rows = np.column_stack([ring_points(40) + 1000, np.full((80, 2), 6)])
    np.savetxt(tmp_path / "ring.csv", rows, delimiter=",")
    return tmp_path / "ring.csv"


def test_the_trace_bears_out_the_score(ring_file, tmp_path):
    trace = tmp_path / "new" / "trace.csv"
    score = cli("evaluate", "mpc", "--track", ring_file, "--laps", 2, "--trace", trace)
    assert trace.read_text().startswith("t_s,x_m,y_m,yaw_rad,respawn\n")
    t_s, x_m, y_m, yaw, respawn = np.loadtxt(trace, delimiter=",", skiprows=1).T
    place = x_m - 1000 + 1j * (y_m - 1000)
    angle = np.unwrap(np.angle(place))
    assert (score["success_pct"], score["infractions"], len(score["lap_times_s"])) == (100, 0, 2)
    assert np.flatnonzero(respawn).tolist() == [0]
    assert np.abs(place) == pytest.approx(40, abs=0.3)
    assert np.sin(yaw - angle) == pytest.approx(1, abs=0.01)
    assert 3.6 * 40 * np.ptp(angle) / t_s[-1] == pytest.approx(score["speed_kph"], rel=0.001)
    assert score["speed_kph"] < score["limit_kph"]


def test_evaluating_repeats_films_and_leaves_the_run_alone(tiny_run, ring_file, tmp_path):
    before, video, trace = stored(tiny_run), tmp_path / "lap.mp4", tmp_path / "trace.csv"
    race = ("evaluate", tiny_run, "--track", ring_file, "--laps", 1)
    score = cli(*race, "--video", video, "--trace", trace)
    assert score == cli(*race) != cli(*race, "--seed", 1)
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == score["steps"]
    restarts = np.loadtxt(trace, delimiter=",", skiprows=1)[1:, 4].sum()
    assert score["infractions"] - restarts in (0, 1)  # None follows a fault in the last segment.
    np.testing.assert_equal(stored(tiny_run), before)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train --out new --track nowhere", "nowhere'; give a circuit file"),
        ("train --out new --steps 0", "training.steps is 0"),
        ("train --out new --preset best", "choose from racing, paper"),
        ("train --out RUN --preset racing", "was begun with the preset paper"),
        ("train --out new --preset racing --set planner.cruise_kph=30", "is for the planner paper"),
        ("evaluate RUN --track ring.csv --set racing.pace=0.5", "is for the planner racing"),
        ("evaluate starter --track ring.csv --conditions snow", "choose from reference, wet"),
        ("practice RUN --track ring.csv --out new", "no memory of place"),
        ("practice follower --track ring.csv --out new", "no nodes and no memory"),
        ("practice starter --track nowhere --out new", "nowhere'; give a circuit file"),
        ("practice starter --track ring.csv --out .", "not empty"),
        ("drive starter --track ring.csv --preset paper", "not both"),
        ("drive RUN --track ring.csv --set race.episodes=0", "episodes is 0"),
        ("train --out new --set cruise", "NAME=VALUE"),
        ("train --out new --config none.yaml", "cannot read none.yaml"),
        ("train --out .", "holds other files"),
        ("train --out ring.csv", "cannot make a run"),
        ("train --out RUN --seed 5", "was begun with training.seed = 0"),
        ("evaluate new --track ring.csv", "new is not a run"),
        ("evaluate mpc --track ring.csv --laps 0", "laps is 0"),
        ("evaluate mpc --track ring.csv --seed -1", "seed is -1"),
        ("evaluate mpc --track ring.csv --trace .", "cannot write"),
        ("evaluate mpc --track ring.csv --trace ring.csv", "is the circuit"),
        ("evaluate RUN --track ring.csv --video a.gif", "must end in .mp4"),
        ("drive mpc --track ring.csv", "has no nodes"),
        ("drive RUN --track ring.csv --episodes 0", "episodes is 0"),
        ("drive RUN --track ring.csv --out .", "not empty"),
        ("bench simulator --steps 1 --track ring.csv --arrival ring.csv", "not a tar archive"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    line, cause, tiny_run, ring_file, monkeypatch, capsys
):
    monkeypatch.chdir(ring_file.parent)
    words = [str(tiny_run) if word == "RUN" else word for word in line.split()]
    monkeypatch.setattr(sys, "argv", ["l2r-planner", *words])
    assert main() == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert cause in error
    assert list(ring_file.parent.iterdir()) == [ring_file]


@pytest.mark.parametrize(
    ("module", "line", "remedy"),
    [
        ("rclpy", f"drive --track {TRACK}", "source a ROS 2 installation"),
        ("l2r", "evaluate mpc --track anglesey", "pip install --no-deps l2r==0.0.2"),
        ("stable_baselines3", "bench paper", "[bench]"),
    ],
)
def test_a_missing_package_gets_its_remedy(module, line, remedy, tmp_path):
    code = f"import sys; sys.modules['{module}'] = None; import l2r_planner.cli.main as m; "
    arguments = [sys.executable, "-c", code + "sys.exit(m.main())", *line.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert remedy in done.stderr


def test_the_paper_benchmark_measures_every_agent_once(tiny_run, ring_file, tmp_path):
    out = tmp_path / "bench"
    bench = ("bench", "paper", "--out", out, "--seeds", 1, "--track", ring_file, "--laps", 1, *TINY)
    bench += ("--checkpoints", 3)
    result = cli(*bench)
    planner, sac = (result["agents"][name]["seeds"][0] for name in ("planner", "sac"))
    alone = cli("evaluate", tiny_run, "--track", ring_file, "--laps", 1)
    assert planner["score"].items() <= alone.items()
    assert [steps for steps, _ in sac["curve"]] == [200, 400, 600]
    assert (len(planner["curve"]), planner["curve"][-1][0]) == (3, 600)
    assert result["agents"]["mpc"]["success_pct"] == 100 > result["agents"]["random"]["success_pct"]
    assert cv2.imread(result["figure"]).std() > 0
    assert cli(*bench) == result  # Even the times, so nothing was measured again.
