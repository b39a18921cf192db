"""`bench paper`: the paper's Table I and Fig. 5 in the built-in simulator."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from l2r_planner.benchmarks.pool import Workers, in_processes
from l2r_planner.benchmarks.trial import Result, Trial
from l2r_planner.core.errors import OutputError, require
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import flatten
from l2r_planner.evaluation.baselines import BASELINES
from l2r_planner.sim.limit import limit_kph
from l2r_planner.sim.tracks import load_track
from l2r_planner.store.files import reading_json, write_json

PEERS = ("sac", "random", "mpc")
FIGURE = "success.png"
_Job = tuple[str, Trial, Path]


def bench_paper(
    trials: Sequence[Trial], peers: bool, out: Path, jobs: Workers, progress: Progress
) -> dict[str, Any]:
    """Each result is saved in `out` as it comes, and is not measured again."""
    for module in ("stable_baselines3", "matplotlib"):
        require(module, "this benchmark", "run `pip install '.[bench]'` in the checkout")
    from l2r_planner.report.curves import plot_success

    first, agents = trials[0], ("planner", *(PEERS if peers else ()))
    circuits = [load_track(track) for track in first.test_tracks + first.config.training.tracks]
    everything = [(agent, trial, out) for agent in agents for trial in trials]
    missing = [job for job in everything if _saved(job) is None]
    done = len(everything) - len(missing)
    progress("Agents and seeds", done, len(everything))
    stages = [[job for job in missing if (job[0] == "sac") is later] for later in (False, True)]
    for count, _ in enumerate(in_processes(_measure, stages, jobs), start=done + 1):
        progress("Agents and seeds", count, len(everything))

    results = {
        agent: [result for trial in trials if (result := _saved((agent, trial, out)))]
        for agent in agents
    }
    curves = {
        name: [each.curve for each in results[name]] for name in agents if name not in BASELINES
    }
    title = f"{Path(first.test_tracks[0]).stem.title()}, unseen: {len(trials)} seeds and their mean"
    plot_success(curves, title, out / FIGURE)
    return {
        "seeds": [trial.seed for trial in trials],
        "cruise_kph": first.config.planner.cruise_kph,
        "limit_kph": limit_kph(circuits[0]),
        "agents": {agent: _summary(each) for agent, each in results.items()},
        "figure": str(out / FIGURE),
    }


def _summary(results: list[Result]) -> dict[str, Any]:
    return {
        "success_pct": float(np.mean([each.score.success_pct for each in results])),
        "speed_kph": float(np.mean([each.score.speed_kph for each in results])),
        "seeds": [each.model_dump(exclude_defaults=True) for each in results],
    }


def _measure(job: _Job) -> None:
    agent, trial, out = job
    run = out / f"run-{trial.seed}"
    if agent == "planner":
        from l2r_planner.benchmarks.planner import measure_planner

        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="training-", dir=out) as scratch:
            result = measure_planner(trial, Path(scratch) / "run")
            (Path(scratch) / "run").rename(run)
    elif agent == "sac":
        from l2r_planner.benchmarks.sac import measure_sac

        result = measure_sac(trial, run)
    else:
        result = Result(score=trial.test(BASELINES[agent](trial.seed)))
    write_json(_path(job), {"trial": _terms(trial), "result": result.model_dump()})


def _saved(job: _Job) -> Result | None:
    agent, trial, out = job
    if not _path(job).exists():
        if agent == "planner" and (run := out / f"run-{trial.seed}").exists():
            raise OutputError(f"{run} is in the way; move it, or give another --out")
        return None
    with reading_json(_path(job)) as saved:
        for name, value in _terms(trial).items():
            if (before := saved["trial"].get(name)) != value:
                raise OutputError(
                    f"{out} was measured with {name} = {json.dumps(before)}; give another --out"
                )
        return Result.model_validate(saved["result"])


def _terms(trial: Trial) -> dict[str, Any]:
    terms = dict(vars(trial))
    return flatten(terms.pop("config")) | terms


def _path(job: _Job) -> Path:
    agent, trial, out = job
    return out / f"{agent}-{trial.seed}.json"
