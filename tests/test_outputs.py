"""A trace, a page or a video replaces nothing but a whole one of its own kind."""

import resource
import shutil
import sys
from contextlib import contextmanager

import av
import cv2
import numpy as np
import pytest
from support import ROOT, TRACK, short_circuit

from l2r_planner.cli.main import main
from l2r_planner.core.types import Observation, Odometry
from l2r_planner.learning.agent import Agent
from l2r_planner.report.video import filming, is_video
from l2r_planner.store.run import STARTER_PATH, Run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A run, a dataset, a folder of pictures, and files of the user's own."""
    shutil.copytree(ROOT / "tests/data/format-4", tmp_path, dirs_exist_ok=True)
    short_circuit(tmp_path / "other.csv")
    (tmp_path / "notes.html").write_text("<title>Notes</title>")
    (tmp_path / "notes.csv").write_text("A trace has\nt_s,x_m,y_m,yaw_rad,respawn")
    (tmp_path / "link.csv").symlink_to("run/run.json")
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/1.png"), np.zeros((48, 64, 3), np.uint8))
    film = cv2.VideoWriter(str(tmp_path / "car.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (64, 48))
    film.write(np.zeros((48, 64, 3), np.uint8))
    film.release()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def status(line, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["l2r-planner", *line.split()])
    try:
        return main()
    except SystemExit as end:
        return end.code


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"evaluate starter --track {TRACK} --trace run/run.json", "inside the run"),
        (f"evaluate mpc --track {TRACK} --trace run/episodes/000001.npz", "inside the run"),
        (f"evaluate mpc --track {TRACK} --trace link.csv", "inside the run"),
        (f"evaluate mpc --track {TRACK} --trace dataset/dataset.json", "inside the dataset"),
        (f"evaluate mpc --track {TRACK} --trace other.csv", "not an earlier trace"),
        (f"evaluate mpc --track {TRACK} --trace notes.csv", "not an earlier trace"),
        (f"evaluate mpc --track {TRACK} --trace loop.csv", "no plain file"),
        ("report run --out run/episodes/a.html", "inside the run"),
        (f"evaluate starter --track {TRACK} --video car.mp4", "not an earlier video"),
        (f"evaluate starter --track {TRACK} --video a.mp4 --trace a.mp4", "is the video"),
        ("replay run dataset --trace other.csv", "not an earlier trace"),
        ("replay run photos --trace photos/a.csv", "inside the log"),
        ("report run --out notes.html", "not an earlier report"),
        (f"drive --track {TRACK} --report notes.html", "not an earlier report"),
        (f"drive --track {TRACK} --video car.mp4", "not an earlier video"),
        (f"drive --track {TRACK} --record bag --report bag/a.html", "inside the bag"),
        ("bench logs --part big-bag --out .", "holds other files"),
    ],
)
def test_a_users_file_is_refused_before_the_work(line, cause, folder, monkeypatch, capsys):
    before = contents(folder)
    assert status(line, monkeypatch) == 2
    assert cause in capsys.readouterr().err
    assert contents(folder) == before


@contextmanager
def room_for(size_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("line", "name"),
    [("replay run dataset --trace", "dataset/a.csv"), ("report run --out", "run/a.html")],
)
def test_an_earlier_output_stays_until_the_new_one_is_whole(
    line, name, folder, monkeypatch, capsys
):
    assert status(f"{line} {name}", monkeypatch) == 0
    with (folder / name).open("a") as file:
        file.write("earlier")
    before = contents(folder)
    with room_for(2000):
        assert status(f"{line} {name}", monkeypatch) == 2
    assert "cannot write" in capsys.readouterr().err
    assert contents(folder) == before
    assert status(f"{line} {name}", monkeypatch) == 0
    assert not (folder / name).read_text().endswith("earlier")


def test_a_video_is_h264_with_its_index_in_front_and_a_stopped_one_replaces_nothing(tmp_path):
    run, path = Run.open(STARTER_PATH), tmp_path / "a.mp4"
    agent, frame = Agent(run.trained(), run.config), np.full((384, 512, 3), 90, np.uint8)
    thought = agent.think(Observation(0.0, frame, Odometry(0.0, 0.0)))

    def film(frames, ending=lambda: None):
        with filming(path) as video:
            video.show_memory(agent.mind)
            for _ in range(frames):
                video.add(frame, thought)
            ending()

    film(5)
    with av.open(path) as movie:
        stream = movie.streams.video[0]
        assert (stream.cctx.name, stream.cctx.pix_fmt, stream.frames) == ("h264", "yuv420p", 5)
    before = path.read_bytes()
    assert before.index(b"moov") < before.index(b"mdat")
    assert is_video(path)
    with pytest.raises(SystemExit):
        film(3, sys.exit)
    assert contents(tmp_path) == {path: before}
