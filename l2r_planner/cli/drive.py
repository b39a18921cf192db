"""`l2r-planner drive`."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, check_writable, progress_bars
from l2r_planner.core.errors import ConfigError

if TYPE_CHECKING:
    from l2r_planner.store.run import Run


def drive(
    track: options.Track,
    agent: Annotated[
        str | None, Argument(help="A run's folder. Without it, phases I and II come first.")
    ] = None,
    episodes: Annotated[int, Option(help="Races, with an update after each.")] = 2,
    steps: Annotated[int | None, Option(help="End each race after this many steps.")] = None,
    laps: options.Laps = 3,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Keep what is learned here; may be AGENT itself.")
    ] = None,
    realtime: Annotated[
        bool, Option("--realtime", help="The simulator does not wait for commands.")
    ] = False,
    video: options.VideoFile = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Race over the ROS 2 nodes, learning between episodes."""
    from l2r_planner.ros.environment import require_ros

    require_ros()
    from l2r_planner.report.video import Video
    from l2r_planner.ros.drive import drive as drive_graph
    from l2r_planner.ros.options import split_options
    from l2r_planner.sim.tracks import load_track

    race = {"track": track, "episodes": episodes, "laps": laps, "seed": seed, "learn": True}
    race |= {} if steps is None else {"steps": steps}
    graph, settings = split_options(
        options.given_settings(config, assignments)
        | {f"race.{name}": value for name, value in race.items()}
        | {"job": "race" if agent else "train"}
        | ({"realtime": True} if realtime else {})
    )
    if not agent:
        settings = {"training.tracks": track, "training.seed": seed} | settings
    load_track(track)
    with ExitStack() as stack:
        film = stack.enter_context(closing(Video(video))) if video else None
        check_writable(video)
        folder = out or Path(stack.enter_context(TemporaryDirectory(prefix="l2r-planner-")))
        run = _run_to_update(agent, folder, settings)
        result = drive_graph(run, graph, film, stack.enter_context(progress_bars()))
    p50, p99 = result.latency_ms.values()
    lines = [
        f"episode {number}: {score.summary}" for number, score in enumerate(result.scores, start=1)
    ]
    lines.append(
        f"updates: {result.updates}, {f'kept in {out}' if out else 'not kept (see --out)'}"
    )
    lines += [f"frame to command: p50 {p50:.1f} ms, p99 {p99:.1f} ms"] if p50 else []
    lines += [f"video: {video}"] if video else []
    scores = [score.model_dump() for score in result.scores]
    answer(asdict(result) | {"scores": scores}, as_json, "\n".join(lines))


def _run_to_update(agent: str | None, folder: Path, settings: dict[str, Any]) -> "Run":
    from l2r_planner.evaluation.baselines import BASELINES
    from l2r_planner.learning.start import run_to_train
    from l2r_planner.store.run import Run

    if not agent:
        return run_to_train(folder, settings)
    if agent in BASELINES:
        raise ConfigError(f"the baseline {agent} has no nodes; use `l2r-planner evaluate {agent}`")
    run = Run.open(Path(agent), settings)
    run.trained()
    return run if folder.resolve() == run.path.resolve() else run.copy_to(folder)
