"""Recording the real graph or a car, and feeding the live nodes from a log."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest
import rclpy
from mcap.reader import make_reader
from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import Image
from support import TRACK, cli, command, page_data, short_circuit

from l2r_planner.core.errors import OutputError
from l2r_planner.evaluation.replay import Replayer, replay
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.marks import Mark
from l2r_planner.logs.sources import open_steps
from l2r_planner.logs.writer import BagWriter
from l2r_planner.ros import messages
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.launching import graph_parameters, isolation
from l2r_planner.ros.nodes.player import PlayerNode
from l2r_planner.ros.processes import NodeProcesses, parameter_arguments
from l2r_planner.ros.transport import transport_variables
from l2r_planner.store.run import Run


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, tiny_racing):
    """Two races with an update between them, on a lane too narrow to drive without a fault."""
    folder = tmp_path_factory.mktemp("recorded")
    lane = short_circuit(folder / "lane.csv", half_width_m=1.6)
    line = ["--track", lane, "--steps", 250, "--out", folder / "run", "--record", folder / "bag"]
    cli("drive", tiny_racing, *line)
    return folder


@contextmanager
def player(folder, **given):
    parameters, nodes = graph_parameters({"job": "replay", **given}, {}, {})
    os.environ |= simulation_variables() | transport_variables()
    arguments = parameter_arguments(parameters, folder)
    with ExitStack() as stack:
        others = NodeProcesses([name for name in nodes if name != "player"], arguments, folder)
        stack.enter_context(closing(others))
        stack.enter_context(ros_context(arguments))
        node = PlayerNode(others.check)
        stack.callback(node.destroy_node)
        yield node


def test_other_libraries_read_our_bag_and_it_replays_to_the_same_actions(recorded):
    with AnyReader([recorded / "bag"]) as reader:
        found = [(c.topic, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()]
    with (recorded / "bag/bag_0.mcap").open("rb") as file:
        assert sum(1 for _ in make_reader(file, validate_crcs=True).iter_messages()) == len(found)
    frames = {
        m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for t, m in found if t.endswith("raw")
    }
    result = cli("replay", recorded / "run", recorded / "bag", "--as-recorded")
    assert (len(frames), result["frames"], result["identical_pct"], result["mask_iou"]) == (
        500,
        500,
        100,
        1,
    )


def test_a_report_shows_the_bags_own_decisions_and_faults_and_refuses_another_run(recorded):
    page, slower = recorded / "page.html", "--set=racing.pace=0.3"  # It would change a replay.
    result = cli("report", recorded / "run", "--log", recorded / "bag", "--out", page, slower)
    with AnyReader([recorded / "bag"]) as reader:
        drives = [c for c in reader.connections if c.topic == "/l2r/command"]
        sent = [reader.deserialize(d, c.msgtype).axes for c, _, d in reader.messages(drives)]
    blocks = page_data(page)
    shown = [step for name in blocks if name.startswith("chunk") for step in blocks[name]["steps"]]
    np.testing.assert_allclose([step["action"] for step in shown], sent, atol=6e-4)
    assert (len({step["generation"] for step in shown}), all(s["rebuilt"] for s in shown)) == (
        2,
        True,
    )
    raced = [each for each in Run.open(recorded / "run").episodes() if each.phase.races]
    assert len(result["faults"]) == sum(each.failed for each in raced) > 0
    assert len(blocks["report"]["drive"]["map"]["edges"]) == 2

    before, line = page.read_bytes(), command("report", "starter", "--log", recorded / "bag")
    refused = subprocess.run([*line, "--out", page], capture_output=True, text=True)
    assert "give the run that drove it" in refused.stderr
    assert page.read_bytes() == before


def test_our_bag_imports_with_its_masks_and_endings_and_is_never_overwritten(recorded, tiny_racing):
    result = cli("import", recorded / "bag", "--out", recorded / "data")
    assert (result["frames"], result["masks"], result["notes"]) == (500, 500, [])
    raced = [each for each in Run.open(recorded / "run").episodes() if each.phase.races]
    found = [
        (len(drive.rows), drive.ending) for _, drive in Dataset.open(recorded / "data").drives()
    ]
    assert found == [(len(each), each.ending) for each in raced]
    line = command("drive", tiny_racing, "--track", TRACK, "--record", recorded / "bag")
    assert "exists; give a new name" in subprocess.run(line, capture_output=True, text=True).stderr
    with pytest.raises(OutputError, match="exists"):
        BagWriter(recorded / "bag/bag_0.mcap")


def test_the_live_nodes_fed_from_a_log_decide_as_replay_does(demo_run, demo_data, tmp_path):
    short = Dataset(tmp_path / "short")
    short.recordings = Dataset.open(demo_data).recordings
    short.marks = [Mark("exclude", 0, 5, 100), Mark("exclude", 0, 105, 999)]
    short.save()
    (short.path / "recordings").symlink_to(demo_data / "recordings")
    with open_steps(short.path, LogOptions()) as steps:
        rows = list(replay([Replayer(Run.open(demo_run))], steps))
    given = {"run": str(demo_run), "replay.log": str(short.path), "replay.rate": 0}
    with player(tmp_path, **given) as node:
        assert node.play().startswith("99 frames, of which the nodes dropped 0;")
    live = np.array(list(node.answers.values()), np.float32)
    np.testing.assert_array_equal(live, [(row.steer, row.accel) for (row,) in rows])


def test_a_replay_keeps_out_of_the_cars_domain_and_off_its_drive_topic(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    parameters, nodes = graph_parameters({"job": "replay", "replay.log": str(tmp_path)}, {}, {})
    variables, remappings = isolation(parameters)
    assert variables["ROS_DOMAIN_ID"] != "7"
    assert variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert (remappings, parameters["use_sim_time"]) == ([("drive", "replayed_drive")], True)
    assert "trainer" not in nodes


def test_the_recorder_finds_a_best_effort_camera_and_a_kill_loses_only_the_last_moment(tmp_path):
    os.environ |= simulation_variables() | transport_variables()
    parameters, _ = graph_parameters({"job": "record", "record.bag": str(tmp_path / "bag")}, {}, {})
    line = [sys.executable, "-m", "l2r_planner.ros.main", "recorder"]
    with (
        ros_context([]),
        subprocess.Popen([*line, *parameter_arguments(parameters, tmp_path)]) as child,
    ):
        car, sent = rclpy.create_node("car"), 0
        camera = car.create_publisher(Image, "/front/image", qos_profile_sensor_data)
        for _ in range(1200):
            if sent < 60:
                header = messages.header_at(car.get_clock().now().nanoseconds)
                camera.publish(messages.frame_to_msg(np.full((6, 8, 3), sent, np.uint8), header))
                sent += camera.get_subscription_count()
                rclpy.spin_once(car, timeout_sec=0.05)
        child.send_signal(signal.SIGKILL)
        car.destroy_node()
    found = cli("inspect", tmp_path / "bag")
    assert list(found["topics"]) == ["/front/image"]
    assert found["messages"] > 15
    assert "cut off" in found["notes"][0]
