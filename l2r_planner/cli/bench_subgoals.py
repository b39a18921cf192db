"""`l2r-planner bench subgoals`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_bench_folder, note, progress_bars, tables

_PARTS = "arrival, racing, familiarity, pointmaze, ball, ball-pictures, ant-target or ant-maze"


def subgoals(
    part: Annotated[list[str] | None, Option("--part", help=f"Only {_PARTS}.")] = None,
    data: Annotated[Path | None, Option(metavar="FOLDER", help="Has arrival/.")] = None,
    out: options.BenchFolder = Path("runs/bench-subgoals"),
    track: options.Track = "anglesey",
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds, from 0.")] = 3,
    steps: Annotated[
        int | None, Option(min=1, max=10**9, help="For each learner [the task's own].")
    ] = None,
    trajectories: Annotated[
        int | None, Option(min=1, max=1000, help="Demonstrations [the task's own].")
    ] = None,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    as_json: options.AsJson = False,
) -> None:
    """Sub-goals in racing and in the paper's tasks. The ants and ball-pictures must be named."""
    from l2r_planner.benchmarks.subgoals import Programme, bench_subgoals
    from l2r_planner.sim.tracks import canonical_track, load_track

    load_track(track)
    if not (part or data):
        note("Without --data, the part arrival is left out.")
    usual = [*["arrival"] * bool(data), "racing", "familiarity", "pointmaze", "ball"]
    check_bench_folder(out)
    budget = {name: n for name, n in (("steps", steps), ("trajectories", trajectories)) if n}
    with progress_bars() as progress:
        programme = Programme(out, data, canonical_track(track), seeds, budget)
        result = bench_subgoals(
            [name.lower() for name in part or usual], programme, ray or jobs, progress
        )
    answer(result, as_json, tables(result))
