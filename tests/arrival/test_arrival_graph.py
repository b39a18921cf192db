"""The commands and the whole node graph on the real client, pauses and all, against `serve`."""

import os
import shutil
import subprocess

import pytest
from support import TINY_SETTINGS, TRACK, cli, command, short_circuit

from l2r_planner.core.plan import Phase, Plan
from l2r_planner.learning.practice import practise
from l2r_planner.learning.start import run_to_train
from l2r_planner.ros.graph import simulated_graph
from l2r_planner.ros.options import GraphOptions, RaceOptions
from l2r_planner.sim.arrival.child import free_ports, serving
from l2r_planner.store.run import Run


def test_the_starter_races_over_the_nodes_and_learns(tmp_path):
    ports = free_ports()
    settings = [f"--set={name}={port}" for name, port in ports.items()]
    with serving("anglesey", ports):
        arguments = ["--track=anglesey", "--episodes=1", "--steps=120", "--out", tmp_path / "run"]
        result = cli("drive", "--sim=L2R", *arguments, *settings)
    assert (result["success_pct"], result["updates"]) == (100, 1)
    assert result["speed_kph"] > 30
    raced = [each for each in Run.open(tmp_path / "run").episodes() if each.phase.races]
    assert sum(map(len, raced)) > 100
    assert raced[0].timing_s[:, 1].max() > 0


def test_phase_one_over_the_nodes_outlives_a_killed_simulator(tmp_path):
    ports = free_ports()
    run = run_to_train(tmp_path / "run", TINY_SETTINGS | ports | {"sim.name": "l2r"})
    plan = Plan(phase=Phase.STRAIGHT, track=TRACK, seed=0, max_steps=10)
    with serving(TRACK, ports) as first, simulated_graph(run, GraphOptions(job="train")) as coach:
        coach.run_episode(plan)
        first.kill()
        first.wait()
        with serving(TRACK, ports):
            coach.run_episode(plan)
            assert coach.update().steps == 20
    assert all(each.images.any() and each.mask_bits.any() for each in run.episodes())


def test_practice_runs_over_the_nodes(tiny_racing, tmp_path):
    run = Run.open(shutil.copytree(tiny_racing, tmp_path / "run"))
    with simulated_graph(run, GraphOptions(job="practice", race=RaceOptions(track=TRACK))) as coach:
        assert [score.steps for _, score, _ in practise(coach, TRACK, 250, 0)] == [250]
    assert any(episode.phase is Phase.PRACTICE for episode in run.episodes())


def test_bench_l2r_races_both_ways(tmp_path):
    result = cli(
        "bench",
        "l2r",
        "--track",
        short_circuit(tmp_path / "lap.csv"),
        "--seeds=1",
        "--laps=1",
        "--out",
        tmp_path,
    )
    assert (
        result["client"]["rows"][0]["segments"] == result["in_process"]["rows"][0]["segments"] == 10
    )
    assert result["client"]["success_pct"] >= 80
    assert (
        result["speed_ratio"] == result["client"]["speed_kph"] / result["in_process"]["speed_kph"]
    )


@pytest.mark.parametrize("job", [["train", "--out=run"], ["evaluate", "mpc", "--track=thruxton"]])
def test_with_no_simulator_the_port_is_named_and_nothing_is_written(job, tmp_path):
    port = free_ports()["l2r.control_port"]
    line = command(*job, "--sim=l2r", f"--set=l2r.control_port={port}")
    done = subprocess.run(line, capture_output=True, text=True, timeout=60, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: cannot reach Arrival's control port 127.0.0.1:{port}")
    assert not os.listdir(tmp_path)
