"""`l2r-planner evaluate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, progress_bars
from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.core.config import Config
    from l2r_planner.core.plan import Score
    from l2r_planner.sim.world import CircuitWorld


def evaluate(
    agent: Annotated[str, Argument(help="A run's folder, starter, or random, mpc or follower.")],
    track: options.Track,
    laps: options.Laps = 3,
    seed: options.Seed = 0,
    trace: Annotated[Path | None, Option(metavar="CSV", help="Write the car's path.")] = None,
    conditions: options.Conditions = "reference",
    video: options.VideoFile = None,
    sim: options.Sim = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Score an agent in this process, learning nothing."""
    from l2r_planner.cli.output_files import RACE_TRACE, VIDEO, check_output, write_csv
    from l2r_planner.core.plan import Phase, Plan
    from l2r_planner.core.settings import validated
    from l2r_planner.evaluation import evaluate as scoring
    from l2r_planner.evaluation.baselines import BASELINES
    from l2r_planner.learning.agent import Agent
    from l2r_planner.report.video import filming
    from l2r_planner.sim.world import CircuitWorld
    from l2r_planner.sim.worlds import check_tracks, open_worlds

    plan = validated(Plan, {"phase": Phase.RACE, "track": track, "seed": seed, "laps": laps})
    settings = options.given_settings(config, assignments, sim)
    run = None if options.is_baseline(agent) else options.trained_run(agent, settings)
    chosen = run.config if run else _baseline_config(agent, settings, bool(video))
    harder = options.harder_conditions(conditions, chosen)
    if trace and chosen.sim.is_outside:
        raise ConfigError(f"--trace needs a map, and {chosen.sim.name} gives none")
    check_tracks(chosen, [track])
    check_output(trace, RACE_TRACE, circuit=track, settings=config, video=video)
    check_output(video, VIDEO, circuit=track, settings=config)
    with ExitStack() as stack:
        if run:
            learned = Agent(run.trained(), run.config)
            if film := stack.enter_context(filming(video)) if video else None:
                film.show_memory(learned.mind)
            driver = scoring.camera_driver(learned, film.add if film else None)
        else:
            driver = BASELINES[agent](seed)
        world = stack.enter_context(open_worlds(chosen, conditions=harder))(track)
        score, rows = scoring.evaluate(driver, world, plan, stack.enter_context(progress_bars()))
    if trace:
        write_csv(trace, scoring.TraceRow._fields, rows)
    more, text = _on_circuit(score, world) if isinstance(world, CircuitWorld) else _outside(score)
    answer(score.model_dump() | more, as_json, text)


def _baseline_config(agent: str, settings: dict[str, Any], films: bool) -> "Config":
    from l2r_planner.core.config import BUILT_IN, L2R, Config
    from l2r_planner.core.settings import override
    from l2r_planner.sim.worlds import sim_defaults

    if films or not all(name.startswith(("sim.", "l2r.")) for name in settings):
        raise ConfigError(f"the baseline {agent} has no settings, and no mask to film")
    config = override(Config(), settings)
    config = override(config, sim_defaults(config.sim, racing=False))
    if config.sim.name not in (BUILT_IN, L2R) and agent != "random":
        raise ConfigError(
            f"the baseline {agent} knows only our full-size car; it cannot drive {config.sim.name}"
        )
    return config


def _on_circuit(score: "Score", world: "CircuitWorld") -> tuple[dict[str, Any], str]:
    from l2r_planner.sim.limit import limit_kph

    limit = limit_kph(world.circuit) / world.build.scale.time
    scale = world.circuit.scale / world.build.scale.length
    lines = [
        f"success     {score.success_pct:.1f}% ({score.clean_segments} of {score.segments} "
        "segments)",
        f"speed       {score.speed_kph:.1f} km/h, {score.speed_kph / limit:.0%} of the limit of "
        f"{limit:.1f}",
        f"clean laps  {score.laps}",
    ]
    lines += [f"scale       the file's circuit x {scale:g}"] if scale != 1 else []
    lines += [f"interrupted {score.interruptions} times"] if score.interruptions else []
    return {"limit_kph": limit, "track_scale": scale}, "\n".join(lines)


def _outside(score: "Score") -> tuple[dict[str, Any], str]:
    return {"limit_kph": None}, (
        f"route       {'completed' if score.clean_segments else 'not completed'} in "
        f"{score.time_s:.1f} s, with {score.infractions} faults\n"
        f"speed       {score.speed_kph:.1f} km/h\nreturn      {score.env_return:.1f}"
    )
