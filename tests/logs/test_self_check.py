"""A log is checked against itself: put right where it proves the truth, and else refused."""

import drives
import numpy as np
import pytest
from bags import START_S, new_bag, read
from drives import ackermann, angle, cmd_vel, joy, speed, vesc, write_drive, yaw_rate
from hypothesis import given, settings
from hypothesis import strategies as st
from support import outside_data

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.errors import LogError
from l2r_planner.logs import rostypes
from l2r_planner.logs.agreement import agreement
from l2r_planner.logs.correlation import best_match
from l2r_planner.logs.log import LogOptions, Role
from l2r_planner.logs.odometry import checked_rates
from l2r_planner.logs.opening import open_log

TIMES_S = np.arange(drives.FRAMES) / 10


def checked(folder, named=None, shifts_s=None, **faults):
    """The wheelbase is named unless it is None."""
    named = {k: v for k, v in ({"wheelbase_m": 0.33} | (named or {})).items() if v is not None}
    path = folder / "bag" if (folder / "bag").exists() else write_drive(folder / "bag", **faults)
    names = frozenset(f"controls.{name}" for name in named)
    return read(path, controls=ControlsConfig(**named), named=names, shifts_s=shifts_s or {})


def assert_true(steps, error=1e-3, yaw=yaw_rate):
    times_s = np.array([step.number for step in steps]) / 10
    assert len(steps) == drives.FRAMES
    assert [0.3 * s.action.steer for s in steps] == pytest.approx(angle(times_s), abs=error)
    if yaw:
        truth = np.column_stack([speed(times_s), yaw(times_s)])
        assert np.array([s.odometry for s in steps]) == pytest.approx(truth, abs=7 * error)


def corrections(account):
    usual = ControlsConfig(wheelbase_m=0.33)
    return {k: v for k, v in account.options.controls if v != getattr(usual, k)}


@pytest.mark.parametrize(
    "healthy",
    [
        {},
        {"poses": True, "scenery": True},
        {"command": cmd_vel(), "poses": True, "scenery": True},
        {"late": {"camera": 0.15}},
        {"late": {"camera": 0.4}, "scenery": True},
        {"late": {"camera": 0.6}, "scenery": True, "odometry": None},
        {"late": {"odometry": 0.2}, "scenery": True},
        {"late": {"odometry": 0.3}},
        {"late": {"camera": 0.2}, "scenery": True, "odometry": None},
        {"late": {"camera": 0.19, "command": 0.02}, "scenery": True},
    ],
)
def test_a_healthy_log_is_left_as_it_is(healthy, tmp_path):
    steps, account = checked(tmp_path, **healthy)
    assert_true(steps, 1e-6, None if "odometry" in healthy else yaw_rate)
    assert (account.notes, corrections(account), account.options.shifts_s) == ([], {}, {})


@pytest.mark.parametrize("scenery", [False, True])
@pytest.mark.parametrize(
    "stamps", [{"camera": -0.7}, {"camera": 1}, {"odometry": 0.3}, {"command": -0.5}]
)
def test_wrong_stamps_are_measured_from_the_times_of_logging(stamps, scenery, tmp_path):
    steps, account = checked(tmp_path, stamps=stamps, scenery=scenery)
    assert_true(steps, 0.015)
    ((stream, error_s),) = stamps.items()
    way = "late" if error_s > 0 else "early"
    assert account.notes[0].startswith(f"the {stream}'s stamps are {abs(error_s):.2f} s {way}")


@pytest.mark.parametrize(
    ("wrong", "more", "error"),
    [
        ({"camera": -0.7}, {}, 0.015),
        ({"camera": 0.3}, {"command": cmd_vel()}, 0.015),
        ({"camera": -1}, {"odometry": None}, 0.045),
        ({"odometry": -0.3}, {}, 0.015),
        ({"command": 0.8}, {}, 0.045),
    ],
)
def test_and_else_from_the_pictures_motion(wrong, more, error, tmp_path):
    steps, account = checked(tmp_path, stamps=wrong, late=wrong, scenery=True, **more)
    assert_true(steps, error, None if "odometry" in more else yaw_rate)
    assert "picture's motion" in account.notes[0]


@pytest.mark.parametrize(
    "more", [{}, {"scenery": drives.road}, {"odometry": None}, {"command": cmd_vel()}]
)
def test_honest_stamps_of_a_slow_camera_are_kept_without_scenery(more, tmp_path):
    steps, account = checked(tmp_path, late={"camera": 0.3}, **more)
    assert_true(steps, 1e-6, None if "odometry" in more else yaw_rate)
    assert "taken for the camera's latency" in account.notes[0]


