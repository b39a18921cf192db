"""The bridge on the real client, against a server that misbehaves on demand.

The client's pauses of 3 s are shortened here; test_arrival_graph.py leaves them as they are.
"""

import asyncio
import math
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import l2r
import numpy as np
import pytest
from support import TINY_SETTINGS, TRACK

from l2r_planner.core.config import Config
from l2r_planner.core.errors import CircuitError, SimulatorError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.settings import override
from l2r_planner.core.types import STOP, Action
from l2r_planner.evaluation.masks import iou
from l2r_planner.learning import loop
from l2r_planner.learning.local import local_rig
from l2r_planner.learning.start import run_to_train
from l2r_planner.sim.arrival import wire
from l2r_planner.sim.arrival.child import free_ports
from l2r_planner.sim.arrival.commands import Commands
from l2r_planner.sim.arrival.server import Server
from l2r_planner.sim.arrival.stage import Stage
from l2r_planner.sim.simulator import Simulator
from l2r_planner.sim.tracks import load_track
from l2r_planner.sim.worlds import open_worlds

GO = Action(0.0, 1.0)
RACE = Plan(phase=Phase.RACE, track=TRACK, seed=0)


class Arrival:
    """`serve` in a thread."""

    def __init__(self, track=TRACK):
        self.track = track
        self.settings = free_ports() | {
            "sim.name": "l2r",
            "l2r.timeout_s": 1.5,
            "l2r.reconnect_s": 0,
        }

    @property
    def stage(self):
        return self.server._commands.stage

    def config(self, **more):
        return override(Config(), self.settings | {f"l2r.{name}": more[name] for name in more})

    def start(self):
        self.server, ready = Server(self.track, self.config().l2r, 0), threading.Event()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self.server.serve(ready.set))
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        assert ready.wait(30)

    def stop(self):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def _run(self):
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        self._loop.run_until_complete(asyncio.sleep(0.05))

    @contextmanager
    def world(self, plan=RACE, **more):
        with open_worlds(self.config(**more)) as worlds:
            worlds(plan.track).reset(plan)
            yield worlds(plan.track)


@pytest.fixture
def arrival(monkeypatch, request):
    monkeypatch.setattr(l2r.env.controller, "MEDIUM_DELAY", 0.1)
    running = Arrival(getattr(request, "param", TRACK))
    running.start()
    yield running
    running.stop()


def drive(world, steps, action=GO):
    return [world.step(action) for _ in range(steps)]


@pytest.mark.parametrize("arrival", ["thruxton"], indirect=True)
@pytest.mark.parametrize("track", ["thruxton", "anglesey"])
def test_it_starts_drives_and_pays_as_the_built_in_simulator_does(arrival, track):
    plan = Plan(phase=Phase.STRAIGHT, track=track, seed=1, number=2)
    ours, left = Simulator(load_track(track)), Action(0.1, 1.0)
    ours.reset(plan)
    with arrival.world(plan) as world:
        assert world.referee.station_m == ours.referee.station_m
        assert world.car.x_m == pytest.approx(arrival.stage.car.x_m, abs=0.1)
        ours.car = replace(world.car, steer_rad=0)
        assert abs(world.odometry.speed_mps) < 0.2
        assert iou(world.true_mask(), ours.true_mask()) > 0.9
        assert world.observe().frame.dtype == np.uint8
        outcomes = drive(world, 12, left)
        paid = drive(ours, round(sum(each.span_s for each in outcomes) * 10), left)
        assert sum(o.reward for o in outcomes) == pytest.approx(
            sum(o.reward for o in paid), rel=0.3
        )
        assert world.odometry == pytest.approx(ours.odometry, rel=0.3)
        assert world.referee.time_s == pytest.approx(sum(each.span_s for each in outcomes))
        assert all(0 < each.late_s <= each.span_s for each in outcomes)

        world.reset(Plan(phase=Phase.RACE, track=track, seed=2))
        assert math.dist((world.car.x_m, world.car.y_m), (ours.car.x_m, ours.car.y_m)) > 50
        assert not arrival.server._cameras["CameraFrontSegm"].enabled
        with pytest.raises(ValueError, match="only in phase I"):
            world.true_mask()


def test_a_fault_restarts_the_car_at_the_next_segment(arrival):
    with arrival.world(max_steer=0.15) as world:
        start_m = world.referee.station_m
        outcome = next(o for _ in range(100) if (o := world.step(Action(1.0, 1.0))).fault)
        assert (outcome.fault, outcome.done, outcome.action) == ("off_road", False, (0.5, 1.0))
        assert world.referee.station_m == pytest.approx(start_m + world.circuit.length_m / 10)
        assert abs(arrival.stage.car.forward_mps) < 0.2


def test_the_car_stops_and_never_reverses_when_no_good_action_comes(arrival):
    with arrival.world() as world:
        drive(world, 8)
        with pytest.raises(ValueError, match="not finite"):
            world.step(Action(math.nan, 1.0))
        time.sleep(2)
        assert abs(arrival.stage.car.forward_mps) < 0.2
        assert world.step(GO).gap  # The agent was away too long for this to be one drive.
        drive(world, 8)
        time.sleep(2.5)
        assert abs(arrival.stage.car.forward_mps) < 0.2
        world.step(GO)
        assert drive(world, 8, STOP)[-1].action.accel > -0.1
        assert abs(arrival.stage.car.forward_mps) < 0.2
        drive(world, 8)
    assert abs(arrival.stage.car.forward_mps) < 0.3
    assert arrival.server._counts["malformed_actions"] == 0


