"""One F1TENTH's real graph, broken in each way in turn. It also runs on Jazzy, without torch."""

import json
import math
import re
import time
from pathlib import Path

import numpy as np
import pytest
from cars import PATIENT, beside, call, hear
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from std_srvs.srv import Trigger
from support import cli
from visualization_msgs.msg import MarkerArray

from l2r_planner.core.plan import Phase
from l2r_planner.ros import messages, qos
from l2r_planner.ros.faults.injuries import INJURIES, OLD_BUTTONS
from l2r_planner.ros.faults.rig import car_rig
from l2r_planner.ros.faults.stops import trial
from l2r_planner.ros.records import PlanRecord, SourceRecord, pack
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.roll import HealthRecord


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("car")


@pytest.fixture(scope="module")
def rig(folder):
    cli("export", "starter", "--out", folder / "export")
    given = {"run": str(folder / "export"), "vehicle.preset": "RoboRacer"}
    with car_rig(folder, PATIENT | given) as rig:
        yield rig
        files = Path(f"/proc/{rig.nodes.children['planner'].pid}/fd").iterdir()
        locks = [
            each.resolve() for each in files if re.search(r"_[0-9a-f]{16}_el$", str(each.resolve()))
        ]
    assert [each.exists() for each in locks][:1] == [False]  # Its shared memory has gone with it.
    assert [child.returncode for child in rig.nodes.children.values()] == [0] * 5
    assert not any("Traceback" in rig.nodes.log(name) for name in rig.nodes.children)


def test_it_sends_stops_until_it_is_enabled_and_then_keeps_to_its_cap(rig):
    rig.wait(lambda: rig.state("planner", "decisions") and len(rig.car.heard) > 20, "the nodes")
    assert {told for _, told in rig.car.heard} == {(0, 0)}
    assert (rig.gate.state, rig.faults) == (State.DISARMED, [])
    rig.drive()
    writers = rig.car.get_publishers_info_by_topic("/drive")
    assert {each.node_name for each in writers} == {"safety_gate", "gate_deputy"}
    assert {each.topic_type for each in writers} == {"ackermann_msgs/msg/AckermannDriveStamped"}
    rig.wait(lambda: rig.car.speed_mps > 1.9, "the cap")
    rig.pause(0.5)
    assert 1.8 < max(told.drive for _, told in rig.car.heard) <= 2


def test_no_node_loads_torch_or_cv_bridge(rig):
    rig.drive()
    for child in rig.nodes.children.values():
        loaded = Path(f"/proc/{child.pid}/maps").read_text()
        assert ("librcl" in loaded, "libtorch" in loaded, "cv_bridge" in loaded) == (
            True,
            False,
            False,
        )


def test_a_plan_cannot_make_a_car_explore_and_rviz_gets_its_markers(rig):
    plan = PlanRecord(phase=Phase.UNSAFE, track="", seed=0, ticket=1)
    rig.car.create_publisher(DiagnosticArray, "plan", qos.LATCHED).publish(pack(plan, 0))
    decisions, markers = hear(rig, DiagnosticArray, "decision"), hear(rig, MarkerArray, "markers")
    rig.drive()
    rig.wait(lambda: len(decisions) > 10 and markers, "decisions")
    assert {messages.decision_from_msg(each).rule for each in decisions} <= {"first_sight", "prior"}
    rig.car.destroy_subscription(list(rig.car.subscriptions)[-1])
    shown = {marker.ns: marker for marker in markers[-1].markers}
    assert shown.keys() == {"", "path", "neighbours", "steering", "reason"}
    assert max(math.hypot(point.x, point.y) for point in shown["path"].points) > 1


def test_the_doctor_reads_the_live_graph_and_turns_the_wheels(rig):
    rig.release()
    rig.wait(lambda: abs(rig.car.speed_mps) < 0.1, "a standstill")
    rig.car.odometer = lambda odometry: odometry._replace(speed_mps=0.0)
    status, told = beside(rig, "doctor", "--seconds=1.5", "--wheels-up", "--json", says="n\n")
    rig.car.mend()
    found = {each["check"]: each for each in json.loads(told[told.index("{") :])["checks"]}
    assert (status, found["wheels"]["level"], found["planner"]["level"]) == (1, "failed", "ok")
    assert "controls.steer_sign" in found["wheels"]["text"]
    assert "/odom, nav_msgs/msg/Odometry, best_effort" in found["odometry"]["text"]
    assert any(told == pytest.approx((0.17, 0)) for _, told in rig.car.heard)
    rig.drive()
    assert not call(rig, Trigger, "steer_left").success