def test_stamps_that_are_as_little_early_are_told_from_latency_by_the_road(tmp_path):
    steps, account = checked(tmp_path, stamps={"camera": -0.3}, scenery=drives.road)
    assert_true(steps, 0.015)
    assert account.notes[0].startswith("the camera's stamps are 0.30 s early")


def test_a_delay_that_nothing_explains_is_refused_with_the_shift_that_mends_it(tmp_path):
    wrong = {"command": 0.8}
    with pytest.raises(LogError, match=r"0.70 s before the steering.*--shift command=-0.85"):
        checked(tmp_path, stamps=wrong, late=wrong)
    assert_true(checked(tmp_path, shifts_s={Role.COMMAND: -0.8})[0])


@pytest.mark.parametrize("mask_error_s", [0, -0.7])
def test_a_mask_stays_with_its_frame_on_either_clock(mask_error_s, tmp_path):
    with new_bag(tmp_path / "bag") as bag:
        for at in range(40):
            time_s = START_S + at / 10
            bag.frame(time_s, time_s - 0.7)
            bag.joy(time_s, axes=(at / 64, 0))
            if at == 20:
                pixels = np.eye(6, 8, dtype="u1")
                bag.frame(time_s, time_s + mask_error_s, 0, "/mask", pixels, "mono8")
    steps, _ = read(tmp_path / "bag")
    assert [(s.number, s.action.steer) for s in steps if s.mask is not None] == [(20, 20 / 64)]


@pytest.mark.parametrize(
    ("error_s", "answer_error_s", "answer_s", "sign"),
    [(0, 0, 0.01, 1), (0, 0, 0.4, 1), (-0.7, 0, 0.01, 1), (-0.7, -0.7, 0.01, 1), (0, 0, 0.01, -1)],
)
def test_our_own_bag_is_joined_on_its_stamps_unless_the_pictures_belie_them(
    error_s, answer_error_s, answer_s, sign, tmp_path
):
    with new_bag(tmp_path / "bag") as bag:
        for t in TIMES_S:
            now_s = START_S + t
            bag.frame(now_s, now_s + error_s, pixels=drives.picture(t))
            bag.odometry(now_s, speed=sign * speed(t), yaw=sign * yaw_rate(t))
            answered = now_s + answer_s, now_s + answer_error_s
            bag.add("/l2r/decision", rostypes.DIAGNOSTICS, *answered)
            bag.joy(*answered, (angle(t) / 0.3, 0.5), "/l2r/drive")
    steps, account = read(tmp_path / "bag")
    assert_true(steps, 0.015 if error_s else 1e-6)
    assert (account.is_own, bool(account.notes)) == (True, error_s < 0 or sign < 0)


def scaled(speeds, yaws):
    return lambda t: (speeds * speed(t), yaws * yaw_rate(t))


def in_the_world(t):
    return speed(t) * np.cos(drives.heading(t)), yaw_rate(t), speed(t) * np.sin(drives.heading(t))


@pytest.mark.parametrize(
    ("odometry", "said"),
    [
        (scaled(0, 0), "twist has no speed"),
        (scaled(1, 0), "twist has no yaw rate"),
        (scaled(np.nan, np.nan), "twist has no speed"),
        (scaled(3.6, 1), "speed is 3.6"),
        (scaled(0.1, 57.3), "yaw rate is 57"),
        (scaled(-1, 1), "speed_sign=-1"),
        (scaled(1, -1), "yaw_sign=-1"),
        (scaled(-1, -1), "yaw_sign=-1"),
        (lambda t: (1.5, yaw_rate(t)), "does not fit its poses"),
        (lambda t: (speed(t) * (t < 10), yaw_rate(t)), "does not fit its poses"),
        (in_the_world, "world's frame"),
    ],
)
def test_a_twist_is_put_right_by_its_poses(odometry, said, tmp_path):
    steps, account = checked(tmp_path, odometry=odometry, poses=True)
    assert_true(steps, 0.007)
    assert said in " ".join(account.notes)
    assert [step.number for step in steps if step.ending] == [drives.FRAMES - 1]


