"""`bench l2r`: the same races in-process, and through the real client against `serve`."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from statistics import mean

from l2r_planner.benchmarks.jobs import Job, Row, measured
from l2r_planner.benchmarks.pool import Workers
from l2r_planner.core.config import BUILT_IN, L2R
from l2r_planner.core.plan import Phase, Plan
from l2r_planner.core.progress import Progress
from l2r_planner.core.settings import override
from l2r_planner.evaluation.evaluate import camera_driver, evaluate
from l2r_planner.learning.agent import Agent
from l2r_planner.sim.arrival.child import free_ports, serving
from l2r_planner.sim.worlds import open_worlds
from l2r_planner.store.run import Run


def bench_l2r(
    run: Run,
    tracks: Sequence[str],
    seeds: int,
    laps: int,
    out: Path,
    workers: Workers,
    progress: Progress,
) -> dict[str, Row]:
    agent = {"run": str(run.path), "generation": run.trained().number, "laps": laps}
    jobs = [
        Job(
            sim,
            "race",
            agent | {"sim": sim, "track": track, "seed": seed},
            out / "results" / f"{sim}-{n}-{seed}.json",
        )
        for sim in (L2R, BUILT_IN)
        for seed in range(seeds)
        for n, track in enumerate(tracks)
    ]
    groups = measured(jobs, {"race": race}, workers, progress)
    return {"in_process": _summary(groups[BUILT_IN]), "client": _summary(groups[L2R])}


def race(
    out: Path, run: str, generation: int, laps: int, sim: str, track: str, seed: int
) -> list[Row]:
    """Each race through the client has a server of its own, so several can run at once."""
    learned, ports = Run.open(Path(run)), free_ports()
    config = override(learned.config, {"sim.name": sim, "l2r.host": "127.0.0.1", **ports})
    driver = camera_driver(Agent(learned.generation(generation), config))
    plan = Plan(phase=Phase.RACE, track=track, seed=seed, laps=laps)
    with (
        serving(track, ports, seed) if sim == L2R else nullcontext(),
        open_worlds(config) as worlds,
    ):
        score, _ = evaluate(driver, worlds(track), plan)
    return [score.model_dump() | {"track": Path(track).stem, "seed": seed}]


def _summary(rows: list[Row]) -> Row:
    clean, segments = (sum(row[key] for row in rows) for key in ("clean_segments", "segments"))
    return {
        "races": len(rows),
        "success_pct": 100 * clean / segments,
        "faults": segments - clean,
        "speed_kph": mean(row["speed_kph"] for row in rows),
        "interruptions": sum(row["interruptions"] for row in rows),
        "rows": rows,
    }
