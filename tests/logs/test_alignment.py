"""Each frame gets the command and odometry of its own moment."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from bags import START_S, new_bag, read
from hypothesis import given, settings
from hypothesis import strategies as st

from l2r_planner.core import pictures
from l2r_planner.core.errors import LogError, MessageError
from l2r_planner.core.plan import Ending
from l2r_planner.logs import rostypes
from l2r_planner.logs.log import Role

CLOCKS = {
    # From the true time to when a message is logged, and to the camera's and the others' stamps.
    "wall": (lambda t: START_S + t, lambda t: START_S + t, lambda t: START_S + t),
    "zero commands": (lambda t: START_S + t, lambda t: START_S + t, lambda t: 0),
    "zero everywhere": (lambda t: START_S + t, lambda t: 0, lambda t: 0),
    "camera's own clock": (lambda t: START_S + t, lambda t: 77 + t, lambda t: START_S + t),
    "fast simulation": (lambda t: START_S + t / 8, lambda t: t, lambda t: t),
    "slow simulation, zero commands": (lambda t: START_S + 5 * t, lambda t: t, lambda t: 0),
    "logged in simulation time": (lambda t: t, lambda t: t, lambda t: t),
    "one stamp for all commands": (lambda t: START_S + t, lambda t: START_S + t, lambda t: START_S),
}


def ends(steps):
    return [(step.number, step.ending) for step in steps if step.ending]


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
@pytest.mark.parametrize("name", CLOCKS)
def test_streams_are_aligned_on_any_clock(name, storage, tmp_path):
    logged, camera, others = CLOCKS[name]
    with new_bag(tmp_path / "bag", storage) as bag:
        for at in range(60):
            bag.frame(logged(at / 10), camera(at / 10), shade=at)
            bag.odometry(logged(at / 10 + 0.002), others(at / 10), speed=at)
            bag.joy(logged(at / 10 + 0.02), others(at / 10), axes=(at / 64, 0.5))
    steps, account = read(tmp_path / "bag")
    assert [(s.frame[0, 0, 0], s.action) for s in steps] == [
        (at, (at / 64, 0.5)) for at in range(60)
    ]
    assert [s.odometry.speed_mps for s in steps] == pytest.approx(range(60), abs=0.05)
    assert (account.step_s, ends(steps)) == (0.1, [(59, Ending.CUT)])


def test_stamps_win_over_a_cameras_latency_and_topics_may_be_written_one_after_another(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for at in range(100):
            bag.joy(START_S + at / 10, axes=(at / 128, 0))
        for at in range(100):
            bag.frame(START_S + at / 10 + 0.35, START_S + at / 10)
    assert [step.action.steer for step in read(tmp_path / "bag")[0]] == [
        at / 128 for at in range(100)
    ]


@settings(max_examples=15)
@given(st.floats(3, 100), st.integers(0, 99))
def test_any_rate_is_resampled_to_the_step_and_no_frame_is_repeated(tmp_path_factory, hertz, seed):
    path, rng = tmp_path_factory.mktemp("rate") / "bag", np.random.default_rng(seed)
    with new_bag(path) as bag:
        for at in range(round(8 * hertz)):
            bag.frame(START_S + (at + rng.uniform(-0.05, 0.05)) / hertz)
    steps, account = read(path)
    spans_s = np.diff([step.time_s for step in steps])
    assert spans_s.mean() == pytest.approx(max(0.1, 1 / hertz), rel=0.07)
    assert np.abs(spans_s - account.step_s).max() < 1.2 / hertz
    assert len(ends(steps)) == 1


@pytest.mark.parametrize("logged_in_sim_time", [False, True])
def test_gaps_resets_teleports_and_takeovers_split_episodes(logged_in_sim_time, tmp_path):
    with new_bag(tmp_path / "bag", "sqlite3") as bag:
        for at in range(250):
            stamp = 1 + at / 10 + 3 * (at >= 50) - 12 * (at >= 100)
            logged = stamp if logged_in_sim_time else START_S + at / 10 + 3 * (at >= 50)
            bag.odometry(logged, stamp, x=at / 2 + 300 * (at >= 150))
            bag.add("/auto", rostypes.BOOL, logged, data=at < 200)
            bag.frame(logged, stamp)
            bag.joy(logged, stamp, axes=(at / 256, 0))
    steps, _ = read(tmp_path / "bag", topics={Role.AUTONOMY: "auto"})
    assert ends(steps) == [(49, "cut"), (99, "cut"), (149, "cut"), (199, "takeover"), (249, "cut")]
    assert [step.action.steer for step in steps] == [at / 256 for at in range(250)]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (rostypes.ACKERMANN, {"steering_angle": 0.15, "speed": 4}),
        (rostypes.ACKERMANN_STAMPED, {"drive__steering_angle": 0.15, "drive__speed": 4}),
        (rostypes.TWIST, {"angular__z": 4 * np.tan(0.15) / 2.9, "linear__x": 4}),
        (rostypes.TWIST, {"angular__z": -4 * np.tan(0.15) / 2.9, "linear__x": -4}),
        (
            rostypes.TWIST_STAMPED,
            {"twist__angular__z": 4 * np.tan(0.15) / 2.9, "twist__linear__x": 4},
        ),
    ],
)
def test_each_kind_of_command_steers_left_alike(kind, fields, tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        bag.frame(START_S)
        bag.add("/cmd", kind, START_S, **fields)
    (step,), _ = read(tmp_path / "bag")
    assert (step.action.steer, abs(step.action.accel)) == pytest.approx((0.5, 0.4))


def test_frames_that_cannot_be_used_are_counted_by_cause(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for at in range(200):
            time_s = START_S + at / 20
            if at in (30, 31):
                bag.add(
                    "/camera", rostypes.IMAGE, time_s, encoding="rgb8", height=6, width=8, step=24
                )
            else:
                bag.frame(time_s, time_s - 0.05 * (at == 70))
            if at < 170:
                bag.joy(time_s, axes=(np.nan if at == 90 else 0, 0))
    steps, account = read(tmp_path / "bag")
    assert account.skipped == {"bad picture": 2, "repeated or late stamp": 1, "no command": 11}
    assert len(ends(steps)) == 1


def test_choices_are_listed_and_masks_find_their_frames(tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for at in range(5):
            bag.frame(START_S + at / 10)
            bag.frame(
                START_S + at / 10, topic="/depth", pixels=np.zeros((6, 16), "u1"), encoding="16UC1"
            )
            for topic in ("/a", "/b"):
                bag.joy(START_S + at / 10, topic=topic)
        bag.frame(
            START_S + 9,
            START_S + 0.3,
            topic="/road_mask",
            pixels=np.eye(6, 8, dtype="u1"),
            encoding="mono8",
        )
    with pytest.raises(LogError, match=r"several topics fit; choose --command /a \| /b$"):
        read(tmp_path / "bag")
    with pytest.raises(LogError, match="no command messages on /c; choose from /a, /b"):
        read(tmp_path / "bag", topics={Role.COMMAND: "/c"})
    steps, _ = read(tmp_path / "bag", topics={Role.COMMAND: "/b"})
    assert [step.number for step in steps if step.mask is not None] == [3]
    np.testing.assert_array_equal(steps[3].mask, np.eye(6, 8))


def test_rare_masks_outlive_resampling_and_a_class_map_is_no_mask(tmp_path):
    def mask(at, topic, pixels):
        bag.frame(START_S + at / 30, topic=topic, pixels=pixels.astype("u1"), encoding="mono8")

    with new_bag(tmp_path / "bag") as bag:
        for at in range(300):
            bag.frame(START_S + at / 30)
            if at % 20 == 0:
                mask(at, "/mask", np.eye(6, 8))
                mask(at, "/segmentation", np.arange(48).reshape(6, 8) % 5)
    steps, account = read(tmp_path / "bag")
    assert [step.number for step in steps if step.mask is not None] == list(range(0, 300, 20))
    assert len(steps) == pytest.approx(100, abs=2)
    assert "15 messages on /segmentation are of no use: a mask has several" in account.notes[0]


def encodings():
    rgb = np.full((8, 12, 3), (200, 120, 40), np.uint8)
    alpha = np.full((8, 12, 1), 255, np.uint8)
    for name, colours in (("rgb", rgb), ("bgr", rgb[..., ::-1])):
        yield f"{name}8", colours
        yield f"{name}a8", np.dstack([colours, alpha])
        yield f"{name}16", colours * np.uint16(257)
    for pattern in ("rggb", "bggr", "gbrg", "grbg"):
        cell = rgb[0, 0][["rgb".index(letter) for letter in pattern]].reshape(2, 2)
        yield f"bayer_{pattern}8", np.tile(cell, (4, 6))
    yield "yuv422", cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_UYVY)
    yield "yuv422_yuy2", cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2)
    yield "8UC3", rgb[..., ::-1]
    y, u, _, v = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2)[0, :2].ravel()
    for name, chroma in (("nv12", (u, v)), ("nv21", (v, u))):
        yield name, np.vstack([np.full((8, 12), y), np.tile(chroma, (4, 6))])


@pytest.mark.parametrize(("encoding", "pixels"), list(encodings()))
def test_each_encoding_gives_the_same_colour_with_padded_rows(encoding, pixels):
    rows = np.pad(
        np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, 4))
    )
    image = SimpleNamespace(
        encoding=encoding, height=8, width=12, step=rows.shape[1], is_bigendian=0
    )
    image.data = rows.tobytes()
    assert np.abs(pictures.frame_from_raw(image)[3, 5] - np.array([200, 120, 40])).max() <= 2


def test_a_compressed_frame_keeps_its_colours_and_one_that_is_cut_off_is_bad():
    frame = np.random.default_rng(0).integers(0, 20, (64, 64, 3), np.uint8) + np.uint8(
        [200, 120, 40]
    )
    data = pictures.jpeg(frame)
    for form, means in (
        ("rgb8; jpeg compressed bgr8", (210, 130, 50)),
        ("rgb8; png compressed rgb8", (50, 130, 210)),
    ):
        assert pictures.frame_from_compressed(data, form).mean((0, 1)) == pytest.approx(
            means, abs=2
        )
    for bad in (data[: len(data) // 2], b""):
        with pytest.raises(MessageError):
            pictures.frame_from_compressed(bad)