def test_a_twist_stays_where_its_poses_are_only_slow():
    times_s = np.arange(600) / 50
    fixes = [(drives.place[0](t), drives.place[1](t), 0, drives.heading(t)) for t in times_s // 1]
    rows = np.column_stack([*drives.twist(times_s), fixes])
    rates = checked_rates(times_s, rows, "auto")
    assert (rates.notes, rates.used.tolist()) == ([], rows[:, :2].tolist())


def test_a_noisy_gyro_is_kept_on_a_nearly_straight_road():
    times_s = np.arange(600) / 20
    yaws = 0.05 * np.sin(times_s)
    headings = np.cumsum(yaws) / 20
    places = [np.cumsum(along(headings)) / 20 for along in (np.cos, np.sin)]
    noisy = yaws + np.random.default_rng(0).normal(0, 0.05, 600)
    rows = np.column_stack([np.ones(600), noisy, *places, np.zeros(600), headings])
    assert checked_rates(times_s, rows, "auto").notes == []


@pytest.mark.parametrize("speed_mps", [1e4, 1e200])
def test_a_speed_that_no_car_has_counts_as_no_odometry(speed_mps, tmp_path):
    _, account = checked(tmp_path, odometry=lambda t: (speed_mps, 0) if t == 5 else drives.twist(t))
    assert (account.skipped["no odometry"] > 0, account.kept > 110) == (True, True)


def test_the_user_may_keep_a_twist_against_its_poses(tmp_path):
    command = joy(lambda t: (angle(t) / 0.3, 0.2))
    faults = {"odometry": scaled(2, 1), "poses": True, "command": command}
    steps, account = checked(tmp_path, {"odometry": "twist"}, **faults)
    assert (steps[0].odometry.speed_mps, account.notes) == (3, [])


@pytest.mark.parametrize(
    ("faults", "mended"),
    [
        ({"command": ackermann(-1), "scenery": True}, {"steer_sign": -1}),
        ({"command": ackermann(-1), "scenery": True, "odometry": None}, {"steer_sign": -1}),
        ({"odometry": scaled(1, -1), "scenery": True}, {"yaw_sign": -1}),
        ({"odometry": scaled(-1, -1)}, {"speed_sign": -1, "yaw_sign": -1}),
        ({"command": ackermann(drive=-1)}, {"drive_sign": -1}),
        ({"command": cmd_vel(drive=-1)}, {"drive_sign": -1}),
        ({"command": joy(lambda t: (angle(t) / 0.3, -0.3))}, {"drive_sign": -1}),
        ({"command": joy(lambda t: (angle(t) / 0.3, -np.cos(t / 1.1)))}, {"drive_sign": -1}),
        ({"command": joy(lambda t: (0, 0.3, 1, angle(t) / 0.3))}, {"steer_axis": 3}),
        ({"command": cmd_vel(angle)}, {"twist_turn": "angle"}),
        ({"command": ackermann(180 / np.pi)}, {"steer_gain": 0.01745}),
    ],
)
def test_controls_that_the_log_proves_are_put_right(faults, mended, tmp_path):
    steps, account = checked(tmp_path, **faults)
    assert_true(steps, yaw=yaw_rate if faults.get("odometry", True) else None)
    assert corrections(account) == mended
    assert account.options.chosen == {f"controls.{name}" for name in [*mended, "wheelbase_m"]}
    assert not account.agreement.is_reversed


def test_a_twists_gain_is_measured_where_the_poses_bear_the_yaw_rate_out(tmp_path):
    doubled = cmd_vel(lambda t: 2 * speed(t) * np.tan(angle(t)) / 0.33)
    steps, account = checked(tmp_path, command=doubled, poses=True)
    assert_true(steps, 0.005)
    assert corrections(account) == {"steer_gain": pytest.approx(0.5, rel=0.02)}


def test_a_measured_wheelbase_beats_the_default(tmp_path):
    _, account = checked(tmp_path, {"wheelbase_m": None})
    assert account.options.controls.wheelbase_m == pytest.approx(0.33, rel=0.02)
    assert account.options.chosen == {"controls.wheelbase_m"}


@pytest.mark.parametrize("named", [{}, {"speed_sign": -1}])
def test_a_stock_vesc_gets_both_odometry_signs_and_keeps_its_steering(named, tmp_path):
    steps, account = checked(tmp_path, named, odometry=vesc)
    assert_true(steps, yaw=lambda t: vesc(t, 1)[1])
    assert corrections(account) == {"speed_sign": -1, "yaw_sign": -1}
    assert account.agreement.is_echo
    assert "steer_sign" not in " ".join(account.notes)


@pytest.mark.parametrize(
    ("faults", "named", "cause"),
    [
        ({"command": ackermann(-1)}, {}, "steer_sign=-1 if the steering.*yaw_sign=-1 if"),
        ({"scenery": True}, {"steer_sign": -1}, "contradicts controls.steer_sign=-1; set .*=1"),
        ({"odometry": vesc}, {"speed_sign": 1}, "set controls.speed_sign=-1 and .*yaw_sign=-1$"),
        ({"odometry": vesc}, {"speed_sign": -1, "steer_sign": -1}, "proves no steering sign"),
        ({"odometry": scaled(-1, -1), "command": ackermann(drive=-1)}, {}, "both have the car"),
        ({}, {"drive_sign": -1}, "mostly negative, which contradicts controls.drive_sign=-1"),
        ({}, {"wheelbase_m": 2.9}, "those of a wheelbase of 0.33"),
        ({"odometry": scaled(3.6, 1)}, {"wheelbase_m": None}, "speed is 3.6 times the commanded"),
        ({"odometry": scaled(0.1, 1), "command": cmd_vel()}, {}, "0.1 times the commanded"),
        ({"odometry": scaled(0, 1)}, {}, "speed is 0 m/s throughout"),
        ({"odometry": lambda t: (1.5, yaw_rate(t))}, {}, "speed is 1.5 m/s throughout"),
        ({"command": ackermann(3)}, {}, r"turns 0.3\d* times as much"),
        ({"command": cmd_vel(angle)}, {"twist_turn": "yaw_rate"}, "holds the wheels' angle"),
        ({"command": cmd_vel()}, {"wheelbase_m": None}, "set controls.wheelbase_m"),
        ({"command": ackermann(57.3), "odometry": None}, {}, "no angle in radians"),
        ({"command": joy(lambda t: (np.sin(t * t), 0.3))}, {}, "check the command topic"),
    ],
)
def test_what_is_ambiguous_or_against_the_users_word_is_refused(faults, named, cause, tmp_path):
    with pytest.raises(LogError, match=cause):
        checked(tmp_path, named, **faults)


@pytest.mark.parametrize(
    ("wiring", "faults"),
    [
        ({"steer_sign": -1}, {}),
        ({"steer_sign": -1}, {"scenery": True, "odometry": None}),
        ({"steer_sign": -1}, {"command": ackermann(-1), "odometry": None}),
        ({"steer_gain": 0.01745}, {}),
        ({"speed_sign": -1, "yaw_sign": -1}, {}),
        ({"drive_sign": 1}, {"command": ackermann(drive=-1)}),
        ({"twist_turn": "angle"}, {"command": cmd_vel()}),
    ],
)
def test_a_runs_wiring_holds_for_another_log_unless_that_belies_it(wiring, faults, tmp_path):
    controls = ControlsConfig(wheelbase_m=0.33, **wiring)
    names = frozenset(f"controls.{name}" for name in ["wheelbase_m", *wiring])
    path = write_drive(tmp_path / "bag", **faults)
    steps, _ = read(path, controls=controls, named=names, inherited=names)
    assert_true(steps, yaw=None if "odometry" in faults else yaw_rate)


def test_a_log_that_only_brakes_keeps_its_pedal():
    odometry = np.column_stack([20 - 1.5 * TIMES_S, 0 * TIMES_S])
    assert not agreement(TIMES_S, np.tile([0, -0.1], (drives.FRAMES, 1)), odometry).is_reversed


def test_a_gyro_is_no_echo_and_the_real_vescs_yaw_rate_is():
    gyro = agreement(TIMES_S, angle(TIMES_S)[:, None], np.column_stack(drives.twist(TIMES_S)))
    assert (gyro.is_echo, gyro.delay_s) == (False, 0.1)
    with open_log(outside_data("bags/racecar")) as log:
        assert log.agreements(LogOptions())["/vesc/low_level/ackermann_cmd"].is_echo


@settings(max_examples=25)
@given(st.floats(-1, 1), st.sampled_from([1, -1]), st.integers(0, 99))
def test_any_lag_and_sign_is_found_in_noise(lag_s, sign, seed):
    rng, times_s = np.random.default_rng(seed), np.arange(300) / 10
    waves = rng.uniform([0.5, 0], [4, 6], (8, 2))
    cause, effect = (sum(np.sin(w * (times_s - s) + p) for w, p in waves) for s in (0, lag_s))
    match = best_match(times_s, cause, sign * effect + rng.normal(0, 0.3, 300), (-0.1, 0.1))
    assert (match.lag_s, np.sign(match.r)) == (pytest.approx(lag_s, abs=0.05), sign)
    assert match.is_off or abs(lag_s) < 0.2
