import base64
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.pictures import jpeg
from l2r_planner.labelling.picking import diverse
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.labels import BONNET, Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark, drives, parse_mark
from l2r_planner.logs.mask_files import import_labelme, import_masks

ROAD = np.zeros((48, 64), bool)
ROAD[24:, 8:56] = True
SHAPE = {"label": "Road", "shape_type": "rectangle", "points": [[8.5, 24.5], [55.5, 47.5]]}


def photographs(folder):
    """A hundred, of five kinds, one of which is rare."""
    (folder / "photos").mkdir()
    for at in range(100):
        shade = 250 if at == 37 else 50 * (at // 25) + at % 5
        cv2.imwrite(str(folder / f"photos/Shot{at}.png"), np.full((48, 64, 3), shade, np.uint8))
    import_log(folder / "photos", folder / "data", LogOptions())
    return Labels(Dataset.open(folder / "data"))


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "masks").mkdir()
    return photographs(tmp_path)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return photographs(tmp_path_factory.mktemp("marks")).dataset.recordings[0]


def test_each_kind_of_view_is_picked(labels):
    numbers = [int(name[2:]) for name in diverse(labels.frames(), 5)]
    assert sorted(number // 25 for number in numbers if number != 37) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "pixels", "road"),
    [
        ("shot7.png", ROAD * np.uint8(255), None),
        ("SHOT7_mask.PNG", ROAD * np.uint8(1), None),
        ("0-000007.jpg", ROAD * np.uint8(255), None),
        ("Shot7.png.png", ROAD[..., None] * np.uint8([0, 0, 128]), None),
        ("007.png", ROAD[..., None] * np.uint8([0, 0, 0, 255]), None),
        ("Shot7.png", np.where(ROAD, 3, 11).astype(np.uint8), "3"),
        ("Shot7.png", np.where(ROAD[..., None], [9, 64, 128], 70).astype(np.uint8), "128, 64, 9"),
    ],
)
def test_masks_as_tools_save_them_read_alike(name, pixels, road, labels, tmp_path):
    cv2.imwrite(str(tmp_path / "masks" / name), pixels)
    (tmp_path / "masks" / f"._{name}").write_bytes(b"\0")
    assert import_masks(labels, tmp_path / "masks", road, None) == 1
    np.testing.assert_array_equal(labels.read("0-000007"), ROAD)


@pytest.mark.parametrize(
    ("name", "pixels", "road", "cause"),
    [
        ("Shot8.png", np.where(ROAD, 3, 11), None, r"--road, from: 3 \| 11"),
        ("Shot8.png", ROAD * 255, "4", "no pixel"),
        ("Shot8.png", ROAD[:20] * 255, None, "must cover the whole frame"),
        ("Other.png", ROAD * 255, None, "is named after no frame"),
        ("0-000007.png", ROAD * 255, None, "are of one frame"),
    ],
)
def test_unclear_masks_are_refused_and_none_is_taken(name, pixels, road, cause, labels, tmp_path):
    cv2.imwrite(str(tmp_path / "masks/Shot7.png"), ROAD * np.uint8(255))
    cv2.imwrite(str(tmp_path / "masks" / name), pixels.astype(np.uint8))
    with pytest.raises(DatasetError, match=cause):
        import_masks(labels, tmp_path / "masks", road, None)
    assert labels.names() == []


def test_labelme_cuts_out_the_bonnet_and_may_bring_its_own_picture(labels, tmp_path):
    hood = {"label": "hood", "points": [[0, 40.5], [64, 40.5], [64, 48], [0, 48]]}
    document = {"imageHeight": 48, "imageWidth": 64, "shapes": [hood, SHAPE], "imagePath": "x"}
    (tmp_path / "masks/Shot7.json").write_text(json.dumps(document), "utf-16")
    document["imageData"] = base64.b64encode(jpeg(np.full((48, 64, 3), 99, np.uint8))).decode()
    (tmp_path / "masks/elsewhere.json").write_text(json.dumps(document))
    assert cli("label", labels.dataset.path, "--labelme", tmp_path / "masks")["labels"] == 2
    for each, shade in zip(labels.labelled(0), (2, 99), strict=True):
        np.testing.assert_array_equal(each.mask(), ROAD & (np.arange(48) < 40)[:, None])
        assert each.frame().mean() == pytest.approx(shade, abs=1)
    with pytest.raises(DatasetError, match="give --road, from: 'road'"):
        import_labelme(labels, tmp_path / "masks", "asphalt")


def test_no_drawing_is_lost_and_the_bonnet_is_never_road(labels):
    labels.write("0-000001", ROAD)
    labels.write("0-000001", ~ROAD)
    labels.write(BONNET, np.ones((96, 128), bool))
    assert not labels.road("0-000001").any()
    labels.remove("0-000001")
    assert (labels.names(), len(list(labels.dataset.path.glob("labels/earlier/*")))) == ([], 2)


def test_marks_change_the_episodes_and_can_be_taken_back(labels):
    def episodes(*arguments):
        found = cli("label", labels.dataset.path, *arguments)["episodes"]
        return [(each["start_s"], each["end_s"], each["ending"]) for each in found]

    marks = ["--crash", "2.04", "--exclude", "2 - 3s", "--takeover", "5@0"]
    assert episodes(*marks) == [(0, 1.9, "crash"), (3.1, 5, "takeover"), (5.1, 9.9, "cut")]
    assert episodes("--unmark", "all") == [(0, 9.9, "cut")]


@pytest.mark.parametrize("text", ["1,5", "99", "-1", "nan", "1@3", "1-2"])
def test_a_mark_that_is_unclear_or_outside_is_refused(text, recording):
    with pytest.raises(DatasetError, match=text):
        parse_mark("crash", text, [recording])


@given(
    st.lists(
        st.tuples(st.sampled_from(["crash", "exclude"]), st.integers(0, 99), st.integers(0, 30))
    )
)
def test_every_step_that_is_not_excluded_is_in_one_episode_and_no_crash_is_lost(recording, told):
    marks = [
        Mark(kind, 0, at / 10, (at + span * (kind == "exclude")) / 10) for kind, at, span in told
    ]
    assert [parse_mark(*str(mark).split(), [recording]) for mark in marks] == marks
    gone = {at + n for kind, at, span in told if kind == "exclude" for n in range(span + 1)}
    found = drives(recording, marks)
    assert [row for each in found for row in each.rows] == sorted(set(range(100)) - gone)
    crashes = {at for kind, at, _ in told if kind == "crash"}
    ends = {each.rows[-1] for each in found if each.ending == "crash"}
    assert crashes - gone <= ends
    assert all(
        any(at >= end and set(range(end + 1, at + 1)) <= gone for at in crashes) for end in ends
    )
