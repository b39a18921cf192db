"""`l2r-planner bench l2r` and `bench outside`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_writable, progress_bars, table


def l2r(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")] = "starter",
    out: options.BenchFolder = Path("runs/bench-l2r"),
    track: Annotated[
        list[str] | None, Option("--track", help="A circuit; may be repeated [anglesey].")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds, from 0.")] = 5,
    laps: Annotated[int, Option(min=1, max=100, help="Laps in each race.")] = 3,
    frames: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Learn-to-Race's sample frames, to find the road in."),
    ] = None,
    jobs: Annotated[int, Option(min=1, max=256, help="Races at once.")] = 5,
    as_json: options.AsJson = False,
) -> None:
    """Races through the real l2r client in real time, beside the same ones in-process."""
    from l2r_planner.benchmarks.arrival_frames import front_iou
    from l2r_planner.benchmarks.l2r import bench_l2r
    from l2r_planner.sim.tracks import canonical_track
    from l2r_planner.sim.worlds import check_tracks

    run = options.trained_run(agent, {"sim.name": "l2r"})
    tracks = [canonical_track(each) for each in track or ["anglesey"]]
    check_tracks(run.config, tracks)
    check_writable(out / "results" / "first")
    more: dict[str, Any] = {}
    if frames:
        more["arrival_iou"] = front_iou(run.trained().segmenter(), frames, out / "frames.png")
    with progress_bars() as progress:
        ways = bench_l2r(run, tracks, seeds, laps, out, jobs, progress)
    more["speed_ratio"] = ways["client"]["speed_kph"] / ways["in_process"]["speed_kph"]
    rows = [["Path", "Races", "Success", "Faults", "km/h", "Interruptions"]]
    for name, way in ways.items():
        figures = "{races}|{success_pct:.1f}%|{faults}|{speed_kph:.1f}|{interruptions}"
        rows.append([name.replace("_", "-"), *figures.format(**way).split("|")])
    text = f"{table(rows)}\n\nspeed through the client: {more['speed_ratio']:.1%} of in-process"
    if frames:
        text += (
            f"\nIoU on Arrival's front frame: {more['arrival_iou']:.3f}; see {out / 'frames.png'}"
        )
    answer(ways | more, as_json, text)


def outside(
    out: options.BenchFolder = Path("runs/bench-outside"),
    sim: Annotated[
        list[str] | None, Option("--sim", help="May be repeated [carracing and metadrive].")
    ] = None,
    preset: Annotated[
        list[str] | None, Option("--preset", help="May be repeated [racing and paper].")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How many trainings, from seed 0.")] = 1,
    roads: Annotated[
        int | None, Option(min=1, max=1000, help="Unseen roads [100 in CarRacing, else 20].")
    ] = None,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn from nothing in CarRacing and MetaDrive, and drive roads that training never had."""
    from l2r_planner.benchmarks.outside import bench_outside, trials
    from l2r_planner.core import settings
    from l2r_planner.core.presets import adjusted

    given, presets = options.given_settings(config, assignments), preset or ["racing", "paper"]
    for name in presets:
        adjusted(settings.preset(name), given)
    chosen = trials(sim or ["carracing", "metadrive"], presets, seeds, roads, given)
    check_writable(out / "results" / "first")
    with progress_bars() as progress:
        result = bench_outside(chosen, out, ray or jobs, progress)
    rows = [["Run", "Steps", "Minutes", "Episodes", "Completed", "Return", "Least", "km/h"]]
    figures = (
        "{steps:,}|{train_minutes:.1f}|{episodes}|{completed_pct:.0f}%|"
        "{return_mean:.0f} +- {return_sd:.0f}|{return_least:.0f}|{speed_kph:.0f}"
    )
    rows += [[name, *figures.format(**each).split("|")] for name, each in result.items()]
    answer(result, as_json, table(rows))
