"""`l2r-planner evaluate`."""

import csv
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_writable, progress_bars
from l2r_planner.core.errors import ConfigError, OutputError


def evaluate(
    agent: Annotated[str, Argument(help="A run's folder, starter, or random, mpc or follower.")],
    track: options.Track,
    laps: options.Laps = 3,
    seed: options.Seed = 0,
    trace: Annotated[Path | None, Option(metavar="CSV", help="Write the car's path.")] = None,
    conditions: Annotated[
        str, Option(help="Harder than the reference: wet, delay, lost-frames, tilt or dusk.")
    ] = "reference",
    video: options.VideoFile = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Score an agent in this process, learning nothing."""
    from l2r_planner.core.plan import Phase, Plan
    from l2r_planner.core.settings import validated
    from l2r_planner.evaluation import evaluate as scoring
    from l2r_planner.evaluation.baselines import BASELINES
    from l2r_planner.learning.agent import Agent
    from l2r_planner.report.video import Video
    from l2r_planner.sim.conditions import conditions_named
    from l2r_planner.sim.limit import limit_kph
    from l2r_planner.sim.simulator import Simulator
    from l2r_planner.sim.tracks import load_track

    plan = validated(Plan, {"phase": Phase.RACE, "track": track, "seed": seed, "laps": laps})
    settings, circuit = options.given_settings(config, assignments), load_track(track)
    simulator = Simulator(circuit, conditions_named(conditions))
    if trace and trace.resolve() == Path(track).resolve():
        raise OutputError(f"{trace} is the circuit; give --trace another file")
    with ExitStack() as stack:
        if agent in BASELINES:
            if settings or video:
                raise ConfigError(f"the baseline {agent} has no settings, and no mask to film")
            driver = BASELINES[agent](seed)
        else:
            run = options.trained_run(agent, settings)
            learned = Agent(run.trained(), run.config)
            if film := stack.enter_context(closing(Video(video))) if video else None:
                film.show_memory(learned.mind)
            driver = scoring.camera_driver(learned, film.add if film else None)
        check_writable(trace, video)
        progress = stack.enter_context(progress_bars())
        score, rows = scoring.evaluate(driver, simulator, plan, progress)
    if trace:
        try:
            with trace.open("w", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([scoring.TraceRow._fields, *rows])
        except OSError as error:
            raise OutputError(f"cannot write {trace}: {error.strerror}") from error
    limit = limit_kph(circuit)
    answer(
        score.model_dump() | {"limit_kph": limit, "track_scale": circuit.scale},
        as_json,
        f"success     {score.success_pct:.1f}% ({score.clean_segments} of {score.segments} "
        f"segments)\nspeed       {score.speed_kph:.1f} km/h, {score.speed_kph / limit:.0%} of the "
        f"limit of {limit:.1f}\nclean laps  {score.laps}"
        + (f"\nscale       the file's circuit x {circuit.scale:g}" if circuit.scale != 1 else ""),
    )
