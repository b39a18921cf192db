"""The real nodes, one process each, on real rclpy."""

import os
import shutil
import signal
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, Joy
from std_srvs.srv import Trigger
from support import TINY, TINY_RACING, TINY_SETTINGS, TRACK, cli, page_data, stored

from l2r_planner.core.errors import GraphError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.types import STOP
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.learning import loop
from l2r_planner.learning.agent import Agent
from l2r_planner.learning.start import run_to_train
from l2r_planner.ros import messages, qos
from l2r_planner.ros.graph import simulated_graph
from l2r_planner.ros.options import GraphOptions, RaceOptions
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.run import STARTER_PATH, Run
from l2r_planner.vehicle.options import GateOptions

RACE = GraphOptions(race=RaceOptions(track=TRACK, learn=True))


def race(steps):
    return Plan(phase=Phase.RACE, track=TRACK, seed=3, max_steps=steps)


def hear(coach, **kinds):
    """The messages of each topic, from now on."""
    heard = defaultdict(list)
    for topic, kind in kinds.items():
        name = f"/{topic}" if topic in ("clock", "diagnostics") else topic
        coach.listen(kind, name, heard[topic].append, qos.RECORD)
    return heard


def call(coach, service, request):
    client = coach.create_client(SERVICES[type(request)], service)
    coach.wait(client.service_is_ready, service)
    answer = client.call_async(request)
    coach.wait(answer.done, service)
    return answer.result()


SERVICES = {kind.Request: kind for kind in (Trigger, GetParameters, SetParameters)}


def process_of(node):
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        if node in Path(f"/proc/{child}/cmdline").read_text().split("\0"):
            return int(child)
    raise LookupError(node)


@pytest.fixture
def run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


def test_training_over_the_graph_stores_exactly_what_one_process_does(tiny_run, tmp_path):
    new = run_to_train(tmp_path / "new", TINY_SETTINGS)
    with simulated_graph(new, GraphOptions(job="train")) as coach:
        assert list(loop.train(coach, new.config))[-1][2].steps == 600
    np.testing.assert_equal(stored(new.path), stored(tiny_run))


def test_a_race_in_lock_step_equals_one_in_process_and_keeps_the_frames_stamps(tiny_run):
    run, options = Run.open(tiny_run), GraphOptions(race=RaceOptions(track=TRACK))
    driver = camera_driver(Agent(run.trained(), run.config))
    expected, _ = evaluate(driver, Simulator(load_track(TRACK)), race(300))
    assert expected.infractions > 0  # So restarts are compared too.
    with simulated_graph(run, options) as coach:
        heard = hear(coach, clock=Clock, mask=Image, latent=Image, command=Joy)
        assert coach.run_episode(race(300)) == expected
        ticks = heard.pop("clock")
        coach.wait(lambda: min(map(len, [ticks, *heard.values()])) >= 300, "every message")
    stamps = {tick.clock.sec * 10**9 + tick.clock.nanosec for tick in ticks}
    assert [set(map(messages.stamp_of, each)) for each in heard.values()] == [stamps] * 3


def test_an_update_is_refused_mid_episode_blocks_nothing_and_switches_every_node(run):
    run = Run.open(run, {"vae.finetune_epochs": 200})
    before = run.trained()
    with simulated_graph(run, RACE) as coach:
        client, answers = coach.create_client(Trigger, "update_memory"), []
        heard = hear(coach, latent=Image, diagnostics=DiagnosticArray)

        def interrupt(_):
            if len(heard["latent"]) >= 50 and not answers:
                answers.append(client.call_async(Trigger.Request()))

        coach.listen(DiagnosticArray, "episode", interrupt, qos.RECORD)
        coach.wait(client.service_is_ready, "the trainer")
        coach.run_episode(race(300))
        assert "an episode is running" in answers[0].result().message
        assert run.trained() == before

        first = client.call_async(Trigger.Request())
        second = call(coach, "update_memory", Trigger.Request())
        assert (second.success, first.done()) == (False, False)
        assert "an update is running" in second.message
        coach.wait(first.done, "the update")
        tally = coach.update()
        assert (first.result().success, tally.generation) == (True, before.number + 1)
        reports = [messages.record_from_msg(each) for each in heard["diagnostics"]]
        assert any(report.get("job") for report in reports)  # Timers ran while it learned.

        score = coach.run_episode(race(40))
        assert messages.latent_from_msg(heard["latent"][-1])[1] == before.number + 1
    driver = camera_driver(Agent(run.trained(), run.config))
    assert score == evaluate(driver, Simulator(load_track(TRACK)), race(40))[0]
    assert sum(map(len, run.episodes())) == 940  # The last episode was stored at shutdown.


