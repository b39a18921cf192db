"""`bench outside`: both presets, from nothing, in simulators that we did not write."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, pstdev
from typing import Any, NamedTuple

from l2r_planner.benchmarks.jobs import Job, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.benchmarks.racing_jobs import train
from l2r_planner.core.config import Config
from l2r_planner.core.errors import ConfigError
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import override
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.learning.agent import Agent
from l2r_planner.sim.outside.adapter import adapter_named
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.store.run import Run

_CHUNK = 20  # Roads to a job.


class Trial(NamedTuple):
    """Roads `generated:0` and up are the test; training has those from 1000."""

    sim: str
    preset: str
    seed: int
    roads: int
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.sim.rpartition(':')[2]}-{self.preset}"


def trials(
    sims: Sequence[str],
    presets: Sequence[str],
    seeds: int,
    roads: int | None,
    given: dict[str, Any],
) -> list[Trial]:
    """CarRacing is tested on 100 roads, and any other on 20. None trains for over 20,000 steps,
    but for `paper` in CarRacing, whose 40,000 are within that test's 50,000 frames."""
    found = []
    for name in sims:
        sim = override(Config(), {"sim.name": name}).sim
        if not sim.is_outside:
            raise ConfigError(f"{name} is no outside simulator; see `bench racing` and `bench l2r`")
        adapter_named(sim.name).check_install()
        cars = sim.name == "carracing"
        settings = ({} if cars else {"training.steps": 20_000}) | given | {"sim.name": sim.name}
        found += [
            Trial(sim.name, preset, seed, roads or (100 if cars else 20), settings)
            for preset in presets
            for seed in range(seeds)
        ]
    return found


def bench_outside(
    chosen: Sequence[Trial], out: Path, workers: Workers, progress: Progress
) -> dict[str, Row]:
    jobs = [job for trial in chosen for job in _jobs(trial, out)]
    groups = measured(jobs, {"train": train, "drive": drive}, workers, progress)
    return {t.name: _summary(groups[f"{t.name}-training"], groups[t.name]) for t in chosen}


def drive(out: Path, run: str, roads: list[int]) -> list[Row]:
    learned = Run.open(out / run)
    agent, rows = Agent(learned.trained(), learned.config), []
    with open_worlds(learned.config) as worlds:
        for track in (f"generated:{road}" for road in roads):
            plan = Plan(phase=Phase.RACE, track=track, seed=learned.config.training.seed)
            score, _ = evaluate(camera_driver(agent), worlds(track), plan)
            rows.append(score.model_dump(exclude_none=True) | {"track": track, "seed": plan.seed})
    return rows


def _jobs(trial: Trial, out: Path) -> Iterator[Job]:
    run, folder = f"{trial.name}-{trial.seed}", out / "results"
    settings = trial.settings | {"training.seed": trial.seed}
    terms = {"run": run, "preset": trial.preset, "settings": settings}
    yield Job(f"{trial.name}-training", "train", terms, folder / f"{run}-training.json")
    for first in range(0, trial.roads, _CHUNK):
        roads = list(range(first, min(first + _CHUNK, trial.roads)))
        yield Job(trial.name, "drive", {"run": run, "roads": roads}, folder / f"{run}-{first}.json")


def _summary(trainings: list[Row], rows: list[Row]) -> Row:
    returns = [row["env_return"] for row in rows]
    return {
        "steps": max(each["steps"] for each in trainings),
        "train_minutes": mean(each["wall_s"] for each in trainings) / 60,
        "episodes": len(rows),
        "completed_pct": mean(row["success_pct"] for row in rows),
        "return_mean": mean(returns),
        "return_sd": pstdev(returns),
        "return_least": min(returns),
        "speed_kph": mean(row["speed_kph"] for row in rows),
        "rows": rows,
    }
