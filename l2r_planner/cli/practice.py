"""`l2r-planner practice`."""

import os
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, progress_bars


def practice(
    agent: Annotated[str, Argument(help="A racing run's folder, or starter.")],
    track: options.Track,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or AGENT itself.")],
    steps: Annotated[int, Option(min=1, max=1_000_000, help="Simulator steps, at most.")] = 18_000,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Draws the starts and the light.")] = 0,
    sources: options.Sources = None,
    subgoals: options.Subgoals = None,
    device: options.Device = None,
    sim: options.Sim = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn one circuit: remember its road, and lap by lap drive closer to the limit."""
    started_s = time.monotonic()
    from l2r_planner.learning.offer import check_usable, parts_of
    from l2r_planner.learning.practice import check_practicable, practise
    from l2r_planner.learning.start import check_sectors, has_demonstrations
    from l2r_planner.logs.dataset import Dataset
    from l2r_planner.sim.tracks import canonical_track
    from l2r_planner.sim.worlds import check_tracks
    from l2r_planner.store.files import PARTIAL_SUFFIX, replacing
    from l2r_planner.store.run import Run, is_run

    settings = options.given_settings(config, assignments, sim) | options.sector_settings(subgoals)
    settings |= {"training.device": device} if device else {}
    source = options.trained_run(agent, settings)
    if datasets := [Dataset.open(path) for path in sources or []]:
        check_usable(parts_of(datasets), source.config)
    elif source.config.subgoals.count:
        check_sectors(source.config, has_demonstrations(source))
    check_practicable(source)
    check_tracks(source.config, [track])

    from l2r_planner.learning.local import local_rig
    from l2r_planner.learning.weights import device_of

    device_of(source.config)
    # The mark lets the same command go on in a copy that it made, and was stopped in.
    mark, origin = out / f"practising{PARTIAL_SUFFIX}", os.fsencode(source.path.resolve())
    is_stopped = is_run(out) and mark.is_file() and mark.read_bytes() == origin
    run = Run.open(out, settings) if is_stopped else source.continued_in(out)
    if run is not source:
        with replacing(mark) as file:
            file.write(origin)
    scores, undone = [], run.trained().undone
    try:
        with progress_bars() as progress, local_rig(run, progress, save_config=False) as rig:
            if datasets:
                rig.learn_from(datasets, adds=True)
            for _, score, _ in practise(rig, canonical_track(track), steps, seed):
                scores.append(score)
                progress("Steps", sum(each.steps for each in scores), steps)
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from the last whole episode.")
        raise
    mark.unlink(missing_ok=True)
    generation = run.trained()
    laps_s = [time_s for score in scores for time_s in score.lap_times_s]
    result = {
        "steps": sum(score.steps for score in scores),
        "crashes": sum(score.infractions for score in scores),
        "wall_s": time.monotonic() - started_s,
        "driving_s": sum(score.time_s for score in scores),
        "lap_times_s": laps_s,
        "circuits": len(generation.racing_memory().places),
        "updates_undone": generation.undone - undone,
        "run": str(run.path),
    }
    lines = [
        f"{out}: {result['steps']:,} steps with {result['crashes']} faults; "
        f"took {result['wall_s']:.0f} s",
        f"clean laps  {', '.join(f'{time_s:.1f} s' for time_s in laps_s) or 'none'}",
        f"circuits remembered: {result['circuits']}; updates undone: {result['updates_undone']}",
    ]
    if not result["circuits"]:
        note("No circuit was learned: that takes a lap and a bend or two more, with no fault.")
    answer(result, as_json, "\n".join(lines))
