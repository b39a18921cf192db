import base64
import json
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, command

from l2r_planner.core.errors import DatasetError, OutputError, RunError
from l2r_planner.core.pictures import jpeg
from l2r_planner.labelling.picking import diverse, export_frames
from l2r_planner.labelling.worklist import Worklist
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.labels import BONNET, Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark, changed_marks, drives, parse_mark, remarks
from l2r_planner.logs.mask_files import import_labelme, import_masks

ROAD = np.zeros((48, 64), bool)
ROAD[24:, 8:56] = True
SHAPE = {"label": "Road", "shape_type": "rectangle", "points": [[8.5, 24.5], [55.5, 47.5]]}


def photographs(folder, offset=0):
    """A hundred, of five kinds, one of which is rare."""
    (folder / "photos").mkdir()
    for at in range(100):
        shade = 250 if at == 37 else 50 * (at // 25) + at % 5 + offset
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
        ("007.png", ROAD[..., None] * np.uint8([0, 0, 255, 80]), None),
        (
            "007.png",
            np.where(ROAD[..., None], np.uint8([0, 0, 0, 255]), np.uint8([9, 9, 9, 0])),
            None,
        ),
        ("Shot7.jpg", ROAD[..., None] * np.uint8([128, 64, 128]), "128,64,128"),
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
        ("Shot8.png", ROAD * 255, "4", r"no pixel .* has 0 \| 255"),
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


def test_a_speck_is_a_blank_label(labels):
    for name, side_px in (("0-000001", 15), ("0-000002", 25)):
        labels.write(
            name, np.pad(np.ones((side_px,) * 2, bool), [(400, 80 - side_px), (0, 640 - side_px)])
        )
    assert labels.names() == ["0-000002"]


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
    kept_before = [[row for row in range(at + 1) if row not in gone] for at in crashes]
    assert ends == {rows[-1] for rows in kept_before if rows}


@pytest.mark.parametrize("kinds", [("crash", "takeover"), ("takeover", "crash")])
def test_a_crash_outranks_a_takeover_on_its_frame(recording, kinds):
    marks = [Mark(kind, 0, 5, 5) for kind in kinds]
    assert [each.ending for each in drives(recording, marks)] == ["crash", "cut"]


def test_a_crash_that_can_end_no_episode_is_refused_or_pointed_out(recording):
    crash, exclusion = Mark("crash", 0, 1, 1), Mark("exclude", 0, 0, 2)
    with pytest.raises(DatasetError, match="would end no episode"):
        changed_marks([exclusion], [crash], [], [recording])
    marks = changed_marks([crash], [exclusion], [], [recording])
    assert "ends no episode" in remarks([recording], marks)[crash]
    with pytest.raises(DatasetError, match="no frame in it"):
        parse_mark("exclude", "1.02-1.08", [recording])


@given(st.floats(0, 1e6), st.sampled_from(["crash {}@0", "Crash {}0", " {}0 s"]))
def test_a_mark_is_taken_back_however_its_time_is_written(recording, time_s, form):
    marks = [Mark("crash", 0, time_s, time_s), Mark("exclude", 0, time_s, time_s + 1)]
    for text in (str(marks[0]), form.format(np.format_float_positional(time_s))):
        assert changed_marks(marks, [], [text], [recording]) == marks[1:]


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_call_that_fails_changes_nothing(labels, tmp_path):
    cv2.imwrite(str(tmp_path / "masks/Shot7.png"), ROAD * np.uint8(255))
    (tmp_path / "file").touch()
    before = everything(tmp_path)
    for rest in (["--masks", "nope"], ["--masks", "masks", "--export", "file"]):
        arguments = command("label", "data", "--crash", "5", *rest)
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, everything(tmp_path)) == (2, before), done.stderr


def test_an_export_replaces_no_file(labels, tmp_path):
    (tmp_path / "other").mkdir()
    other = photographs(tmp_path / "other", offset=20)
    assert export_frames(labels, 5, tmp_path / "out") == export_frames(labels, 5, tmp_path / "out")
    before = everything(tmp_path / "out")
    with pytest.raises(OutputError, match="not this dataset's frame"):
        export_frames(other, 100, tmp_path / "out")
    assert everything(tmp_path / "out") == before


def encoded(pixels):
    return base64.b64encode(cv2.imencode(".png", pixels)[1]).decode()


def write_labelme(path, *shapes, **more):
    path.write_text(json.dumps({"imageHeight": 48, "imageWidth": 64, "shapes": shapes, **more}))


