"""`l2r-planner bench NAME`."""

from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import typer
from typer import Option

from l2r_planner.cli import (
    bench_faults,
    bench_logs,
    bench_reasons,
    bench_sims,
    bench_speed,
    bench_subgoals,
    options,
)
from l2r_planner.cli.output import answer, check_writable, progress_bars, table

app = typer.Typer(help="Reproduce a published table.", no_args_is_help=True)
app.command()(bench_faults.faults)
app.command()(bench_logs.logs)
app.command()(bench_reasons.verdicts)
app.command()(bench_reasons.forgetting)
app.command()(bench_subgoals.subgoals)
app.command()(bench_speed.latency)
app.command()(bench_speed.scale)
app.command()(bench_sims.l2r)
app.command()(bench_sims.outside)


@app.command()
def racing(
    out: options.BenchFolder = Path("runs/bench-racing"),
    track: Annotated[
        list[str] | None, Option("--track", help="An unseen circuit; may be repeated [anglesey].")
    ] = None,
    part: Annotated[
        list[str] | None,
        Option(
            "--part", help="Only first-sight, practice, paper, deep-rl, ablations or robustness."
        ),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds, from 0.")] = 5,
    costly_seeds: Annotated[
        int, Option(min=1, max=100, help="How many of them train SAC, TQC and the 2-D latent.")
    ] = 5,
    spread: Annotated[
        int, Option(min=1, max=100, help="Circuits for each seed in ablations and robustness.")
    ] = 5,
    laps: Annotated[int, Option(min=1, max=100, help="Laps in each test.")] = 3,
    practice_steps: Annotated[int, Option(min=1, max=1_000_000, help="On each circuit.")] = 18_000,
    rl_steps: Annotated[int, Option(min=4, max=1_000_000, help="For SAC and TQC.")] = 40_000,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """The racing planner at first sight and after practice, beside its peers."""
    from l2r_planner.benchmarks.racing import PARTS, Programme, bench_racing
    from l2r_planner.benchmarks.racing_tables import sections, summary, tables
    from l2r_planner.core.presets import adjusted
    from l2r_planner.core.settings import preset
    from l2r_planner.sim.tracks import canonical_track, load_track

    settings = options.given_settings(config, assignments)
    adjusted(preset("racing"), settings)
    tracks = [canonical_track(each) for each in track or ["anglesey"]]
    for each in tracks:
        load_track(each)
    check_writable(out / "results" / "first")
    sizes = (seeds, costly_seeds, spread, laps, practice_steps, rl_steps)
    with progress_bars() as progress:
        programme = Programme(out, tracks, *sizes, settings, part or list(PARTS))
        groups = bench_racing(programme, ray or jobs, progress)
    figures = {
        title.lower(): {name: summary(rows) for name, rows in lines.items()}
        for title, lines in sections(groups).items()
    }
    answer(figures | {"rows": groups}, as_json, "\n\n".join(map(table, tables(groups))))


@app.command()
def paper(
    out: options.BenchFolder = Path("runs/bench-paper"),
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds, from 0.")] = 5,
    track: Annotated[
        list[str] | None,
        Option("--track", help="Unseen circuits: the first is raced, and masks are scored on all."),
    ] = None,
    laps: Annotated[int, Option(min=1, max=100, help="Laps in each test.")] = 3,
    checkpoints: Annotated[int, Option(min=1, max=100, help="Tests during training.")] = 10,
    peers: Annotated[bool, Option(help="Also measure SAC, Random and the MPC.")] = True,
    jobs: options.Jobs = 0,
    ray: options.Ray = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """The paper's Table I and Fig. 5: learn on Thruxton, race on Anglesey."""
    from l2r_planner.benchmarks.paper import FIGURE, bench_paper
    from l2r_planner.benchmarks.trial import Trial
    from l2r_planner.core.presets import adjusted
    from l2r_planner.core.settings import override, preset

    base = adjusted(preset("paper"), options.given_settings(config, assignments))
    trials = [
        Trial(override(base, {"training.seed": seed}), track or ["anglesey"], laps, checkpoints)
        for seed in range(seeds)
    ]
    check_writable(out / FIGURE)
    with progress_bars() as progress:
        result = bench_paper(trials, peers, out, ray or jobs, progress)
    answer(result, as_json, _paper_text(result))


def _paper_text(result: dict[str, Any]) -> str:
    rows = [["Agent", "Success", "By seed", "km/h", "Training crashes", "Training minutes"]]
    for name, agent in result["agents"].items():
        seeds, learns = agent["seeds"], "wall_s" in agent["seeds"][0]
        rows.append(
            [
                name,
                f"{agent['success_pct']:.1f}%",
                ", ".join(f"{each['score']['success_pct']:.0f}" for each in seeds),
                f"{agent['speed_kph']:.1f}",
                f"{mean(each['crashes'] for each in seeds):.0f}" if learns else "",
                f"{mean(each['wall_s'] for each in seeds) / 60:.1f}" if learns else "",
            ]
        )
    runs = result["agents"]["planner"]["seeds"]
    masks = [["Circuit", "Mask IoU", "Worst seed"]]
    for track in runs[0]["mask_iou"]:
        scores = [each["mask_iou"][track] for each in runs]
        masks.append([track, f"{mean(scores):.3f}", f"{min(scores):.3f}"])
    return (
        f"{table(rows)}\n\n{table(masks)}\n\nlimit: {result['limit_kph']:.1f} km/h\n"
        f"planner's peak memory: {max(each['peak_mb'] for each in runs):.0f} MB\n"
        f"success against steps: {result['figure']}"
    )


@app.command()
def simulator(
    track: Annotated[list[str] | None, Option("--track", help="Circuits to measure.")] = None,
    steps: Annotated[int, Option(min=1, max=100_000, help="Steps timed on each.")] = 2000,
    arrival: Annotated[
        Path | None, Option(metavar="TAR", help="Laps of Thruxton recorded in Arrival.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """The simulator's speed, its limit speeds, and its masks against Arrival's."""
    from l2r_planner.benchmarks.simulator import bench_simulator

    with progress_bars() as progress:
        result = bench_simulator(track or ["thruxton", "anglesey"], steps, arrival, progress)
    rows = [["Circuit", "Length (m)", "Limit (km/h)", "RGB steps a second"]]
    for circuit in result["circuits"]:
        name, length_m, limit_kph, rate = circuit.values()
        rows.append([name, f"{length_m:.0f}", f"{limit_kph:.1f}", f"{rate:.0f}"])
    masks = "".join(f"\n{name}: {value:.4g}" for name, value in result.get("arrival", {}).items())
    answer(result, as_json, table(rows) + masks)