SLOW = ("SIGINT to the gate", "kill -9 encoder", "kill -9 segmentation", "kill -9 black_box")
SLOW += ("odometry scaled by 0.1", "odometry from two sources", "camera 3 s late")


@pytest.mark.parametrize("name", [name for name in INJURIES if name not in SLOW])
def test_a_fault_stops_the_car_says_why_holds_and_can_be_cleared(rig, name):
    result = trial(rig, INJURIES[name], 0.2)
    assert result.reason in INJURIES[name].reasons
    assert result.held
    assert result.rejoin_s is not None


def test_the_black_box_has_the_ten_seconds_before_a_fault_and_they_replay(rig, folder):
    rig.drive()
    trial(rig, INJURIES["black frames"], 1.5)
    rig.wait(lambda: rig.state("black_box", "last_bag").endswith("black_frames"), "the bag")
    rig.release()
    bag = rig.state("black_box", "last_bag")
    assert any(each.name.endswith("takeover") for each in (folder / "black_box").iterdir())
    status, told = beside(rig, "replay", folder / "export", bag, "--json")
    result = json.loads(told)
    assert (status, result["mask_iou"]) == (0, pytest.approx(1, abs=0.1))
    assert 60 < result["frames"] + result["skipped"] < 130
    _, told = beside(rig, "report", "starter", "--log", bag, "--out", folder / "a.html", "--json")
    verdicts = {each["fault"]: each["cause"] for each in json.loads(told)["faults"]}
    assert verdicts["black_frames"] == "bad mask"


def test_a_lifecycle_manager_can_stop_and_start_a_node_and_ask_what_is_not_allowed(rig):
    def change(node, number):
        return call(
            rig, ChangeState, f"{node}/change_state", transition=Transition(id=number)
        ).success

    rig.drive()
    assert call(rig, GetState, "encoder/get_state").current_state.label == "active"
    assert not change("encoder", Transition.TRANSITION_CONFIGURE)
    assert change("encoder", Transition.TRANSITION_DEACTIVATE)
    rig.wait(lambda: rig.gate.reason == "node_inactive", "the gate")
    assert change("encoder", Transition.TRANSITION_ACTIVATE)
    rig.drive()
    assert change("safety_gate", Transition.TRANSITION_DEACTIVATE)
    rig.wait(lambda: {told for _, told in list(rig.car.heard)[-10:]} == {(0, 0)}, "stops")
    assert change("safety_gate", Transition.TRANSITION_ACTIVATE)


def test_a_cleared_fault_waits_for_a_new_press_and_a_car_of_unknown_speed_is_not_steered(rig):
    rig.drive()
    rig.car.odometer = lambda _: None
    rig.wait(lambda: rig.gate.reason == "stale_odometry", "the gate")
    assert not call(rig, Trigger, "steer_left").success
    rig.car.mend()
    rig.wait(lambda: rig.car.speed_mps < 0.1, "a standstill")
    assert "not_pressed" in call(rig, Trigger, "clear_fault").message
    cleared_s = time.monotonic()
    rig.pause(0.5)
    assert not rig.moved_since(cleared_s)


def test_an_old_button_message_keeps_nothing_armed(rig):
    assert trial(rig, OLD_BUTTONS, 0.2).reason == "stale_heartbeat"


@pytest.mark.parametrize(
    ("node", "reason"), [("safety_gate", "second_gate"), ("player", "simulation")]
)
def test_a_second_gate_or_a_simulation_is_a_fault(rig, node, reason):
    rig.drive()
    other = HealthRecord(node=node, host="another", pid=1, active=True)
    health = rig.car.create_publisher(DiagnosticArray, "health", 1)
    timer = rig.car.create_timer(0.1, lambda: health.publish(pack(other, 0)))
    rig.wait(lambda: rig.gate.state is State.FAULT, "the gate")
    timer.cancel()
    assert rig.gate.reason == reason


def test_odometry_of_the_wrong_sign_and_another_runs_encoder_are_faults(rig):
    rig.drive()
    rig.car.odometer = lambda odometry: odometry._replace(speed_mps=-odometry.speed_mps)
    rig.wait(lambda: rig.gate.reason == "backwards", "the gate")
    rig.car.mend()
    rig.drive()
    other = SourceRecord(number=rig.state("planner", "generation"), fingerprint=1)
    rig.car.create_publisher(DiagnosticArray, "latent_source", qos.LATCHED).publish(pack(other, 0))
    rig.wait(lambda: rig.gate.reason == "wrong_generation", "the gate")
    assert rig.gate.state is State.FAULT
    assert np.min([told.drive for _, told in rig.car.heard]) == 0
