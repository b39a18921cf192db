"""`l2r-planner train`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from l2r_planner.cli.options import (
    TRACK_FORMS,
    AsJson,
    Assignments,
    ConfigFile,
    Device,
    Sim,
    Sources,
    Subgoals,
    given_settings,
    sector_settings,
)
from l2r_planner.cli.output import answer, note, progress_bars
from l2r_planner.core.progress import Progress

if TYPE_CHECKING:
    from l2r_planner.learning.schedule import Tally
    from l2r_planner.learning.start import Start
    from l2r_planner.logs.dataset import Dataset


def train(
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or a run to go on with.")],
    preset: Annotated[
        str | None,
        Option(help="racing, paper or imitation [racing; with only --from, what suits]."),
    ] = None,
    sources: Sources = None,
    subgoals: Subgoals = None,
    track: Annotated[
        list[str] | None,
        Option("--track", metavar="TRACK", help=f"One of {TRACK_FORMS}; may be repeated."),
    ] = None,
    steps: Annotated[int | None, Option(help="Simulator steps in all phases.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same run.")] = None,
    device: Device = None,
    sim: Sim = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Learn from scratch or from logs, or go on where a stopped run left off."""
    started_s = time.monotonic()
    from l2r_planner.learning.coverage import coverage
    from l2r_planner.logs.dataset import Dataset

    flags: dict[str, Any] = {
        "training.tracks": track or None,
        "training.steps": steps,
        "training.seed": seed,
    }
    settings = given_settings(config, assignments, sim) | sector_settings(subgoals)
    flags |= {"training.device": device}
    settings |= {name: value for name, value in flags.items() if value is not None}
    datasets = [Dataset.open(path) for path in sources or []]
    try:
        with progress_bars() as progress:
            start = _start(out, datasets, settings, preset, progress)
            tally = _train(start, datasets, progress)
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from the last whole episode.")
        raise
    run = start.run
    shown = coverage(run) if datasets else None
    wall_s, total = time.monotonic() - started_s, tally.steps + tally.demo_steps
    lines = [
        f"{out}: {total:,} steps in {tally.episodes} episodes with {tally.crashes} crashes; "
        f"took {wall_s:.0f} s",
        *start.notes,
        *(f"missing: {each}" for each in (shown.missing if shown else [])),
    ]
    answer(
        tally.model_dump(include={"demo_steps", "crashes", "episodes", "generation"})
        | {
            "steps": total,
            "wall_s": wall_s,
            "driving_s": tally.driving_s / run.config.scale.time,
            "notes": start.notes,
            "run": str(run.path),
            "planner": run.config.planner.kind,
        }
        | ({"coverage": asdict(shown)} if shown else {}),
        as_json,
        "\n".join(lines),
    )


def _start(
    out: Path,
    datasets: list["Dataset"],
    settings: dict[str, Any],
    preset: str | None,
    progress: Progress,
) -> "Start":
    from l2r_planner.learning.start import Start, run_to_train
    from l2r_planner.sim.worlds import check_tracks

    if datasets:
        from l2r_planner.learning.from_logs import start_from

        start = start_from(out, datasets, settings, preset, progress)
    else:
        start = Start(run_to_train(out, settings, preset))
    if (config := start.run.config).training.steps:
        check_tracks(config, config.training.tracks)
    return start


def _train(start: "Start", datasets: list["Dataset"], progress: Progress) -> "Tally":
    from l2r_planner.learning import loop
    from l2r_planner.learning.from_logs import learn_again
    from l2r_planner.learning.local import local_rig

    config = start.run.config
    if start.replaces:
        learn_again(start, datasets, progress)
    with local_rig(start.run, progress) as rig:
        if datasets and not start.replaces:
            rig.learn_from(datasets, networks=start.networks)
        for _, _, tally in loop.train(rig, config):
            progress("Steps", tally.steps, config.training.steps)
        return rig.update()
