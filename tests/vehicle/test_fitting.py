"""Other vehicles, cameras and modes; two cars; and learning on one."""

import json
import os
import resource
import signal
import subprocess
from array import array

import cv2
import numpy as np
import pytest
import yaml
from cars import PATIENT, beside, call, hear
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Joy
from std_srvs.srv import Trigger
from support import ROOT, TRACK, cli, command

from l2r_planner.core import pictures
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.plan import Ending, Phase
from l2r_planner.core.settings import read_settings
from l2r_planner.ros import messages
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.faults import updates
from l2r_planner.ros.faults.rig import car_rig
from l2r_planner.ros.launching import graph_parameters, isolation
from l2r_planner.ros.topics import Topics, nodes_namespace
from l2r_planner.store.run import Run
from l2r_planner.vehicle.gate import State
from l2r_planner.vehicle.options import VEHICLES, VehicleOptions

ONE = PATIENT | {"one_process": True}


def car(**given):
    return graph_parameters({"job": "car", **given}, {}, {})


@pytest.mark.parametrize("name", VEHICLES)
def test_a_preset_is_capped_does_not_explore_and_is_what_its_file_says(name):
    parameters, nodes = car(**{"vehicle.preset": name})
    assert (parameters["gate.top_mps"], parameters["car.explore"]) == (2, False)
    assert parameters["gate.mode"] == "shadow"
    assert read_settings(ROOT / f"config/{name}.yaml").items() <= parameters.items()
    assert (isolation(parameters), nodes[0], nodes[-1]) == (({}, []), "safety_gate", "black_box")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"vehicle.message": "twist"}, "both vehicle.message and vehicle.drive_topic"),
        ({"gate.mode": "steering", "gate.set_mps": 5}, "above gate.top_mps"),
        ({"vehicle.odometry_topic": "none"}, "needs odometry"),
        ({"gate.top_mps": 0}, "gate.top_mps is 0"),
        ({"vehicle.drive_topic": "cmd vel"}, "vehicle.drive_topic is 'cmd vel'"),
        ({"car.trainer": "remote"}, "l2r-planner export"),
    ],
)
def test_what_cannot_work_is_refused_before_any_node_starts(given, cause):
    with pytest.raises((ConfigError, RunError), match=cause):
        car(**given)


def test_a_run_from_logs_keeps_its_own_lock_and_any_other_takes_the_presets():
    logged = {"run": str(ROOT / "tests/data/format-4/run")}
    given = ({}, logged, logged | {"controls.lock_rad": 0.5})
    locks = [car(**each, **{"vehicle.preset": "f1tenth"})[0]["controls.lock_rad"] for each in given]
    assert locks == [0.34, 0.3, 0.5]


def test_a_cars_topics_follow_its_namespace():
    vehicle = VehicleOptions(drive_topic="drive", odometry_topic="/vesc/odom")
    assert Topics.of(vehicle, nodes_namespace("l2r"))[1::2] == ("/vesc/odom", "/drive")
    assert Topics.of(vehicle, nodes_namespace("/car1/")).drive == "/car1/drive"
    with pytest.raises(ConfigError, match="/car1/l2r"):
        Topics.of(vehicle, "/car1")


def test_rviz_is_shown_topics_that_exist():
    shown = yaml.safe_load((ROOT / "config/l2r_planner.rviz").read_text())["Visualization Manager"]
    topics = {each["Topic"]["Value"] for each in shown["Displays"] if "Topic" in each}
    assert topics == {"/l2r/mask", "/l2r/markers"}
    assert shown["Global Options"]["Fixed Frame"] == messages.CAR_FRAME


def test_two_cars_side_by_side_heed_only_their_own(tmp_path):
    first = ONE | {"vehicle.preset": "twist", "gate.mode": "steering", "gate.set_mps": 1.5}
    second = ONE | {"vehicle.preset": "joy", "controls.drive_sign": -1, "gate.lost_s": 1.0}
    with (
        car_rig(tmp_path / "a", first, "car1") as one,
        car_rig(tmp_path / "b", second, "car2") as two,
    ):
        two.executor.add_node(one.car)
        one.executor = two.executor
        one.drive()
        one.wait(lambda: one.car.speed_mps > 1.4 and two.state("planner", "decisions"), "both")
        assert {told.drive for _, told in one.car.heard} == {0, 1.5}
        assert {told for _, told in two.car.heard} == {(0, 0)}
        two.car.enabled = True
        two.wait(lambda: two.car.speed_mps > 1.5, "the second car")
        assert min(told.drive for _, told in two.car.heard) < -0.1
        one.release()
        assert two.gate.state is State.DRIVING

        # The starter has no memory of a road in two halves that have changed places.
        two.car.camera = lambda frame: np.roll(frame, (-30, 256), axis=(0, 1))
        two.wait(lambda: two.gate.state is State.FAULT, "the gate to give up")
        assert two.gate.reason == "unfamiliar"

        one.car.destroy_subscription(
            next(s for s in one.car.subscriptions if "nav" in s.topic_name)
        )
        one.wait(
            lambda: "nothing subscribes to /car1/nav_vel" in one.state("safety_gate", "problem"),
            "a warning",
        )


