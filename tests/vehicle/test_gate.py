"""The gate and its limits, without ROS."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from l2r_planner.core.config import ControlsConfig
from l2r_planner.core.scale import Scale
from l2r_planner.core.types import STOP, Action, Odometry
from l2r_planner.sim.car import Car
from l2r_planner.vehicle.frames import FrameCheck, Pacer
from l2r_planner.vehicle.gate import Gate, State, Trouble
from l2r_planner.vehicle.governor import HALT, Command, Governor
from l2r_planner.vehicle.odometer import Odometer
from l2r_planner.vehicle.options import GateOptions, VehicleOptions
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
        gate.enable(enabled, now_s)
    return gate.update(now_s)


def driving():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    assert fed(gate, 10.0).state is State.DRIVING
    return gate


def test_it_starts_disarmed_and_waiting_for_inputs_is_no_fault():
    gate = Gate(GateOptions(), 0.24, STREAMS)
    assert fed(gate, 0, without="heartbeat").state is State.DISARMED
    assert fed(gate, 100, without="odometry")[:2] == (State.WAITING, "stale_odometry")
    assert fed(gate, 200).state is State.DRIVING


@pytest.mark.parametrize("silent", [*STREAMS, "heartbeat"])
def test_a_silence_latches_until_it_is_cleared(silent):
    gate = driving()
    assert fed(gate, 10.19, without=silent).state is State.DRIVING
    assert fed(gate, 10.25, without=silent)[:2] == (State.FAULT, f"stale_{silent}")
    assert fed(gate, 11, enabled=False).state is fed(gate, 12).state is State.FAULT
    gate.clear()
    assert fed(gate, 13, without=silent).state is not State.DRIVING
    assert fed(gate, 14).state is State.DRIVING


def test_after_a_takeover_enable_must_be_given_again():
    gate = driving()
    gate.person_drives(10.1)
    assert fed(gate, 10.1).state is State.TAKEOVER
    assert fed(gate, 15).reason == "taken_over"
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
                gate.enable(event == "on", now_s)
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
    for step in range(60):
        signals = wiring.signals(
            governor.take(Action(0, asked), car.forward_mps), car.forward_mps, step / 10
        )
        car.advance(wiring.action(signals, car.forward_mps, 0.1), 0.1)
        speeds.append(car.forward_mps)
    assert mps - 0.05 < speeds[-1] <= max(speeds) <= mps + 1e-6
    assert governor.take(STOP, mps) == HALT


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
    sent = wiring.signals(Command(Action(steer, 0.5), mps), mps, 0)
    plain = {"ackermann": (0.34 * steer, mps), "joy": (steer, 0.5)}.get(
        message, (mps * math.tan(0.34 * steer) / 0.33, mps)
    )
    assert sent == pytest.approx((turn * gain * plain[0], drive * gain * plain[1]))
    assert wiring.action(sent, mps - 0.3, 0.1) == pytest.approx((steer, 0.5))
    assert wiring.signals(HALT, 0, 1) == (0, 0)


@pytest.mark.parametrize("reads", [float, abs, lambda _: 5.0, lambda _: math.nan])
def test_braking_never_reverses_a_car_whose_brake_is_its_reverse(reads):
    """Its odometry is true, has no sign, is stuck, or is gone."""
    wiring, speeds = Wiring(VehicleOptions(message="joy"), ControlsConfig()), [5.0]
    for tick in range(500):
        pedal = wiring.signals(HALT, reads(speeds[-1]), tick / 50).drive
        speeds.append(speeds[-1] + (6 * pedal - 0.5 * speeds[-1]) / 50)
    assert 0 <= min(speeds) < 0.1
    assert reads not in (float, abs) or speeds[40] < 0.3


def test_a_car_with_true_brakes_keeps_them_on():
    wiring = Wiring(VehicleOptions(message="joy", reverses=False), ControlsConfig())
    assert wiring.signals(HALT, math.nan, 0).drive == -1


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
    assert odometer.at(3_007_000_000).speed_mps == 150
    assert odometer.at(10**18).speed_mps == odometer.at(-(10**18)).speed_mps == 199


@given(st.floats(1, 30), st.floats(0.1, 20), UNIT)
def test_a_model_car_corners_as_hard_as_its_full_size_equal(length, speed_mps, yaw_rps):
    scale, model = Scale(length), Odometry(speed_mps, yaw_rps)
    full = scale.enlarged(model)
    assert math.prod(full) == pytest.approx(math.prod(model))
    assert full.speed_mps * 0.1 == pytest.approx(length * speed_mps * scale.step_s)
    assert scale.shrunk(full) == pytest.approx(model)