def test_parameters_are_declared_and_bad_input_is_survived(tiny_run):
    run = Run.open(tiny_run, {"planner.cruise_kph": 25})
    with simulated_graph(run, GraphOptions(race=RaceOptions(track=TRACK))) as coach:
        heard = hear(coach, diagnostics=DiagnosticArray, decision=DiagnosticArray)
        got = call(
            coach, "planner/get_parameters", GetParameters.Request(names=["planner.cruise_kph"])
        )
        assert got.values[0].double_value == 25
        change = [Parameter("planner.cruise_kph", value=99.0).to_parameter_msg()]
        answer = call(coach, "planner/set_parameters", SetParameters.Request(parameters=change))
        assert not answer.results[0].successful

        def reported(text):
            return any(text in each.status[0].message for each in heard["diagnostics"])

        camera = coach.create_publisher(Image, "camera/image_raw", qos.STREAM)
        latents = coach.create_publisher(Image, "latent", qos.STREAM)
        timer = coach.every(0.1, lambda: camera.publish(Image(encoding="yuv422")))
        coach.wait(lambda: reported("holds 0 bytes"), "the warning")
        timer.cancel()
        assert coach.run_episode(race(20)).speed_kph > 10

        odometry = messages.odometry_to_msg(messages.Odometry(5, 0), 10**15)
        speeds = coach.create_publisher(type(odometry), "odom", qos.STREAM)
        foreign = messages.latent_to_msg(np.zeros(2), 999, 10**15)
        coach.every(0.1, lambda: (speeds.publish(odometry), latents.publish(foreign)))
        coach.wait(lambda: messages.stamp_of(heard["decision"][-1]) == 10**15, "an answer")
        assert messages.decision_from_msg(heard["decision"][-1]).action == STOP
        coach.wait(lambda: reported("generation 999"), "the warning")


@pytest.mark.parametrize("node", ["segmentation", "planner"])
def test_in_real_time_the_car_brakes_when_a_node_freezes(tiny_run, node):
    options = GraphOptions(
        realtime=True, timeout_s=0.5, gate=GateOptions(heartbeat_s=1), race=RaceOptions(track=TRACK)
    )
    with simulated_graph(Run.open(tiny_run), options) as coach:
        frozen, actions = process_of(node), []

        def on_step(message):
            actions.append(tuple(messages.record_from_msg(message)["action"]))
            if actions[-1][1] > 0.5:
                os.kill(frozen, signal.SIGSTOP)

        coach.listen(DiagnosticArray, "episode", on_step, qos.RECORD)
        coach.run_episode(race(40))
        os.kill(frozen, signal.SIGCONT)
    assert max(accel for _, accel in actions) > 0.5
    assert set(actions[-5:]) == {STOP}


def test_a_node_that_dies_is_named_and_the_others_are_stopped(tiny_run):
    def lose_the_encoder():
        with simulated_graph(
            Run.open(tiny_run), GraphOptions(race=RaceOptions(track=TRACK))
        ) as coach:
            os.kill(process_of("encoder"), signal.SIGKILL)
            coach.run_episode(race(10))

    with pytest.raises(GraphError, match="the encoder node ended"):
        lose_the_encoder()
    with pytest.raises(LookupError):
        process_of("planner")


def test_drive_updates_a_copy_and_films_every_step(tiny_run, tmp_path):
    before, out, video = stored(tiny_run), tmp_path / "out", tmp_path / "drive.mp4"
    result = cli("drive", tiny_run, "--track", TRACK, "--steps", 60, "--out", out, "--video", video)
    assert (result["episodes"], result["updates"]) == (2, 2)
    assert 0 < result["latency_ms"]["p50"] <= result["latency_ms"]["p99"]
    assert result["speed_kph"] > 10
    assert Run.open(out).trained().number == Run.open(tiny_run).trained().number + 2
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) >= 119
    np.testing.assert_equal(stored(tiny_run), before)


def test_drive_without_an_agent_learns_the_priors_first(tmp_path):
    result = cli(
        "drive", "--track", TRACK, "--episodes", 1, "--steps", 30, "--out", tmp_path, *TINY
    )
    assert (result["episodes"], result["updates"]) == (1, 1)
    phases = {episode.phase for episode in Run.open(tmp_path).episodes()}
    assert phases == {Phase.STRAIGHT, Phase.UNSAFE, Phase.RACE}


def test_the_racing_planner_decides_over_the_graph_as_in_one_process():
    run, options = Run.open(STARTER_PATH), GraphOptions(race=RaceOptions(track=TRACK))
    decisions = []
    driver = camera_driver(Agent(run.trained(), run.config), lambda _, t: decisions.append(t[2]))
    expected, _ = evaluate(driver, Simulator(load_track(TRACK)), race(200))
    with simulated_graph(run, options) as coach:
        heard = hear(coach, decision=DiagnosticArray)
        assert coach.run_episode(race(200)) == expected
        coach.wait(lambda: len(heard["decision"]) >= 200, "every decision")
    assert messages.decision_from_msg(heard["decision"][0]) == decisions[0]


def test_the_racing_planner_trains_over_the_graph_as_in_one_process(tiny_racing, tmp_path):
    new = run_to_train(tmp_path / "new", TINY_RACING)
    with simulated_graph(new, GraphOptions(job="train")) as coach:
        list(loop.train(coach, new.config))
    np.testing.assert_equal(stored(new.path), stored(tiny_racing))


def test_drive_takes_the_starter_and_its_race_from_the_settings(tmp_path):
    video, settings = tmp_path / "drive.mp4", ("--set=race.episodes=1", "--set=race.steps=80")
    result = cli(
        "drive", "--track", TRACK, "--video", video, "--report", tmp_path / "a.html", *settings
    )
    assert len(page_data(tmp_path / "a.html")["report"]["drive"]["times"]) == 80
    assert (result["episodes"], result["updates"], result["scores"][0]["steps"]) == (1, 1, 80)
    assert result["speed_kph"] > 40
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) >= 79