def test_in_shadow_it_waits_for_its_manager_and_decides_from_a_fast_compressed_camera(tmp_path):
    given = ONE | {"gate.mode": "shadow", "autostart": False, "vehicle.preset": "twist_stamped"}
    with car_rig(tmp_path, given) as rig:
        rig.car.enabled, rig.car.camera = True, lambda _: None
        rig.car.destroy_publisher(next(p for p in rig.car.publishers if p.msg_type is Image))
        rig.wait(lambda: rig.state("planner", "active") is False, "the planner")
        for node in ("safety_gate", "segmentation", "encoder", "planner", "black_box"):
            for number in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
                assert call(
                    rig, ChangeState, f"{node}/change_state", transition=Transition(id=number)
                ).success
        told = "no frame for 2 s: no publisher on /camera/image_raw"
        rig.wait(lambda: rig.state("segmentation", "problem") == told, "the cause")

        lossy, sent, commands = qos_profile_sensor_data, [], hear(rig, Joy, "command")
        camera = rig.car.create_publisher(CompressedImage, "/camera/image_raw/compressed", lossy)

        def film():
            frame = cv2.resize(rig.car.world.observe().frame, (640, 480))
            frame[:8, :8] = len(sent) * 40 % 256
            sent.append(rig.car.now_ns())
            data = array("B", pictures.jpeg(frame))
            camera.publish(
                CompressedImage(header=messages.header_at(sent[-1]), format="jpeg", data=data)
            )

        rig.car.create_timer(1 / 30, film)
        rig.wait(lambda: rig.gate.state is State.SHADOW and len(commands) > 12, "decisions")
        stamps = [messages.stamp_of(each) for each in commands]
        assert set(stamps) <= set(sent)
        assert np.median(np.diff(stamps)) > 0.06e9
        assert commands[-1].axes[1] > 0
        assert not rig.car.heard
        assert not rig.car.count_publishers("/l2r/drive")

        narrow = messages.camera_info(640, 480, 700, messages.header_at(0))
        infos = rig.car.create_publisher(CameraInfo, "/camera/camera_info", lossy)
        rig.car.create_timer(0.1, lambda: infos.publish(narrow))
        rig.wait(lambda: rig.gate.reason == "wrong_camera", "the gate")
        status, told = beside(rig, "doctor", "--seconds=1", "--json")
        (lens,) = (each for each in json.loads(told)["checks"] if each["check"] == "lens")
        assert (status, lens["level"]) == (1, "failed")
        assert "sees 49 degrees" in lens["text"]


def test_a_takeover_is_stored_with_its_correction_and_learned_from_once_the_car_stands(tmp_path):
    run = updates.small_run(tmp_path / "run")
    with car_rig(tmp_path, PATIENT | {"run": str(run.path), "car.trainer": "local"}) as rig:
        rig.drive()
        rig.wait(lambda: rig.car.speed_mps > 1.5, "some speed")
        assert "an episode is running" in call(rig, Trigger, "update_memory").message
        rig.car.by_hand = True
        rig.pause(1.5)
        rig.car.by_hand = False
        rig.wait(lambda: rig.state("planner", "generation") == 2, "the update")
        assert (run.trained().episodes, rig.state("trainer", "lost_steps")) == (8, 0)
        drive, correction = list(run.episodes())[-2:]
        assert (drive.phase, drive.ending, drive.rewards[-1] < -20) == (
            Phase.RACE,
            Ending.TAKEOVER,
            True,
        )
        assert (correction.phase, correction.ending) == (Phase.DEMO, Ending.CUT)
        np.testing.assert_allclose(correction.actions, [[0.1, 0.3]] * len(correction), atol=1e-6)

        # No file can be written: the episode waits, and so does the car.
        trainer, unlimited = rig.nodes.children["trainer"].pid, resource.RLIM_INFINITY
        resource.prlimit(trainer, resource.RLIMIT_FSIZE, (0, unlimited))
        updates.short_drive(rig)
        rig.car.enabled = True
        rig.wait(lambda: rig.gate.reason == "not_stored", "the gate")
        rig.release()
        resource.prlimit(trainer, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        rig.wait(lambda: updates.verdict(rig).get("whole"), "the episode")

        rig.drive()
        rig.pause(1.0)
        before = run.episode_count()
    assert run.episode_count() > before  # The drive that SIGTERM ended.
    assert [child.returncode for child in rig.nodes.children.values()] == [0] * 6


def test_the_command_says_what_it_lacks_and_ends_cleanly(tmp_path):
    os.environ |= simulation_variables()
    line = command("car", "starter", "--one-process", "--set", f"black_box={tmp_path}")
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as child:
        assert any("no frame for 2 s" in each for each in child.stderr)
        child.send_signal(signal.SIGTERM)
        assert (child.wait(60), "Traceback" in child.stderr.read()) == (0, False)


def test_a_model_car_learns_through_the_topics_of_an_f1tenth(tmp_path):
    tiny = {"unet.width": 4, "unet.images": 120, "unet.epochs": 8, "unet.learning_rate": 0.02}
    tiny |= {"vae.width": 8, "vae.images": 2560, "vae.epochs": 3, "training.steps": 900}
    settings = [f"--set={k}={v}" for k, v in (tiny | {"training.straight_episodes": 20}).items()]
    line = ["--track", TRACK, "--out", tmp_path / "run", "--episodes=1", "--steps=100", *settings]
    result = cli(
        "drive", "--preset=racing", "--vehicle=f1tenth", "--record", tmp_path / "bag", *line
    )
    run = Run.open(tmp_path / "run")
    assert (run.config.sim.name, run.config.controls.scale) == ("f1tenth", 10)
    race = result["scores"][0]
    assert race["time_s"] == pytest.approx(10 / 10**0.5)
    driven_m = sum(e.odometry[:, 0].sum() for e in run.episodes() if e.phase.races) / 10
    assert race["distance_m"] == pytest.approx(driven_m / 10, rel=0.15)
    assert race["distance_m"] > 2
    replayed = cli("replay", tmp_path / "run", tmp_path / "bag")
    assert replayed["frames"] == sum(map(len, run.episodes()))
