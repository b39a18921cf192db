"""An import changes only what it must, and importing a log again corrects its recording."""

import json
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from drives import ackermann, angle, joy, speed, write_drive
from support import cli
from test_tubs_and_laps import new_tub

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import DatasetError, LogError
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark

ROAD = np.tri(12, 16, dtype=bool)


def imported(log, out, rate_hz=None, **named):
    names = frozenset(f"controls.{name}" for name in named)
    options = LogOptions(controls=ControlsConfig(**named), rate_hz=rate_hz, named=names)
    done = import_log(log, out, options)
    return done, Dataset.open(out).recordings[done.recording]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_reports_distance_and_pedal_at_the_cars_own_size(tmp_path):
    bag = write_drive(tmp_path / "bag", joy(lambda t: (angle(t) / 0.3, 0.25)))
    options = ["--set=controls.scale=10", "--set=controls.steer_sign=1", "--shift=command=0"]
    done = cli("import", bag, "--out", tmp_path / "data", *options)
    assert done["distance_m"] == pytest.approx(speed(np.arange(120) / 10).sum() / 10, rel=0.01)
    assert (done["mean_pedal"], done["notes"]) == (0.25, [])
    chosen = Dataset.open(tmp_path / "data").recordings[0].chosen
    assert chosen == {"controls.scale", "controls.steer_sign"}


def test_a_recording_knows_its_units_and_what_was_measured(tmp_path):
    _, measured = imported(write_drive(tmp_path / "a"), tmp_path / "data")
    assert measured.chosen == {"controls.wheelbase_m", "controls.lock_rad"}
    _, blind = imported(write_drive(tmp_path / "b", ackermann(), None), tmp_path / "other")
    assert blind.chosen == {"controls.top_mps", "controls.lock_rad"}


@pytest.mark.parametrize("named", [{}, {"drive_sign": -1}])
def test_a_tubs_reversed_throttle_is_put_right_with_its_reversing(named, tmp_path):
    tub = new_tub(tmp_path / "tub", change=lambda at: {"user/throttle": -0.5 + 0.9 * (at >= 80)})
    done, recording = imported(tub, tmp_path / "data", **named)
    assert recording.table.actions[:, 1] == pytest.approx([0.5] * 80 + [-0.4] * 20)
    assert ["mostly negative" in note for note in done.notes] == [True] * (not named)
    assert (recording.chosen, done.distance_m) == ({"controls.drive_sign"}, None)


def test_a_throttle_that_is_negative_little_more_than_half_of_the_time_must_be_named(tmp_path):
    tub = new_tub(tmp_path / "tub", change=lambda at: {"user/throttle": -0.5 + (at >= 60)})
    with pytest.raises(LogError, match="only 60% of the time"):
        imported(tub, tmp_path / "data")
    assert imported(tub, tmp_path / "data", drive_sign=1)[0].mean_pedal == pytest.approx(-0.1)


def test_every_sign_applies_to_an_l2r_recording(tmp_path):
    (tmp_path / "lap").mkdir()
    for at in range(3):
        picture = np.zeros((6, 8, 3), np.uint8)
        np.savez(tmp_path / "lap" / f"{at}.npz", img=picture, action=[0.15, -0.5])
    _, recording = imported(tmp_path / "lap", tmp_path / "data", steer_sign=-1, drive_sign=-1)
    assert recording.table.actions[0] == pytest.approx([-0.5, 0.5])


