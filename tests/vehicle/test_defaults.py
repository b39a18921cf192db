"""What a car and a simulation do when nobody has said otherwise."""

import math
import os
import socket
import subprocess
import sys
from collections import defaultdict
from types import SimpleNamespace

import pytest
from cars import PATIENT, beside
from support import ROOT, TRACK

from l2r_planner.core.types import Odometry
from l2r_planner.ros import messages
from l2r_planner.ros.doctor.listener import Heard
from l2r_planner.ros.doctor.live import Examination
from l2r_planner.ros.drive_messages import DriveMessages
from l2r_planner.ros.faults.rig import car_rig
from l2r_planner.ros.launching import graph_parameters, isolation
from l2r_planner.ros.options import resolve
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.wiring import Signals

CLAIM = "from l2r_planner.ros.environment import private_domain; print(private_domain())"


@pytest.mark.parametrize("job", ["race", "replay"])
def test_a_launch_joins_a_domain_only_if_it_is_named(job, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    given = {"job": job, "replay.log": str(ROOT), "race.track": TRACK}
    own, named = (isolation(graph_parameters(given | d, {}, {})[0])[0] for d in ({}, {"domain": 7}))
    assert (own["ROS_DOMAIN_ID"] != "7", named["ROS_DOMAIN_ID"]) == (True, "7")
    assert own["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


def test_a_domain_in_which_something_runs_is_not_taken():
    def claimed():
        return int(subprocess.check_output([sys.executable, "-c", CLAIM]))

    first = claimed()
    with socket.socket(type=socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7400 + 250 * first + 249))
        assert claimed() != first


def test_a_simulators_node_that_is_started_by_hand_refuses_a_vehicles_topics():
    line = [sys.executable, "-m", "l2r_planner.ros.main", "sim_bridge", "--ros-args"]
    line += ["-p", "vehicle.preset:=twist"]
    own = os.environ | {"ROS_DOMAIN_ID": "41"}
    done = subprocess.run(line, env=own, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "give domain:=41" in done.stderr) == (2, True)


def test_a_car_with_early_stamps_drives_and_a_simulation_in_its_shell_does_not_reach_it(tmp_path):
    given = PATIENT | {"vehicle.preset": "twist_stamped", "one_process": True}
    with car_rig(tmp_path, given | {"gate.max_age_s": 0.6}) as rig:
        rig.car.camera_age_s = 0.9
        rig.drive()
        rig.release()
        rig.wait(lambda: rig.gate.state is not State.DRIVING and rig.car.speed_mps < 0.1, "a stop")
        rig.car.heard.clear()
        line = ["--track", TRACK, "--vehicle=twist_stamped", "--episodes=1", "--steps=20"]
        status, _ = beside(rig, "drive", *line, "--one-process", "--set=vae.images=256")
        assert (status, max(told.drive for _, told in rig.car.heard)) == (0, 0)


@pytest.mark.parametrize(
    ("odometry_sign", "signs", "level", "words"),
    [
        (1, (), "unchecked", "computed from the command"),
        (-1, (), "failed", "controls.speed_sign=-1 and controls.yaw_sign=-1"),
        (-1, ("speed", "steer"), "failed", "proves no steering sign"),
        (-1, ("speed", "yaw"), "unchecked", "computed from the command"),
    ],
)
def test_the_doctor_takes_a_vescs_yaw_rate_for_no_proof(odometry_sign, signs, level, words):
    given = {f"controls.{name}_sign": -1 for name in signs}
    options, run = resolve({"job": "car", "vehicle.preset": "f1tenth"} | given)
    drives, heard = DriveMessages("ackermann", run.config.controls), defaultdict(list)
    for tick in range(400):
        at_s, angle_rad = tick / 50, 0.25 * math.sin(tick // 3 / 8)
        told = Odometry(odometry_sign * 1.5, odometry_sign * 1.5 * math.tan(angle_rad) / 0.25)
        heard["manual"].append(Heard(at_s, None, 0, drives.write(Signals(angle_rad, 1.5), 0)))
        heard["odometry"].append(Heard(at_s + 0.002, None, 0, messages.odometry_to_msg(told, 0)))
    finding = Examination(SimpleNamespace(heard=heard), options, run.config, False)._steering()
    assert (finding.level, words in finding.text) == (level, True)
