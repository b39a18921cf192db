"""`l2r-planner bench logs`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_bench_folder, note, progress_bars, tables

_OWN_PARTS = ["laps", "own-bag", "big-bag"]


def logs(
    data: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Has arrival/, camvid/ and donkeycar/; see docs/results.md."),
    ] = None,
    part: Annotated[
        list[str] | None,
        Option("--part", help="Only laps, arrival, camvid, tub, own-bag or big-bag."),
    ] = None,
    out: options.BenchFolder = Path("runs/bench-logs"),
    track: Annotated[
        list[str] | None, Option("--track", help="For the laps; may be repeated [anglesey].")
    ] = None,
    preset: Annotated[
        list[str] | None, Option("--preset", help="For the laps [imitation and racing].")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Races after those laps, from seed 0.")] = 5,
    gigabytes: Annotated[float, Option(min=0.01, max=1000, help="The big bag's size.")] = 10.0,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn from real and simulated logs, and time their import and replay."""
    from l2r_planner.benchmarks.logs import PARTS, bench_logs
    from l2r_planner.core import settings
    from l2r_planner.sim.tracks import canonical_track, load_track

    tracks, presets = (
        list(map(canonical_track, track or ["anglesey"])),
        preset or ["imitation", "racing"],
    )
    for name in tracks:
        load_track(name)
    for name in presets:
        settings.preset(name)
    if not (part or data):
        note("Without --data, the parts arrival, camvid and tub are left out.")
    check_bench_folder(out)
    terms = {"tracks": tracks, "presets": presets, "seeds": seeds, "gigabytes": gigabytes}
    with progress_bars() as progress:
        result = bench_logs(
            part or (PARTS if data else _OWN_PARTS), data, terms, out, ray or jobs, progress
        )
    answer(result, as_json, tables(result))
