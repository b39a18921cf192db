"""What a report makes of a black box whose sensors were at fault."""

import json
import math
import shlex
from pathlib import Path

import numpy as np
import pytest
from bags import START_S, blank, new_bag
from logs import drives

from l2r_planner.core.decisions import decision_record
from l2r_planner.core.types import Action, Decision
from l2r_planner.evaluation.next_steps import Adviser, Origin
from l2r_planner.evaluation.ticks import logged
from l2r_planner.evaluation.verdicts import Cause, Judge
from l2r_planner.logs import rostypes
from l2r_planner.logs.log import LogOptions
from l2r_planner.report.overview import Overview
from l2r_planner.store.run import STARTER_PATH, Run

STARTER, STOP_STEP = Run.open(STARTER_PATH), 100
FULL_POWER = decision_record(Decision(Action(0.0, 1.0), "first_sight", bound="power"))


def add_record(bag, topic, logged_s, stamp_s, record):
    status = blank(bag.store, "diagnostic_msgs/msg/DiagnosticStatus")
    pair = bag.store.types["diagnostic_msgs/msg/KeyValue"]
    status.values = [pair(key, json.dumps(value)) for key, value in record.items()]
    bag.add(topic, rostypes.DIAGNOSTICS, logged_s, stamp_s, status=[status])


def black_box(path, reason, speed=drives.speed, camera_error_s=0.0):
    """Its ticks. The gate's cap holds the pedal down from the tenth step on."""
    with new_bag(path) as bag:
        for at in range(STOP_STEP + 10):
            t, now_s = at / 10, START_S + at / 10
            answered = now_s + 0.01, now_s + camera_error_s
            bag.frame(now_s, now_s + camera_error_s, pixels=drives.picture(t))
            bag.odometry(now_s, speed=speed(t), yaw=drives.yaw_rate(t))
            add_record(bag, "/l2r/decision", *answered, FULL_POWER)
            bag.joy(*answered, (drives.angle(t) / 0.3, 1 if at < 10 else 0), "/l2r/applied")
            if at == STOP_STEP:
                told = {"state": "fault", "reason": reason, "detail": "so it says"}
                add_record(bag, "/l2r/gate", now_s + 0.05, None, told)
    return list(logged(STARTER, path, LogOptions(), (0, math.inf)))


def overview_of(ticks, judge):
    overview = Overview(STARTER, judge.mind())
    for tick in ticks:
        overview.add(tick)
    return overview


@pytest.fixture(scope="module")
def judge():
    return Judge(STARTER)


@pytest.mark.parametrize(
    ("reason", "cause", "part"),
    [
        ("odometry_disagrees", Cause.VEHICLE, "odometry"),
        ("frozen_frames", Cause.VEHICLE, "camera"),
        ("late_frames", Cause.LATE, "camera"),
        ("vehicle_disagrees", Cause.VEHICLE, "wheels"),
    ],
)
def test_a_stop_by_the_gate_gets_advice_on_the_part_that_failed(
    reason, cause, part, judge, tmp_path
):
    ticks = black_box(bag := tmp_path / "a bag", reason)
    verdict, contents = judge.verdict(ticks[: STOP_STEP + 1]), overview_of(ticks, judge).contents()
    step = Adviser(STARTER, Origin("starter", str(bag)), contents, Path("a")).next_step(verdict)
    assert (verdict.cause, part in step.advice) == (cause, True)
    assert shlex.split(step.command) == ["l2r-planner", "inspect", str(bag)]
    assert [ticks[at].held_by for at in (9, 10)] == ["the motor's power", "the gate, or a person"]


def test_a_wrongly_stamped_camera_moves_neither_the_fault_nor_the_odometry(tmp_path):
    ticks = black_box(tmp_path / "bag", "overspeed", camera_error_s=-0.7)
    assert [at for at, tick in enumerate(ticks) if tick.fault] == [STOP_STEP]
    speeds_mps = [tick.odometry.speed_mps for tick in ticks]
    np.testing.assert_allclose(speeds_mps, drives.speed(np.arange(len(ticks)) / 10), atol=0.03)
    assert "stamps are 0.7" in ticks[0].notes[0]


@pytest.mark.parametrize("wrong_mps", [math.nan, 1e8])
def test_an_absurd_speed_leaves_a_map_and_a_mean(wrong_mps, judge, tmp_path):
    ticks = black_box(tmp_path / "bag", "overspeed", lambda t: 2.0 if t < 9.9 else wrong_mps)
    summary = overview_of(ticks, judge).summary()
    assert np.abs(summary["map"]["places"]).max() < 200
    assert summary["races"][0]["speed"] >= 1.99
