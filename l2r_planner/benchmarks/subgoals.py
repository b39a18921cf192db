"""`bench subgoals`: which measurements each part needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from l2r_planner.benchmarks.jobs import Job, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.benchmarks.subgoal_racing import MEASURES
from l2r_planner.core.errors import ConfigError, require
from l2r_planner.core.progress import Progress

OWN_PARTS = ("arrival", "racing", "familiarity")
TASK_PARTS = ("pointmaze", "ball", "ball-pictures", "ant-target", "ant-maze")
ARRIVAL_LAPS = "arrival/thruxton-laps.tar.xz"


class Programme(NamedTuple):
    out: Path
    data: Path | None
    track: str
    seeds: int
    budget: dict[str, int]
    """What is changed of each task's usual one."""


def bench_subgoals(
    parts: Sequence[str], programme: Programme, workers: Workers, progress: Progress
) -> dict[str, list[Row]]:
    out, data, _, seeds, changes = programme
    for part in set(parts) - {*OWN_PARTS, *TASK_PARTS}:
        raise ConfigError(
            f"there is no part {part!r}; choose from {', '.join(OWN_PARTS + TASK_PARTS)}"
        )
    if "arrival" in parts and not (data and (data / ARRIVAL_LAPS).exists()):
        raise ConfigError(f"the part arrival needs --data, a folder with {ARRIVAL_LAPS}")
    for module in ("mujoco", "gymnasium_robotics", "matplotlib") * bool({*parts} & {*TASK_PARTS}):
        require(
            module, "each of the paper's tasks", "run `pip install '.[subgoals]'` in the checkout"
        )
    result = {}
    for part in parts:
        if part in TASK_PARTS:
            from l2r_planner.benchmarks.subgoal_tasks import BUDGETS, bench_task

            budget = BUDGETS[part]._replace(**changes)  # type: ignore[arg-type]
            result[part] = bench_task(part, budget, seeds, out, workers, progress)
        else:
            groups = measured(_jobs(part, programme), MEASURES, workers, progress)
            result[part] = _means(groups) if part == "racing" else groups[part]
    return result


def _jobs(part: str, programme: Programme) -> list[Job]:
    terms: Row = {"track": programme.track}
    if part == "arrival" and programme.data:
        terms = {"path": str((programme.data / ARRIVAL_LAPS).resolve())}
    kinds = {part: (part, terms)}
    if part == "racing":
        kinds = {"demonstrations": ("train", terms)}
        kinds |= {r: ("practice", terms | {"reward": r}) for r in ("sectors", "given", "distance")}
    return [
        Job(name, measure, own | {"seed": seed}, programme.out / "results" / f"{name}-{seed}.json")
        for name, (measure, own) in kinds.items()
        for seed in range(programme.seeds)
    ]


def _means(groups: dict[str, list[Row]]) -> list[Row]:
    driver_kph = np.mean([row["driver_kph"] for row in groups["demonstrations"]])
    keys = ("success_pct", "speed_kph", "steps", "faults", "undone", "right_live_pct", "out_pct")
    return [
        {"learned_from": name, "by_seed": [row["success_pct"] for row in rows]}
        | {key: float(np.mean([row.get(key, 0) for row in rows])) for key in keys}
        | {"times_driver": float(np.mean([row["speed_kph"] for row in rows]) / driver_kph)}
        for name, rows in groups.items()
    ]
