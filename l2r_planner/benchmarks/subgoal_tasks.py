"""`bench subgoals` on the paper's tasks: the method, its baselines and its ablations."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from l2r_planner.benchmarks import subgoal_pictures
from l2r_planner.benchmarks.jobs import Job, Measures, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.core.progress import Progress
from l2r_planner.store.files import reading_arrays, write_arrays
from l2r_planner.subgoals.demonstrations import Trajectory
from l2r_planner.subgoals.methods import METHODS, learn
from l2r_planner.subgoals.networks import seeded
from l2r_planner.subgoals.rollouts import Attempt, tried
from l2r_planner.subgoals.tasks.catalogue import TASKS, demonstrations

_TESTS, _WINDOW, _BINS, _GOOD_SHARE = 100, 64, 20, 0.9
_COUNTS = (1, 4, 10, 25)
_DEMONSTRATORS_SEED, _TEST_SEED = 1000, 2000


class Budget(NamedTuple):
    trajectories: int
    steps: int
    subgoals: int
    ablates: bool = False


BUDGETS = {
    "pointmaze": Budget(100, 100_000, 10, ablates=True),
    "ball": Budget(100, 200_000, 4, ablates=True),
    "ball-pictures": Budget(100, 200_000, 4),
    "ant-target": Budget(250, 1_000_000, 5),
    "ant-maze": Budget(400, 1_000_000, 10),
}


def _variants(budget: Budget) -> dict[str, Row]:
    few = budget.trajectories // 10 or 1
    ablations: dict[str, Row] = {
        **{
            f"subgoals, {count} asked": {"count": count}
            for count in _COUNTS
            if count != budget.subgoals
        },
        "subgoals, no gate": {"gate": False},
        f"subgoals, {few} trajectories": {"trajectories": few},
        f"subgoals, {few} trajectories, no gate": {"trajectories": few, "gate": False},
    }
    return {name: {"method": name} for name in METHODS} | (ablations if budget.ablates else {})


def bench_task(
    task: str, budget: Budget, seeds: int, out: Path, workers: Workers, progress: Progress
) -> list[Row]:
    """All seeds learn from the same demonstrations."""
    usual = {"task": task, "trajectories": budget.trajectories}
    jobs = [Job("demonstrator", "train", usual, out / "results" / f"{task}.json")]
    usual = usual | {
        "steps": budget.steps,
        "count": budget.subgoals,
        "method": METHODS[0],
        "gate": True,
    }
    jobs += [
        Job(
            name, "learn", usual | own | {"seed": seed}, out / "results" / f"{task}-{n}-{seed}.json"
        )
        for seed in range(seeds)
        for n, (name, own) in enumerate(_variants(budget).items())
    ]
    groups = measured(jobs, MEASURES, workers, progress)
    subgoal_pictures.curves(groups, budget.steps, out / f"{task}-curves.png")
    return [_summary(name, rows) for name, rows in groups.items()]


def _summary(name: str, rows: list[Row]) -> Row:
    arrivals = [row["steps_to_goal"] for row in rows if row["steps_to_goal"]]
    return {
        "learner": name,
        "success_pct": float(np.mean([row["success_pct"] for row in rows])),
        "by_seed": [round(row["success_pct"]) for row in rows],
        "steps_to_goal": float(np.mean(arrivals)) if arrivals else None,
        "gets_there_at": [row["gets_there_at"] for row in rows if "gets_there_at" in row],
        "found": [row["found"] for row in rows if row.get("found")],
        "minutes": sum(row["wall_s"] for row in rows) / 60,
    }


def _demonstrate(out: Path, task: str, trajectories: int) -> list[Row]:
    torch.set_num_threads(1)
    started_s = time.process_time()
    shown, share = demonstrations(task, trajectories, _DEMONSTRATORS_SEED)
    lengths = np.array([len(each.states) for each in shown])
    arrays = dict(
        zip(Trajectory._fields, map(np.concatenate, zip(*shown, strict=True)), strict=True)
    )
    write_arrays(out / f"{task}.npz", {}, arrays | {"lengths": lengths}, compress=True)
    told = {"success_pct": 100 * share, "steps_to_goal": float(lengths.mean())}
    return [told | {"wall_s": time.process_time() - started_s}]


def _shown(path: Path) -> list[Trajectory]:
    with reading_arrays(path) as (_, arrays):
        parts = (
            np.split(arrays[name], arrays["lengths"].cumsum()[:-1]) for name in Trajectory._fields
        )
        return list(map(Trajectory, *parts))


def _learn(out: Path, task: str, trajectories: int, steps: int, **terms: Any) -> list[Row]:
    torch.set_num_threads(1)
    started_s, shown = time.process_time(), _shown(out / f"{task}.npz")
    policy, attempts, subgoals = learn(TASKS[task], shown[:trajectories], steps, **terms)
    with seeded(_TEST_SEED):
        tests = tried(policy, TASKS[task], _TESTS, _TEST_SEED + terms["seed"])
    if subgoals and terms["gate"] and trajectories == len(shown) and not terms["seed"]:
        path = out / f"{task}-{terms['count']}-subgoals.png"
        subgoal_pictures.regions(TASKS[task](), shown, subgoals, path)
    usual = float(np.mean([len(each.states) for each in shown]))
    bins = [
        [a for a in attempts if min(a.at_step * _BINS // steps, _BINS - 1) == n]
        for n in range(_BINS)
    ]
    told = {
        "gets_there_at": gets_there_at(attempts or [a._replace(at_step=0) for a in tests], usual),
        "found": subgoals and subgoals.found,
        "curve": [_figures(each) for each in bins] if attempts else [],
        "wall_s": time.process_time() - started_s,
    }
    return [_figures(tests) | told]


def _figures(attempts: Sequence[Attempt]) -> Row:
    arrivals = [each.steps for each in attempts if each.succeeded]
    return {
        "success_pct": 100 * len(arrivals) / len(attempts) if attempts else None,
        "steps_to_goal": float(np.mean(arrivals)) if arrivals else None,
    }


def gets_there_at(attempts: Sequence[Attempt], usual_steps: float) -> int | None:
    """The step from which each 64 episodes in a row have 90% success, faster than `usual_steps`."""
    first = None
    for end in range(len(attempts), _WINDOW - 1, -1):
        figures = _figures(attempts[end - _WINDOW : end])
        if figures["success_pct"] < 100 * _GOOD_SHARE or figures["steps_to_goal"] >= usual_steps:
            break
        first = attempts[end - 1].at_step
    return first


MEASURES: Measures = {"train": _demonstrate, "learn": _learn}
