"""`l2r-planner train`."""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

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
from l2r_planner.core.errors import ConfigError


def train(
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or a run to go on with.")],
    preset: Annotated[
        str | None, Option(help="racing, paper or imitation [racing; with only --from, imitation].")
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
    from l2r_planner.learning.offer import check_usable, parts_of, settings_from
    from l2r_planner.learning.start import run_to_train
    from l2r_planner.logs.dataset import Dataset
    from l2r_planner.sim.worlds import check_tracks

    flags: dict[str, Any] = {
        "training.tracks": track or None,
        "training.steps": steps,
        "training.seed": seed,
    }
    settings = sector_settings(subgoals) | given_settings(config, assignments, sim)
    flags |= {"training.device": device}
    settings |= {name: value for name, value in flags.items() if value is not None}
    datasets = [Dataset.open(path) for path in sources or []]
    run = run_to_train(
        out, settings, preset, partial(settings_from, datasets) if datasets else None
    )
    training = run.config.training
    check_tracks(run.config, training.tracks if training.steps else [])
    if datasets:
        check_usable(parts_of(datasets), run.config)
    elif not training.steps and run.current() is None:
        raise ConfigError(f"{out} was begun with --from; give that again to go on with it")

    from l2r_planner.learning import loop
    from l2r_planner.learning.local import local_rig

    try:
        with progress_bars() as progress, local_rig(run, progress) as rig:
            if datasets:
                rig.learn_from(datasets)
            for _, _, tally in loop.train(rig, run.config):
                progress("Steps", tally.steps, training.steps)
            tally = rig.update()
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from the last whole episode.")
        raise
    shown = coverage(run) if datasets else None
    wall_s, total = time.monotonic() - started_s, tally.steps + tally.demo_steps
    lines = [
        f"{out}: {total:,} steps in {tally.episodes} episodes with {tally.crashes} crashes; "
        f"took {wall_s:.0f} s",
        *(f"missing: {each}" for each in (shown.missing if shown else [])),
    ]
    answer(
        tally.model_dump(include={"demo_steps", "crashes", "episodes", "generation"})
        | {
            "steps": total,
            "wall_s": wall_s,
            "run": str(run.path),
            "planner": run.config.planner.kind,
        }
        | ({"coverage": asdict(shown)} if shown else {}),
        as_json,
        "\n".join(lines),
    )
