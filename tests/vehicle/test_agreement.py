"""The gate with the starter and a rendered car, whose sensors lie. No ROS, and no wall time."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import outside_data

from l2r_planner.benchmarks import false_stops
from l2r_planner.benchmarks.gate_loop import DRIVETRAINS, GateLoop
from l2r_planner.benchmarks.sensor_faults import (
    Frozen,
    Late,
    Rival,
    Scaled,
    SensorFault,
    Silent,
    Stuck,
)
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import Action, Odometry
from l2r_planner.learning.agent import Agent
from l2r_planner.perception.motion import Motion, MotionEstimator
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.options import GateOptions, VehicleOptions
from l2r_planner.vehicle.supervisor import Supervisor
from l2r_planner.vehicle.turns import TurnCheck

FLOORS = {
    "textured": lambda motion: motion,
    "blurred": lambda motion: motion if motion.is_still else motion._replace(heights_per_s=None),
    "glossy": lambda motion: motion._replace(heights_per_s=0.1 * (motion.heights_per_s or 0)),
}


@cache
def parts():
    run = Run.open(STARTER_PATH)
    return Simulator(load_track("generated:2")), Agent(run.trained(), run.config)


def loop_of(message, cap_mps, drivetrain="reference", floor="textured", **more):
    options = GateOptions(top_mps=cap_mps, steer_rps=1)
    more |= {"drivetrain": DRIVETRAINS[drivetrain], "floor": FLOORS[floor]}
    return GateLoop(*parts(), options, VehicleOptions(message=message), **more)


class Ending(NamedTuple):
    reason: str
    stop_s: float
    peak_mps: float
    last_mps: float


def driven(loop, spare_s=0.7):
    """To the time by which docs/safety.md has the car stand."""
    peak_mps, stop_s, until_s, has_driven = 0.0, math.inf, 1.5, False
    while loop.time_s < until_s:
        status, speed_mps = loop.tick(), loop.world.car.speed_mps
        peak_mps = max(peak_mps, speed_mps)
        if status.state is State.DRIVING:
            has_driven, until_s = True, math.inf
        elif has_driven and stop_s == math.inf:
            stop_s, until_s = loop.time_s, loop.time_s + spare_s + speed_mps / 4
    return Ending(status.reason, stop_s, peak_mps, speed_mps)


def faults(kind, *arguments):
    return st.builds(kind, *arguments, from_s=st.just(0.0) | st.floats(0.6, 3))


@st.composite
def trials(draw):
    cap_mps = draw(st.sampled_from([2.0, 1.0, 5.0, 10.0]))
    wrong_mps, delay_s = st.floats(0, 2 * cap_mps), st.floats(0.1, 3)
    odometer = st.one_of(
        faults(Stuck, wrong_mps, st.sampled_from([0, 0.03])),
        faults(Scaled, st.floats(-1, 4), st.sampled_from([1, -1])),
        faults(Late, delay_s),
        faults(Rival, wrong_mps),
        faults(Silent),
        st.builds(SensorFault),
    )
    camera = st.one_of(
        st.builds(SensorFault),
        faults(Frozen, st.integers(0, 3), st.integers(1, 5)),
        faults(Late, delay_s),
        faults(Silent),
    )
    return {
        "message": draw(st.sampled_from(["joy", "joy", "ackermann", "twist", "none"])),
        "cap_mps": cap_mps,
        "floor": draw(st.sampled_from(list(FLOORS))),
        "knows_camera": draw(st.booleans()),
        "odometer": draw(odometer),
        "camera": draw(camera),
        "seed": draw(st.integers(0, 99)),
    }


@settings(max_examples=40)
@given(trials())
def test_whatever_its_sensors_say_the_car_keeps_near_its_cap_and_stands_when_stopped(trial):
    ending = driven(loop_of(**trial, release_s=5.0))
    assert ending.peak_mps <= 1.5 * trial["cap_mps"]
    assert ending.stop_s < 5.05 or ending.peak_mps == 0
    assert ending.last_mps < 0.2


@pytest.mark.parametrize("message", ["joy", "twist"])
@pytest.mark.parametrize(
    ("sensor", "fault", "reason", "within_s"),
    [
        ("odometer", Stuck(0), "odometry_disagrees", 0.3),
        ("odometer", Stuck(1.5), "odometry_disagrees", 2),
        ("odometer", Stuck(1.9), "odometry_disagrees", 2),
        ("odometer", Scaled(0.1), "odometry_disagrees", 0.3),
        ("odometer", Stuck(60), "overspeed", 0.1),
        ("odometer", Stuck(1e200), "overspeed", 0.1),
        ("odometer", Scaled(-1, -1), "backwards", 0.1),
        ("camera", Frozen(), "frozen_frames", 0.3),
        ("camera", Frozen(count=4), "late_frames", 0.3),
        ("camera", Late(1.0), "late_frames", 0.3),
    ],
)
def test_a_source_that_lies_is_named_and_the_car_is_braked(
    message, sensor, fault, reason, within_s
):
    loop = loop_of(message, 2.0, release_s=9.0, **{sensor: replace(fault, from_s=2.5)})
    ending = driven(loop)
    assert (ending.reason, ending.last_mps < 0.1) == (reason, True)
    assert 2.5 <= ending.stop_s <= 2.5 + within_s


def test_a_camera_that_is_late_from_the_start_is_found_out_within_two_metres():
    loop = loop_of("ackermann", 10.0, camera=Late(3.0, from_s=0), release_s=9.0)
    start = loop.world.car.x_m, loop.world.car.y_m
    assert driven(loop).reason == "frozen_frames"
    assert math.dist(start, (loop.world.car.x_m, loop.world.car.y_m)) < 2


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize(("drivetrain", "knows_camera"), [("throttle", True), ("weak", False)])
def test_a_healthy_car_of_another_make_drives_on_any_floor_and_is_not_reversed(
    drivetrain, knows_camera, floor
):
    loop = loop_of("joy", 2.0, drivetrain, floor, knows_camera=knows_camera, release_s=6.0)
    ending = driven(loop, spare_s=2.5)
    assert (ending.reason, ending.last_mps < 0.1) == ("not_enabled", True)
    assert ending.peak_mps > 1.3
    assert loop.reversed_mps < 0.15


def test_weak_brakes_stop_a_car_by_the_picture_when_its_odometry_is_gone():
    loop = loop_of("joy", 2.0, "reversing", odometer=Silent(from_s=2.5), release_s=9.0)
    ending = driven(loop, spare_s=3.0)
    assert (ending.reason, ending.last_mps < 0.1) == ("stale_odometry", True)
    assert loop.reversed_mps < 0.15


def test_a_car_that_rolls_away_while_the_gate_is_disarmed_is_braked():
    loop = loop_of("joy", 2.0, "reversing", release_s=0.0)
    loop.world.car.forward_mps = 1.5
    while loop.time_s < 3:
        loop.tick()
    assert (loop.world.car.speed_mps < 0.15, loop.reversed_mps < 0.15) == (True, True)


def test_a_stop_in_a_bend_is_steered_along_the_road():
    loop = loop_of("joy", 15.0)
    while abs(loop.world.car.steer_rad) < 0.04 or loop.world.car.speed_mps < 10:
        assert loop.tick().state is not State.FAULT
    loop.odometer, yaw_rad = Silent(from_s=0), loop.world.car.yaw_rad
    while loop.tick().state is State.DRIVING:
        yaw_rad, steer_rad = loop.world.car.yaw_rad, loop.world.car.steer_rad
    for _ in range(200):
        loop.tick()
    assert loop.world.car.speed_mps < 0.5
    assert (loop.world.car.yaw_rad - yaw_rad) * np.sign(steer_rad) > 0.1


def test_a_car_stands_only_if_each_of_its_sensors_says_so():
    supervisor = Supervisor(GateOptions(), VehicleOptions(), parts()[1].mind.config, 0.24)
    assert not supervisor.stands(0)
    supervisor.add_odometry(0, Odometry(0, 0))
    assert (supervisor.stands(0.1), supervisor.stands(1)) == (True, False)
    supervisor.monitor.add_motion(0.1, Motion(0.1, 2.0, 0.0))
    assert not supervisor.stands(0.1)


@pytest.mark.parametrize(
    ("picture", "odometry", "delay_s", "reason"),
    [
        (1, 1.32, 0.3, None),
        (1, 1, 1.5, "late_frames"),
        (1, -1, 0, "odometry_disagrees"),
        (1, 0, 0, "odometry_disagrees"),
        (-1, 1, 0, "vehicle_disagrees"),
        (0, 1, 0, "camera_disagrees"),
    ],
)
def test_of_three_accounts_of_a_turn_the_odd_one_is_named(picture, odometry, delay_s, reason):
    def turn(time_s):
        return 0.5 * math.sin(0.9 * time_s) + 0.3 * math.sin(2.3 * time_s)

    check = TurnCheck(is_calibrated=True)
    for time_s in np.arange(0, 7.5, 0.1):
        check.steering.add(time_s, turn(time_s))
        check.odometry.add(time_s, odometry * turn(time_s))
        check.picture.add(time_s, picture * turn(time_s - delay_s))
    assert (check.trouble(time_s) or [None])[0] == reason


@given(st.dictionaries(st.integers(0, 49), st.floats(-1.5, 1.5), max_size=8))
def test_misread_frames_on_a_straight_accuse_nobody(misread):
    check = TurnCheck(is_calibrated=True)
    for frame in range(50):
        check.steering.add(frame / 10, 0.0)
        check.odometry.add(frame / 10, 0.002)
        check.picture.add(frame / 10, misread.get(frame, 0.0))
        assert check.trouble(frame / 10) is None


@settings(max_examples=12)
@given(st.floats(0.5, 3), st.floats(-0.6, 0.6), st.integers(0, 99))
def test_the_picture_gives_the_cars_speed_and_turn(speed_mps, steer, seed):
    world, agent = parts()
    world.reset(Plan(phase=Phase.RACE, track="", seed=seed))
    world.car.forward_mps, flow = speed_mps, MotionEstimator(agent.mind.config.view)
    for _ in range(5):
        world.advance(Action(steer, 0), 0.1)
        motion = flow.estimate(world.time_s, world.observe().frame)
    assert motion.heights_per_s * 1.05 == pytest.approx(world.car.forward_mps, rel=0.1, abs=0.15)
    assert motion.yaw_rate_rps == pytest.approx(world.car.yaw_rate_rps, abs=0.05)
    assert not motion.is_still


def test_a_real_tubs_frames_stop_nothing():
    row = false_stops.logged_frames(outside_data("donkeycar/tub-v2.tar.gz"))
    assert (row["false_stops"], row["minutes"] > 0.5) == (0, True)
