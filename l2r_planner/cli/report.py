"""`l2r-planner report`."""

import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import log_options as log
from l2r_planner.cli import options
from l2r_planner.cli.output import answer, progress_bars
from l2r_planner.core.errors import ConfigError


def report(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")],
    out: Annotated[Path, Option(metavar="HTML", help="The page to write.")],
    path: Annotated[
        Path | None, Option("--log", metavar="LOG", help="Show this bag, black box or other log.")
    ] = None,
    track: Annotated[
        str | None, Option("--track", metavar="TRACK", help="Or evaluate here, and show that.")
    ] = None,
    laps: options.Laps = 3,
    seed: options.Seed = 0,
    conditions: options.Conditions = "reference",
    start: Annotated[float, Option(metavar="SECONDS", help="Of the log.")] = 0.0,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Likewise.")] = None,
    camera: log.Camera = None,
    command: log.Command = None,
    odometry: log.Odometry = None,
    rate: log.Rate = None,
    hold: log.Hold = 1.0,
    shift: log.Shift = None,
    sim: options.Sim = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Write one page of what a run has learned, and why it drove as it did."""
    started_s = time.monotonic()
    from l2r_planner.cli.output_files import PAGE, check_output
    from l2r_planner.core.ahead import ahead
    from l2r_planner.core.plan import Phase, Plan
    from l2r_planner.core.settings import validated
    from l2r_planner.core.wording import spaced
    from l2r_planner.evaluation.next_steps import REFERENCE, Origin
    from l2r_planner.evaluation.ticks import evaluated, logged
    from l2r_planner.learning.agent import Agent
    from l2r_planner.report.page import write_report
    from l2r_planner.sim.worlds import check_tracks, open_worlds

    if path and track:
        raise ConfigError("give --log or --track, not both")
    if not path and (start or end or camera or command or odometry or rate or shift):
        raise ConfigError(
            "--start, --end, --camera, --command, --odometry, --rate and --shift are for --log"
        )
    if not track and conditions.lower() != REFERENCE:
        raise ConfigError("--conditions is for --track")
    settings = options.given_settings(config, assignments, sim)
    run = options.trained_run(agent, settings)
    run.episode_count()
    check_output(out, PAGE, log=path, circuit=track, settings=config)
    topics: dict[str, Any] = {"camera": camera, "command": command, "odometry": odometry}
    reading = log.log_options(
        run.config.controls, rate, hold, run.chosen, shift, run.inherited, **topics
    )
    origin = Origin(agent, str(path or ""), track or "", settings, conditions.lower(), reading)
    with ExitStack() as stack:
        progress, ticks = stack.enter_context(progress_bars()), None
        if path:
            span_s = (start, math.inf if end is None else end)
            ticks = ahead(logged(run, path, reading, span_s, progress), 16)
        elif track:
            plan = validated(
                Plan, {"phase": Phase.RACE, "track": track, "seed": seed, "laps": laps}
            )
            harder = options.harder_conditions(conditions, run.config)
            check_tracks(run.config, [track])
            world = stack.enter_context(open_worlds(run.config, conditions=harder))(track)
            ticks = evaluated(Agent(run.trained(), run.config), world, plan, progress=progress)
        result = write_report(run, out, origin, ticks)
    wall_s = time.monotonic() - started_s
    lines = []
    for each in result["faults"]:
        lines.append(f"{each['time_s']:.1f} s, {spaced(each['fault'])}: {each['cause']}")
        lines += [f"  {text}" for text in (each["advice"], each["command"]) if text]
    lines.append(
        f"{out}: {result['steps']:,} steps, {result['bytes'] / 10**6:.1f} MB; took {wall_s:.0f} s"
    )
    answer(result | {"wall_s": wall_s}, as_json, "\n".join(lines))