def test_bad_packets_end_no_receiver(arrival, monkeypatch):
    pack, pose, turns = wire.pack_frame, Stage.pose, iter(range(10**6))
    frames = [b"", b"x" * 100, pack(np.ones((8, 8, 3), np.uint8))]
    with arrival.world() as world:
        monkeypatch.setattr(wire, "pack_frame", lambda bgr: frames.pop() if frames else pack(bgr))
        monkeypatch.setattr(
            Stage, "pose", lambda s: [b"x", b"\xff" * 126, pose(s)][next(turns) % 3]
        )
        drive(world, 12)
        assert world.odometry.speed_mps > 2
        assert not frames


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("blank", r"CameraFrontRGB \(tcp://127.0.0.1:{camera}\) sent only blank frames"),
        ("frozen", r"CameraFrontRGB \(tcp://127.0.0.1:{camera}\) sent only a frozen frame"),
        ("no pose", r"pose sensor \(UDP to 127.0.0.1:{pose}\) sent only packets of 1 bytes"),
    ],
)
def test_a_failed_sensor_stops_the_car_and_is_named(arrival, monkeypatch, trouble, cause):
    ports = {name: arrival.settings[f"l2r.{name}_port"] for name in ("camera", "pose")}
    with arrival.world() as world:
        drive(world, 8)
        shown, picture = [], world.observe().frame * (trouble == "frozen")
        if trouble == "no pose":
            monkeypatch.setattr(Stage, "pose", lambda _: b"x")
        else:
            monkeypatch.setattr(Stage, "picture", lambda *_: picture)
        with pytest.raises(SimulatorError, match=cause.format(**ports)):
            [(world.step(GO), shown.append(world.observe())) for _ in range(30)]
        # A picture counts as frozen only once the car has moved, which a busy server delays.
        counted = [each for each in shown if trouble != "frozen" or each.odometry.speed_mps > 2]
        assert len(counted) <= 2
        assert all(each.frame.any() for each in shown)
        assert abs(arrival.stage.car.forward_mps) < 0.5


def test_every_call_has_a_timeout_that_names_its_port(arrival):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        port = deaf.getsockname()[1]
        for name, cause in {
            "control_port": f"cannot reach Arrival's control port 127.0.0.1:{port}",
            "action_port": f"action port 127.0.0.1:{port} .UDP. took no steering",
            "pose_port": f"127.0.0.1:{port}. sent nothing",
        }.items():
            with pytest.raises(SimulatorError, match=cause), arrival.world(**{name: port}):
                pass


def test_a_slow_or_refused_call_is_named(arrival, monkeypatch):
    def slow(self) -> int:
        time.sleep(2)

    with monkeypatch.context() as patch:
        patch.delitem(arrival.server._cameras, "CameraFrontRGB")
        with (
            pytest.raises(
                SimulatorError, match=r"refused enable_sensor CameraFrontRGB.*the sensors are"
            ),
            arrival.world(),
        ):
            pass
    monkeypatch.setattr(Commands, "reset_level", slow)
    with (
        pytest.raises(SimulatorError, match=r"did not answer open_level in 1\.5 s"),
        arrival.world(),
    ):
        pass


def test_a_map_that_the_car_is_not_on_scores_nothing(arrival):
    other = RACE.model_copy(update={"track": "generated:2"})
    with pytest.raises(CircuitError, match="m off the road of generated:2"), arrival.world(other):
        pass


@pytest.mark.parametrize("arrival", ["thruxton"], indirect=True)
def test_poses_about_the_other_maps_origin_are_found(arrival):
    arrival.stage.site = arrival.stage.site._replace(reference=arrival.stage.site.origin)
    with arrival.world(RACE.model_copy(update={"track": "thruxton"})) as world:
        assert world.car.x_m == pytest.approx(arrival.stage.car.x_m, abs=0.1)
        assert not any(outcome.fault for outcome in drive(world, 5))


def test_training_outlives_a_restart_and_keeps_every_step(arrival, tmp_path):
    def restart():
        arrival.stop()
        time.sleep(1)
        arrival.start()

    small = {"training.steps": 200, "training.straight_episodes": 2, "l2r.reconnect_s": 60}
    small |= {"training.start_yaw_rad": 0}
    run = run_to_train(tmp_path / "run", TINY_SETTINGS | arrival.settings | small)
    with local_rig(run) as rig:
        threading.Timer(3, restart).start()
        scores = [score for _, score, _ in loop.train(rig, run.config)]
    episodes = list(run.episodes())
    assert sum(score.interruptions for score in scores) >= 1
    assert sum(map(len, episodes)) == sum(score.steps for score in scores) == 200
    assert episodes[0].images is not None
    assert np.median(episodes[-1].spans_s) == pytest.approx(0.1, abs=0.03)
    assert len(set(episodes[-1].spans_s.tolist())) > 1
    assert all(abs(episode.odometry[0, 0]) < 0.3 for episode in episodes)


def test_a_crash_is_kept_though_the_restart_after_it_fails(arrival, monkeypatch):
    with arrival.world() as world:
        monkeypatch.delattr(Commands, "set_vehicle_position")
        assert any(world.step(Action(1.0, 1.0)).fault for _ in range(100))
        with pytest.raises(SimulatorError, match="refused set_vehicle_position"):
            world.observe()


def test_a_simulator_that_stays_away_costs_no_step(arrival, tmp_path):
    run = run_to_train(tmp_path / "run", TINY_SETTINGS | arrival.settings)
    with local_rig(run) as rig:
        rig.run_episode(Plan(phase=Phase.STRAIGHT, track=TRACK, seed=0, max_steps=3))
        threading.Timer(2, arrival.stop).start()
        with pytest.raises(SimulatorError, match="control port"):
            rig.run_episode(Plan(phase=Phase.STRAIGHT, track=TRACK, seed=0, start_yaw_rad=0))
    first, second = map(len, run.episodes())
    assert first == 3
    assert second > 3
