"""`l2r-planner bench verdicts` and `bench forgetting`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_writable, progress_bars, tables


def verdicts(
    out: options.BenchFolder = Path("runs/bench-verdicts"),
    faults: Annotated[int, Option(min=2, max=1000, help="Of each cause.")] = 20,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    as_json: options.AsJson = False,
) -> None:
    """Inject each cause of a fault, and count the report's verdicts."""
    from l2r_planner.benchmarks.verdicts import bench_verdicts

    check_writable(out / "results" / "first")
    with progress_bars() as progress:
        result = bench_verdicts(out, faults, ray or jobs, progress)
    answer(result, as_json, tables(result))


def forgetting(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")] = "starter",
    track: options.Track = "anglesey",
    decisions: Annotated[int, Option(min=1, max=5000, help="One every 2 s of a race.")] = 100,
    as_json: options.AsJson = False,
) -> None:
    """Forget the episodes that decisions cite, or as many others, and compare."""
    from l2r_planner.benchmarks.forgetting import bench_forgetting
    from l2r_planner.sim.worlds import check_tracks

    run = options.trained_run(agent, {})
    check_tracks(run.config, [track])
    with progress_bars() as progress:
        result = {"forgetting": bench_forgetting(run, track, decisions, progress)}
    answer(result, as_json, tables(result))
