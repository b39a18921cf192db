import json
import shutil
import tarfile
from itertools import islice

import numpy as np
import pytest
from bags import read
from support import cli, outside_data

from l2r_planner.core.errors import DatasetError, LogError
from l2r_planner.core.pictures import jpeg
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.opening import open_log


def new_tub(path, count=100, deleted=(), change=lambda at: {}):
    (path / "images").mkdir(parents=True)
    lines = []
    for at in range(count):
        (path / "images" / f"{at}.jpg").write_bytes(jpeg(np.full((12, 16, 3), at, np.uint8)))
        record = {"_index": at, "_timestamp_ms": 100 * at, "cam/image_array": f"{at}.jpg"}
        record |= {"user/angle": at / 100, "user/throttle": 0.3, "user/mode": "user"}
        lines.append(json.dumps(record | change(at)))
    (path / "catalog_0.catalog").write_text("\n".join(lines))
    (path / "manifest.json").write_text(
        "[]\n[]\n{}\n{}\n" + json.dumps({"deleted_indexes": deleted})
    )
    return path


def test_the_real_tubs_import_from_their_archives_at_donkeycars_rate(tmp_path):
    new = cli("import", outside_data("donkeycar/tub-v2.tar.gz"), "--out", tmp_path)
    assert (new["frames"], new["episodes"], new["skipped"], new["step_s"]) == (500, 1, 0, 0.1)
    assert "3 ms apart" in new["notes"][0]
    old = import_log(outside_data("donkeycar/tub-v1.tar.gz"), tmp_path, LogOptions(rate_hz=10))
    assert (old.recording, old.frames, old.notes) == (1, 200, ["its steering never changes"])
    first = Dataset.open(tmp_path).recordings[0]
    assert first.table.actions[0] == pytest.approx([-0.2986, 0.5391], abs=1e-4)  # It turns right.
    assert (first.has_odometry, first.frame(0).shape) == (False, (120, 160, 3))


def test_a_tub_honours_deletions_modes_and_counts_what_is_broken(tmp_path):
    piloted = {"user/mode": "local", "pilot/angle": -0.9, "pilot/throttle": 0.7}
    tub = new_tub(tmp_path, deleted=[10, 11], change=lambda at: piloted if 40 <= at < 50 else {})
    (tub / "images/20.jpg").write_bytes(b"")
    (tub / "images/30.jpg").unlink()
    with (tub / "catalog_0.catalog").open("a") as catalog:
        catalog.write('\n{"_index": 100, "_time')
    steps, account = read(tub)
    assert account.skipped == {"deleted in the tub": 2, "bad picture": 2, "bad record": 1}
    assert [(s.number, s.ending) for s in steps if s.ending] == [
        (9, "cut"),
        (49, "takeover"),
        (99, "cut"),
    ]
    assert {s.action for s in steps if 40 <= s.number < 50} == {(0.9, 0.7)}


def test_an_import_that_fails_leaves_nothing_and_no_log_comes_twice(tmp_path):
    tub, out = new_tub(tmp_path / "tub"), tmp_path / "data"
    import_log(tub, out, LogOptions())
    before = sorted(out.rglob("*"))
    with pytest.raises(DatasetError, match="has this log already"):
        import_log(shutil.copytree(tub, tmp_path / "copy"), out, LogOptions())
    with pytest.raises(DatasetError, match="holds other files"):
        import_log(tub, tub, LogOptions())
    other = new_tub(tmp_path / "alike", change=lambda at: {"user/angle": np.sin(at)})
    assert import_log(other, shutil.copytree(out, tmp_path / "both"), LogOptions()).recording == 1
    shutil.rmtree(tub / "images")
    with pytest.raises(LogError, match="100 bad picture"):
        import_log(tub, tmp_path / "other", LogOptions())
    assert (sorted(out.rglob("*")), (tmp_path / "other").exists()) == (before, False)


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "tub.tar", "w") as archive:
        archive.add(new_tub(tmp_path / "tub", 1) / "manifest.json", "../manifest.json")
    with pytest.raises(LogError, match="cannot unpack"):
        read(tmp_path / "tub.tar")


def test_real_arrival_laps_pair_each_view_with_the_next_action_and_split_at_resets():
    with open_log(outside_data("arrival/thruxton-laps.tar.xz")) as log:
        line, (shot,) = log.timeline(LogOptions()), islice(log.shots(LogOptions()), 9, 10)
        road = shot.mask()
    assert [line.names[at + 1] for at in line.endings] == [
        f"e1_transitions_{n}" for n in (3234, 4809)
    ]
    assert np.median(np.diff(line.stamps_ns)) == pytest.approx(0.27e9, rel=0.03)
    assert line.actions[8, 0] == pytest.approx(-0.00998745 / 0.3)  # That of file 10, after file 9.
    assert np.corrcoef(line.actions[:3000, 0], line.odometry[1:3001, 1])[0, 1] > 0.8
    assert (shot.frame, road[290, 256], road[100].any()) == (None, True, False)
