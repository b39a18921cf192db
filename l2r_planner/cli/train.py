"""`l2r-planner train`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from l2r_planner.cli.options import (
    TRACK_FORMS,
    AsJson,
    Assignments,
    ConfigFile,
    Sim,
    given_settings,
)
from l2r_planner.cli.output import answer, note, progress_bars


def train(
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or a run to go on with.")],
    preset: Annotated[str | None, Option(help="racing (the default) or paper.")] = None,
    track: Annotated[
        list[str] | None,
        Option("--track", metavar="TRACK", help=f"One of {TRACK_FORMS}; may be repeated."),
    ] = None,
    steps: Annotated[int | None, Option(help="Simulator steps in all phases.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same run.")] = None,
    sim: Sim = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Learn from scratch, or go on where a stopped run left off."""
    started_s = time.monotonic()
    from l2r_planner.learning.start import run_to_train
    from l2r_planner.sim.worlds import check_tracks

    flags = {"training.tracks": track or None, "training.steps": steps, "training.seed": seed}
    settings = given_settings(config, assignments, sim)
    settings |= {name: value for name, value in flags.items() if value is not None}
    run = run_to_train(out, settings, preset)
    training = run.config.training
    check_tracks(run.config, training.tracks)

    from l2r_planner.learning import loop
    from l2r_planner.learning.local import local_rig

    try:
        with progress_bars() as progress, local_rig(run, progress) as rig:
            for _, _, tally in loop.train(rig, run.config):
                progress("Steps", tally.steps, training.steps)
            tally = rig.update()
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from the last whole episode.")
        raise
    wall_s = time.monotonic() - started_s
    answer(
        tally.model_dump(include={"steps", "crashes", "episodes", "generation"})
        | {"wall_s": wall_s, "run": str(run.path)},
        as_json,
        f"{out}: {tally.steps:,} steps in {tally.episodes} episodes with {tally.crashes} crashes; "
        f"took {wall_s:.0f} s",
    )