def shape(label, kind, *points, **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


CONE = shape("cone", "mask", [20, 30], [27, 33], mask=encoded(np.ones((4, 8), np.uint8)))


@pytest.mark.parametrize(
    ("shapes", "cut_px"),
    [
        (
            [
                shape(
                    "road",
                    "mask",
                    [8, 24],
                    [55, 47],
                    mask=encoded(np.full((24, 48), 255, np.uint8)),
                )
            ],
            0,
        ),
        ([SHAPE, CONE], 32),
        ([CONE, SHAPE], 32),
        ([SHAPE, CONE | {"points": [[52, 46], [59, 49]]}], 8),
        ([shape("grass", "rectangle", [0, 0], [64, 48]), SHAPE], 0),
        ([SHAPE, shape("cone", "point", [30, 36])], pytest.approx(80, rel=0.25)),
        ([SHAPE, shape("tape", "linestrip", [0, 36], [64, 36])], pytest.approx(480, rel=0.15)),
        (
            [
                SHAPE,
                shape(
                    "box",
                    "oriented_rectangle",
                    [9.5, 30.5],
                    [12.5, 30.5],
                    [12.5, 32.5],
                    [9.5, 32.5],
                ),
            ],
            12,
        ),
    ],
)
def test_every_kind_of_labelme_shape_counts(shapes, cut_px, labels, tmp_path):
    write_labelme(tmp_path / "masks/Shot7.json", *shapes)
    import_labelme(labels, tmp_path / "masks", None)
    road = labels.road("0-000007")
    assert ((road & ~ROAD).sum(), (ROAD & ~road).sum()) == (0, cut_px)


@pytest.mark.parametrize("odd", [shape("cone", "cuboid", [1, 1], [9, 9]), CONE | {"mask": None}])
def test_a_labelme_shape_that_cannot_be_drawn_is_refused(odd, labels, tmp_path):
    write_labelme(tmp_path / "masks/Shot7.json", SHAPE, odd)
    with pytest.raises(DatasetError, match=r"Shot7\.json"):
        import_labelme(labels, tmp_path / "masks", None)


@pytest.mark.parametrize("form", ["embedded", "beside", "mask"])
def test_a_label_goes_to_a_frame_only_if_it_was_drawn_on_that_picture(form, labels, tmp_path):
    for shade in (2, 99, 199):  # Frame 7, and the frames of that name in two other datasets.
        picture, folder = np.full((96, 128, 3), shade, np.uint8), tmp_path / str(shade)
        folder.mkdir()
        if form != "embedded":
            cv2.imwrite(str(folder / "0-000007.jpg"), picture)
        if form == "mask":
            cv2.imwrite(str(folder / "0-000007.png"), ROAD * np.uint8(255))
            import_masks(labels, folder, None, None)
        else:
            data = encoded(picture) if form == "embedded" else None
            path = r"C:\gone\0-000007.jpg"
            write_labelme(folder / "0-000007.json", SHAPE, imageData=data, imagePath=path)
            import_labelme(labels, folder, None)
    assert [round(each.frame().mean()) for each in labels.labelled(0)] == [2, 99, 199]
    assert [name.startswith("picture-") for name in labels.names()] == [False, True, True]


def test_blank_labels_are_not_trained_on_and_replace_none(labels, tmp_path):
    labels.write("0-000001", ROAD)
    labels.write(BONNET, np.arange(48)[:, None].repeat(64, 1) >= 40)
    fingerprint, sliver = labels.fingerprint(), np.eye(480, 640, dtype=bool)
    for number, blank in enumerate([ROAD & False, labels.read(BONNET), sliver], 2):
        labels.write(f"0-00000{number}", blank)
    assert (len(labels.labelled(0)), labels.fingerprint()) == (1, fingerprint)
    cv2.imwrite(str(tmp_path / "masks/Shot1.png"), ROAD * np.uint8(0))
    cv2.imwrite(str(tmp_path / "masks/Shot7.png"), ROAD * np.uint8(255))
    listing = cli("label", labels.dataset.path, "--masks", tmp_path / "masks")
    assert (listing["labels"], len(listing["unused_labels"])) == (2, 3)


def test_labels_from_before_the_list_was_stored_count_towards_it(labels):
    picked = diverse(labels.frames(), 5)
    for name in picked[1:3]:
        labels.write(name, ROAD)
    assert list(Worklist(labels, 5).listed(labels.frames())) == picked
    assert len(Worklist(labels, 7).listed(labels.frames())) == 7


@pytest.mark.parametrize("damage", [None, b"", b"[]", b"\xff{", b'{"format": 5, "recordings": 0'])
def test_a_dataset_opens_whole_without_its_index(damage, labels, caplog):
    path, marks = labels.dataset.path, [Mark("crash", 0, 5, 5)]
    labels.write("0-000001", ROAD)
    labels.dataset.change_marks(marks, [])
    index = path / "dataset.json"
    index.unlink() if damage is None else index.write_bytes(damage)
    dataset = Dataset.open(path)
    assert (len(dataset.recordings), dataset.marks) == (1, marks)
    assert (Labels(dataset).names(), len(caplog.records)) == (["0-000001"], 1)
    dataset.save()
    kept = [each.read_bytes() for each in path.glob("dataset.damaged*")]
    assert kept == [damage] * (damage is not None)


def test_with_no_backup_the_marks_that_are_whole_are_recovered(labels, caplog):
    path, marks = labels.dataset.path, [Mark("crash", 0, 5, 5), Mark("exclude", 0, 6, 7)]
    labels.dataset.change_marks(marks, [])
    (path / "dataset.backup.json").unlink()
    (path / "dataset.json").write_bytes((path / "dataset.json").read_bytes()[:-30])
    assert Dataset.open(path).marks == marks[:1]
    assert "has no backup" in caplog.text


@pytest.mark.parametrize("time_s", ["soon", None, float("nan"), [1]])
def test_a_stored_mark_whose_time_is_no_number_is_named(time_s, labels):
    labels.dataset.marks = [Mark("crash", 0, time_s, 5)]
    labels.dataset.save()
    with pytest.raises(DatasetError, match=r"dataset\.json has the mark .*crash"):
        Dataset.open(labels.dataset.path)


def test_an_index_from_a_newer_version_is_not_taken_for_a_damaged_one(labels):
    (labels.dataset.path / "dataset.json").write_text('{"format": 999, "parts": []}')
    with pytest.raises(RunError, match="upgrade"):
        Dataset.open(labels.dataset.path)
