"""The gate and its limits, without ROS."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import NS_PER_S, STOP, Action, Odometry
from l2r_planner.sim.car import Car
from l2r_planner.vehicle.brake import Brake
from l2r_planner.vehicle.frames import FrameCheck, Pacer
from l2r_planner.vehicle.gate import Gate, State, Trouble
from l2r_planner.vehicle.governor import HALT, NEUTRAL, Command, Governor
from l2r_planner.vehicle.odometer import Odometer
from l2r_planner.vehicle.options import GateOptions, VehicleOptions
from l2r_planner.vehicle.speed_bounds import Levels
from l2r_planner.vehicle.stamps import Stamps
from l2r_planner.vehicle.wiring import Wiring

STREAMS = ("camera", "odometry", "command")
UNIT = st.floats(-1, 1)
SIGNS = st.sampled_from([1, -1])
MESSAGES = st.sampled_from(["ackermann", "twist", "twist_stamped", "joy"])


def fed(gate, now_s, enabled=True, without=None):
    for stream in STREAMS:
        if stream != without:
            gate.heard(stream, now_s)
    if without != "heartbeat":
        gate.switch.hear(enabled, now_s)
    return gate.update(now_s)


def pressed(gate, now_s, without=None):
    fed(gate, now_s, enabled=False, without=without)
    return fed(gate, now_s, without=without)


def driving():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    assert pressed(gate, 10.0).state is State.DRIVING
    return gate


def test_it_starts_disarmed_and_waiting_for_inputs_is_no_fault():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    assert fed(gate, 0, without="heartbeat").state is State.DISARMED
    assert pressed(gate, 100, without="odometry")[:2] == (State.WAITING, "stale_odometry")
    assert fed(gate, 100.1).state is State.DRIVING


def test_an_enable_that_was_held_from_the_start_or_has_lapsed_is_no_press():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    assert fed(gate, 0).reason == fed(gate, 0.1).reason == "not_pressed"
    assert pressed(gate, 1, without="odometry").state is State.WAITING
    assert fed(gate, 5).reason == "not_pressed"
    assert pressed(gate, 6).state is State.DRIVING


def test_a_press_before_a_fault_is_cleared_does_not_count():
    gate = driving()
    gate.latch(Trouble("no_road"))
    pressed(gate, 10.1)
    gate.clear()
    assert fed(gate, 10.2)[:2] == (State.DISARMED, "not_pressed")


@pytest.mark.parametrize("names", [("a", "b"), (None, None)])
@pytest.mark.parametrize("every", [1, 7, 1000])
def test_a_second_publishers_false_wins_however_seldom_it_comes(names, every):
    gate = driving()
    for tick in range(60):
        now_s = 10 + tick / 20
        if tick % every == 0:
            gate.switch.hear(False, now_s, names[1], 2)
        gate.switch.hear(True, now_s, names[0], 2)
        assert fed(gate, now_s, without="heartbeat").state is State.DISARMED
    gate.switch.keep_only(names[:1])
    gate.switch.hear(True, 13, names[0])
    assert fed(gate, 13, without="heartbeat").state is State.DISARMED
    for now_s, enabled in [(13.1, False), (14, True)]:
        for name in names:
            gate.switch.hear(enabled, now_s, name, 2)
    assert fed(gate, 14, without="heartbeat").state is State.DRIVING


def test_a_false_from_a_publisher_that_has_gone_is_the_release_before_a_press():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    gate.switch.hear(False, 0, "once")
    gate.switch.keep_only([])
    gate.switch.hear(True, 2, "steady")
    assert fed(gate, 2, without="heartbeat").state is State.DRIVING


def test_one_publishers_press_does_not_undo_anothers_false():
    gate = driving()
    for enabled, name in [(False, "b"), (False, "a"), (True, "a")]:
        gate.switch.hear(enabled, 10.1, name, 2)
    assert fed(gate, 10.1, without="heartbeat").reason == "enable_conflict"
    gate.switch.hear(True, 10.1, "b")
    assert fed(gate, 10.1, without="heartbeat").state is State.DRIVING


@pytest.mark.parametrize("silent", [*STREAMS, "heartbeat"])
def test_a_silence_latches_until_it_is_cleared(silent):
    gate = driving()
    assert fed(gate, 10.19, without=silent).state is State.DRIVING
    assert fed(gate, 10.25, without=silent)[:2] == (State.FAULT, f"stale_{silent}")
    assert fed(gate, 11, enabled=False).state is fed(gate, 12).state is State.FAULT
    gate.clear()
    assert pressed(gate, 13, without=silent).state is not State.DRIVING
    assert pressed(gate, 14).state is State.DRIVING


def test_after_a_takeover_enable_must_be_given_again():
    gate = driving()
    gate.person_drives(10.1)
    assert fed(gate, 10.1).state is State.TAKEOVER
    assert fed(gate, 10.25).state is State.TAKEOVER
    assert fed(gate, 10.4).reason == "taken_over"
    fed(gate, 16, enabled=False)
    assert fed(gate, 17).state is State.DRIVING


@pytest.mark.parametrize(("later_s", "state"), [(0.5, State.TAKEOVER), (5, State.DISARMED)])
def test_letting_go_just_before_taking_the_controls_is_a_takeover_too(later_s, state):
    gate = driving()
    fed(gate, 10.1, enabled=False)
    gate.person_drives(10 + later_s)
    assert fed(gate, 10 + later_s, enabled=False).state is state


EVENTS = st.sampled_from([*STREAMS, "on", "off", "person", "trouble", "mended", "clear"])


@given(
    st.lists(st.tuples(st.floats(0, 0.08), st.sets(EVENTS, min_size=2)), max_size=80), st.booleans()
)
def test_whatever_happens_it_drives_only_when_all_is_well(history, shadows):
    gate = Gate(GateOptions(mode="shadow" if shadows else "full"), 0.24, STREAMS)
    now_s, last_s, latched = 0.0, {}, False
    for span_s, events in history:
        now_s += span_s
        for event in sorted(events):
            last_s.pop({"off": "on", "mended": "trouble"}.get(event), None)
            last_s[event], latched = now_s, latched and event != "clear"
            gate.heard(event, now_s)
            if event in ("on", "off"):
                gate.switch.hear(event == "on", now_s)
            gate.person_drives(now_s) if event == "person" else None
            gate.clear() if event == "clear" else None
            gate.troubles["node"] = Trouble("no_road") if "trouble" in last_s else None
        state = gate.update(now_s).state
        assert state is State.FAULT or not latched
        latched = state is State.FAULT
        if state is State.DRIVING:
            assert not shadows
            assert "trouble" not in last_s
            assert now_s - last_s["on"] <= 0.2 < now_s - last_s.get("person", -1)
            assert all(now_s - last_s[stream] <= 0.24 for stream in STREAMS)


@given(
    st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9), st.floats(-5, 40), st.floats(0, 0.1)))
)
def test_no_command_passes_the_caps_or_reverses(history):
    governor, before = Governor(GateOptions(top_mps=3, steer_rps=0.6), ControlsConfig()), 0.0
    for steer, accel, speed_mps, span_s in history:
        governor.take(Action(steer, accel), speed_mps)
        (steer, pedal), wanted_mps = governor.output(span_s)
        assert 0 <= wanted_mps <= 3
        assert abs(steer - before) * 0.3 <= 0.6 * span_s + 1e-12
        assert abs(steer) <= 1
        assert -1 <= pedal <= (0 if abs(speed_mps) >= 3 else 1)
        before = steer


@pytest.mark.parametrize("message", ["ackermann", "twist", "joy"])
@pytest.mark.parametrize(("mode", "asked", "mps"), [("full", 1.0, 5), ("steering", -0.5, 3)])
def test_a_car_settles_at_the_cap_or_the_set_speed(message, mode, asked, mps):
    governor = Governor(GateOptions(mode=mode, top_mps=5, set_mps=3), ControlsConfig())
    wiring, car, speeds = Wiring(VehicleOptions(message=message), ControlsConfig()), Car(), []
    for _ in range(60):
        signals = wiring.signals(governor.take(Action(0, asked), car.forward_mps))
        car.advance(wiring.action(signals, car.forward_mps, 0.1), 0.1)
        speeds.append(car.forward_mps)
    assert mps - 0.05 < speeds[-1] <= max(speeds) <= mps + 1e-6
    assert governor.take(STOP, mps) == HALT
    assert governor.take(Action(0.3, -1), mps) == Command(Action(0.3, -1), 0)


def test_a_throttle_names_a_speed_even_on_a_car_with_odometry():
    governor = Governor(GateOptions(top_mps=8), ControlsConfig(top_mps=6), is_throttle=True)
    assert {governor.take(Action(0, 0.5), mps).speed_mps for mps in (0, 3, 7)} == {3}
    assert governor.take(Action(0, 0.5), 3.0).action.accel == 0


def test_without_odometry_the_pedal_is_capped_and_unfamiliar_views_lower_the_cap():
    governor = Governor(GateOptions(top_mps=2), ControlsConfig(top_mps=10))
    assert governor.take(Action(0, 1), math.nan) == Command(Action(0, 0.2), 2)
    assert governor.take(Action(0, 1), 2.0, share=0.25).speed_mps == 0.5


def test_a_gentle_start_rises_until_a_stiff_motor_turns():
    governor = Governor(GateOptions(), ControlsConfig(scale=10))
    assert [governor.take(Action(0, 0.1), 0.0).speed_mps for _ in range(60)][-1] > 0.8


@given(MESSAGES, st.floats(-0.99, 0.99), st.floats(0.1, 9), SIGNS, SIGNS, st.floats(0.1, 9))
def test_signs_and_scales_reach_the_message_and_come_back(message, steer, mps, turn, drive, gain):
    controls = ControlsConfig(steer_sign=turn, drive_sign=drive, lock_rad=0.34, wheelbase_m=0.33)
    wiring = Wiring(VehicleOptions(message=message, steer_scale=gain, drive_scale=gain), controls)
    sent = wiring.signals(Command(Action(steer, 0.5), mps))
    plain = {"ackermann": (0.34 * steer, mps), "joy": (steer, 0.5)}.get(
        message, (mps * math.tan(0.34 * steer) / 0.33, mps)
    )
    assert sent == pytest.approx((turn * gain * plain[0], drive * gain * plain[1]))
    assert wiring.action(sent, mps - 0.3, 0.1) == pytest.approx((steer, 0.5))
    assert wiring.signals(NEUTRAL) == (0, 0)


def test_a_twist_that_holds_an_angle_in_degrees_is_sent_as_it_was_logged():
    controls = ControlsConfig(twist_turn="angle", steer_gain=math.pi / 180)
    sent = Wiring(VehicleOptions(message="twist"), controls).signals(Command(Action(1, 0), 2))
    assert sent == pytest.approx((math.degrees(0.3), 2))


@pytest.mark.parametrize("reads", [float, abs, lambda v: 3 * v, lambda _: 5.0, lambda _: None])
@pytest.mark.parametrize("brake_mps2", [6, 9.81])
def test_braking_never_reverses_a_car_whose_brake_is_its_reverse(reads, brake_mps2):
    """Its odometry is true, has no sign, is scaled, is stuck, or is gone."""
    brake, speeds, pedal = Brake(VehicleOptions(message="joy")), [5.0], 0.0
    brake.arm(0, 5.0, Levels(reads(5.0), None))
    for tick in range(1, 500):
        brake.advance(tick / 50, 1 / 50, pedal, Levels(reads(speeds[-1]), None))
        pedal = brake.limited(-1)
        push_mps2 = max(pedal * (6 if brake_mps2 == 6 else 16), -brake_mps2)
        speeds.append(speeds[-1] + push_mps2 / 50)
    is_told = reads(0.0) == 0
    assert min(speeds) > -0.05
    assert speeds[60] < (0.3 if is_told or brake_mps2 > 6 else 2.5)


@pytest.mark.parametrize("age_s", [0.02, 0.25, 0.7, 1.05, -0.5])
def test_a_cameras_steady_offset_is_allowed_for_and_a_delay_on_top_of_it_is_not(age_s):
    stamps, clock_ns = Stamps(0.3), 100 * NS_PER_S
    stamps.measure_camera(stamp_ns := clock_ns - round(age_s * NS_PER_S), clock_ns)
    assert not stamps.is_old(stamps.on_clock(stamp_ns), clock_ns + NS_PER_S // 5)
    assert stamps.is_old(stamps.on_clock(stamp_ns), clock_ns + NS_PER_S // 3)


def test_stamps_of_another_clock_are_no_offset():
    stamps = Stamps(0.3)
    stamps.measure_camera(0, 3 * NS_PER_S)
    assert stamps.is_old(stamps.on_clock(0), 3 * NS_PER_S)


@given(st.floats(2, 240), st.sampled_from([1, 10]), st.integers(0, 99))
def test_a_camera_of_any_rate_is_thinned_to_the_memorys_and_no_further(rate_hz, length, seed):
    step_s = Scale(length).step_s
    jitter = np.random.default_rng(seed).uniform(-0.02, 0.02, round(20 * rate_hz))
    pacer, times_s = Pacer(step_s), (np.arange(len(jitter)) + jitter) / rate_hz
    kept = sum(map(pacer.is_due, times_s))
    assert kept == pytest.approx(20 * min(rate_hz, 1 / step_s), rel=0.08)
    assert pacer.is_due(-5.0)  # The clock was set back.


def test_a_glimpse_is_let_pass_and_a_second_bad_frame_is_not():
    rng, road, check = np.random.default_rng(0), np.ones((32, 512), bool), FrameCheck(True)
    good, other = rng.integers(256, size=(2, 48, 64, 3), dtype=np.uint8)
    capped = rng.integers(9, size=(2, 48, 64, 3), dtype=np.uint8)
    frames = [good, capped[0], other, *capped, good, good, good, other]
    found = [check.trouble(n / 10, f.tobytes(), f, road) for n, f in enumerate(frames)]
    assert {n: each.reason for n, each in enumerate(found) if each} == {
        4: "black_frames",
        7: "frozen_frames",
    }


def test_a_frame_gets_the_nearest_odometry_or_the_newest_on_another_clock():
    odometer = Odometer()
    for step in range(200):
        odometer.add(step * 20_000_000, Odometry(step, 0))
    assert odometer.at(3_907_000_000).speed_mps == 195
    assert odometer.at(3_280_000_000).speed_mps == 199  # Stamped early, as by usb_cam.
    assert odometer.at(10**18).speed_mps == odometer.at(-(10**18)).speed_mps == 199


@given(st.floats(1, 30), st.floats(0.1, 20), UNIT)
def test_a_model_car_corners_as_hard_as_its_full_size_equal(length, speed_mps, yaw_rps):
    scale, model = Scale(length), Odometry(speed_mps, yaw_rps)
    full = scale.enlarged(model)
    assert math.prod(full) == pytest.approx(math.prod(model))
    assert full.speed_mps * 0.1 == pytest.approx(length * speed_mps * scale.step_s)
    assert scale.shrunk(full) == pytest.approx(model)