def test_a_corrected_import_takes_effect_and_keeps_labels_and_marks(tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "data"
    _, first = imported(tub, out)
    dataset = Dataset.open(out)
    dataset.change_marks([Mark("crash", 0, 5.0, 5.0), Mark("exclude", 0, 8.0, 99.0)], [])
    for name in ("0-000010", "0-000011"):
        Labels(dataset).write(name, ROAD)
    done, second = imported(shutil.copytree(tub, tmp_path / "copy"), out, 20, steer_sign=-1)
    assert (done.replaced, second.fingerprint) == (True, first.fingerprint)
    assert second.table.actions[5, 0] == -first.table.actions[10, 0] == pytest.approx(0.1)
    dataset = Dataset.open(out)
    assert [str(mark) for mark in dataset.marks] == ["crash 2.5@0", "exclude 4-94.05@0"]
    shades = [each.frame()[0, 0, 0] for each in Labels(dataset).labelled(9)]
    assert (len(dataset.recordings), shades) == (1, [10, 11])


def test_another_axis_of_the_same_file_replaces_its_recording(tmp_path):
    bag = write_drive(tmp_path / "bag", joy(lambda t: (0, 0.2, angle(t))), None)
    imported(bag, tmp_path / "data")
    done, recording = imported(bag, tmp_path / "data", steer_axis=2)
    assert (done.recording, recording.table.actions[0, 0]) == (0, pytest.approx(angle(0)))


def test_a_tub_that_has_grown_replaces_its_recording_and_an_old_copy_does_not(tmp_path):
    tub, out = new_tub(tmp_path / "tub", 50), tmp_path / "data"
    imported(tub, out)
    old = tub.rename(tmp_path / "old")
    done, _ = imported(new_tub(tub, 100), out)
    assert (done.recording, done.frames) == (0, 100)
    with pytest.raises(DatasetError, match="has more of this log already"):
        imported(old, out)


def test_importing_again_mends_lost_pictures_and_otherwise_changes_nothing(tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "data"
    imported(tub, out)
    before = contents(out)
    with pytest.raises(DatasetError, match="has this log already"):
        imported(tub, out)
    assert contents(out) == before
    (out / "recordings/000.zip").write_bytes(b"")
    assert imported(tub, out)[1].frame(7)[0, 0, 0] == 7


def test_no_file_of_the_users_is_overwritten(tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "club"
    shutil.make_archive(out / "recordings/000", "zip", tub)
    before = contents(out)
    with pytest.raises(DatasetError, match="where the dataset would keep its own files"):
        imported(out / "recordings/000.zip", out)
    with pytest.raises(DatasetError, match="is in the way"):
        imported(tub, out)
    assert contents(out) == before


def test_a_dataset_that_lost_its_index_is_added_to(tmp_path):
    out = tmp_path / "data"
    imported(new_tub(tmp_path / "first"), out)
    before = contents(out / "recordings")
    for index in out.glob("*.json"):
        index.unlink()
    assert imported(new_tub(tmp_path / "second", 50), out)[0].recording == 1
    assert before.items() <= contents(out).items()
    assert json.loads((out / "dataset.json").read_text())["recordings"] == 2


@pytest.mark.parametrize("left", ["000.zip.partial", "000.zip"])
def test_a_first_import_that_was_killed_can_be_repeated(left, tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "data"
    imported(tub, tmp_path / "whole")
    (out / "recordings").mkdir(parents=True)
    shutil.copy(tmp_path / "whole/recordings/000.zip", out / "recordings" / left)
    (out / "recordings/000.npz.partial").write_bytes(b"PK")
    assert imported(tub, out)[0].frames == 100
    assert zipfile.ZipFile(out / "recordings/000.zip").testzip() is None


def test_so_can_one_that_lacked_only_its_index(tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "data"
    imported(tub, out)
    for index in out.glob("*.json"):
        index.unlink()
    assert imported(tub, out)[0].recording == 0
    assert (out / "dataset.json").is_file()


def pictures(folder, *forms):
    folder.mkdir(parents=True)
    for number, form in enumerate(forms):
        for at in range(5):
            name = form.format(at, 1_700_000_000 + at, at * 10 + number)
            cv2.imwrite(str(folder / f"{name}.jpg"), np.zeros((6, 8, 3), np.uint8))
    return folder


@pytest.mark.parametrize(
    "forms",
    [
        ("center_2016_{0}", "left_2016_{0}", "right_2016_{0}"),
        ("{2}_Left", "{2}_Right"),
        ("CameraFrontRGB{0}", "CameraLeftRGB{0}"),
        ("cam0_{0}", "cam1_{0}"),
        ("cam_a_{0}", "cam_b_{0}"),
        ("nose{1}", "tail{1}"),
    ],
)
def test_a_folder_of_several_cameras_is_refused(forms, tmp_path):
    with pytest.raises(LogError, match="several cameras"):
        imported(pictures(tmp_path / "pictures", *forms), tmp_path / "data")


@pytest.mark.parametrize("forms", [("monday_{0}", "tuesday_{0}"), ("cam{0}",), ("front_{1}",)])
def test_one_cameras_drives_may_share_a_folder(forms, tmp_path):
    done, _ = imported(pictures(tmp_path / "pictures", *forms), tmp_path / "data")
    assert done.frames == 5 * len(forms)


@pytest.mark.parametrize("inner", ["IMG", "."])
def test_commands_in_a_table_are_not_dropped_in_silence(inner, tmp_path):
    pictures(tmp_path / "log" / inner, "center_{0}")
    (tmp_path / "log/driving_log.csv").write_text("center,steering\n")
    with pytest.raises(LogError, match=r"driving_log\.csv beside its pictures"):
        imported(tmp_path / "log", tmp_path / "data")
