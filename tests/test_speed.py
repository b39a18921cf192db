"""What the benchmarks of speed and scale rest on. No time is asserted."""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import cli, command

from l2r_planner.benchmarks import retrieval
from l2r_planner.benchmarks.growth import grown
from l2r_planner.benchmarks.jobs import Job, measured
from l2r_planner.benchmarks.racing_jobs import MEASURES
from l2r_planner.core.config import PRESETS
from l2r_planner.core.progress import silent
from l2r_planner.core.settings import override
from l2r_planner.learning.weights import device_of
from l2r_planner.perception.outline_vae import OutlineVae
from l2r_planner.store.run import STARTER_PATH, Run


def test_latency_is_measured_in_one_process_and_across_the_nodes():
    result = cli("bench", "latency", "--track", "generated:1", "--frames", 50)
    paper, own, _ = result["in_process"]
    assert result["speedup_vs_paper"] == paper["p50_ms"] / own["p50_ms"]
    assert [(row["frames"], bool(row["ratio"])) for row in result["nodes"]] == [
        (50, is_ours) for is_ours in (False, False, True, True)
    ]


def test_the_search_finds_nine_in_ten_of_the_true_neighbours():
    views = Run.open(STARTER_PATH).trained().racing_memory().views
    queries = views.keys[::200].astype("f4") + 0.3
    recalls = {
        row["search"]: row["recall"]
        for row in retrieval.rows(views, views.keys[:8000], queries, 48)
    }
    assert (recalls["ours"] > 0.9, recalls["SciPy, exact"] > 0.999, len(recalls)) == (1, 1, 3)


def test_a_grown_run_remembers_more_and_its_episodes_stay_small(tiny_racing, tmp_path):
    run = Run.open(tiny_racing)
    points = len(run.trained().racing_memory().views)
    row = grown(run, tmp_path / "run", 2 * points)
    assert (row["points"] > 1.8 * points, row["steps"] > 3000) == (True, True)


def test_training_takes_a_gpu_if_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    configs = (override(PRESETS["racing"], {"training.device": name}) for name in ("auto", "CPU"))
    assert [device_of(config).type for config in configs] == ["cuda", "cpu"]
    shapes = [(144,), (28, 2), (28,), ()]
    losses = (
        OutlineVae(PRESETS["racing"].vae)
        .to("meta")
        .losses(*(torch.ones(2, *s, device="meta") for s in shapes))
    )
    assert (losses.shape, losses.device.type) == ((3,), "meta")


def test_a_gpu_that_is_not_there_is_refused_before_anything_is_written(tmp_path):
    line = command("train", "--out", tmp_path / "run", "--device", "cuda:99")
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, "GPUs" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def sweep(out, workers):
    terms = {"run": str(STARTER_PATH), "tracks": [str(Path("a.csv"))], "laps": 1}
    jobs = [Job("race", "race", terms, Path(out, "results", "race.json"))]
    return measured(jobs, MEASURES, workers, silent)


def test_a_sweep_gives_the_same_numbers_on_a_ray_cluster_and_resumes(tmp_path):
    """In a network of its own, as Ray listens on every interface."""
    apart = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if subprocess.run([*apart, "ip", "link"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    script = f"""
        ip link set lo up
        {Path(sys.executable).with_name("ray")} start --head --node-ip-address 127.0.0.1 \
            --num-cpus 1 --object-store-memory 80000000 --include-dashboard false >&2
        exec {sys.executable} {__file__}"""
    quiet = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "PYTHONPATH": str(Path(__file__).parent),
    }
    done = subprocess.run(
        [*apart, "sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | quiet,
        capture_output=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    on_ray, here, again = json.loads(done.stdout.splitlines()[-1])
    assert on_ray == here == again
    assert here["race"][0]["clean_segments"] == 10


if __name__ == "__main__":
    from support import short_circuit

    short_circuit("a.csv")
    address = "127.0.0.1:6379"
    sweeps = [sweep("ray", address), sweep("here", 0), sweep("ray", "not a cluster")]
    sys.stdout.write(json.dumps(sweeps))
