"""`l2r-planner drive`."""

import math
import os
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, progress_bars
from l2r_planner.core.errors import ConfigError


def drive(
    track: options.Track,
    agent: Annotated[
        str | None, Argument(help="A run's folder, or starter, which is the default.")
    ] = None,
    episodes: Annotated[int | None, Option(help="Races, with an update after each [2].")] = None,
    steps: Annotated[int | None, Option(help="End each race after this many steps.")] = None,
    laps: Annotated[int | None, Option(help="Laps in a race [3].")] = None,
    seed: Annotated[int | None, Option(help="Draws the starts and the light [0].")] = None,
    practice: Annotated[
        bool, Option("--practice", help="Let the car go a little faster than it has survived.")
    ] = False,
    preset: Annotated[
        str | None, Option(help="In place of AGENT: first learn phases I and II of this preset.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Keep what is learned here; may be AGENT itself.")
    ] = None,
    realtime: Annotated[
        bool, Option("--realtime", help="The simulator does not wait for commands.")
    ] = False,
    record: Annotated[
        Path | None, Option(metavar="BAG", help="Write the topics to a new MCAP bag.")
    ] = None,
    vehicle: options.Vehicle = None,
    one_process: options.OneProcess = False,
    domain: Annotated[
        int | None,
        Option(min=0, max=232, help="Join this ROS domain [a free one, not the shell's]."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="HTML", help="Write a report of these races.")
    ] = None,
    video: options.VideoFile = None,
    sim: options.Sim = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Race over the ROS 2 nodes, learning between episodes."""
    from l2r_planner.ros.environment import require_ros

    require_ros()
    from l2r_planner.cli.output_files import PAGE, VIDEO, check_output
    from l2r_planner.core.presets import implied_preset
    from l2r_planner.evaluation.next_steps import Origin
    from l2r_planner.evaluation.ticks import logged
    from l2r_planner.learning.start import run_to_train
    from l2r_planner.logs.folders import check_new_bag
    from l2r_planner.logs.log import LogOptions
    from l2r_planner.report.page import write_report
    from l2r_planner.report.video import filming
    from l2r_planner.ros.drive import drive as drive_graph
    from l2r_planner.ros.options import implied_sim, split_options
    from l2r_planner.sim.worlds import check_tracks
    from l2r_planner.store.run import STARTER, STARTER_PATH

    if agent and preset:
        raise ConfigError(f"{agent} has its preset already; give AGENT or --preset, not both")
    given = options.given_settings(config, assignments, sim)
    trains = not agent and bool(preset or implied_preset(given) == "paper")
    race = {"track": track, "episodes": episodes, "steps": steps, "laps": laps, "seed": seed}
    flags = {f"race.{name}": value for name, value in race.items() if value is not None}
    switches = {"realtime": realtime, "race.practice": practice, "one_process": one_process}
    flags |= {name: True for name, on in switches.items() if on}
    flags |= {"vehicle.preset": vehicle} if vehicle else {}
    flags |= {} if domain is None else {"domain": domain}
    fixed = {"job": "train" if trains else "race", "race.learn": True}
    record = record or (Path(str(bag)).expanduser() if (bag := given.get("record.bag")) else None)
    for path, kind in ((report, PAGE), (video, VIDEO)):
        check_output(path, kind, run=out, bag=record, circuit=track, settings=config)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="l2r-planner-")))
        bag = record or (report and scratch / "bag")
        flags |= {"record.bag": str(bag)} if bag else {}
        graph, settings = split_options({"race.episodes": 2} | given | flags | fixed)
        if record:
            check_new_bag(record)
        folder = out or scratch / "run"
        if trains:
            own = {"training.tracks": track, "training.seed": graph.race.seed}
            run = run_to_train(folder, own | implied_sim(graph, folder) | settings, preset)
        else:
            source = options.trained_run(agent or str(STARTER_PATH), settings)
            check_tracks(source.config, [track])
            run = source.continued_in(folder)
        progress = stack.enter_context(progress_bars())
        with filming(video) if video else nullcontext() as film:
            result = drive_graph(run, graph, film, progress)
        if report:
            reading = LogOptions(controls=run.config.controls, named=run.chosen)
            ticks = logged(run, Path(graph.record.bag).expanduser(), reading, (0, math.inf))
            kept = os.path.abspath(out) if out else "" if trains else agent or STARTER
            origin = Origin(kept, str(record or ""), track, settings, reading=reading)
            write_report(run, report, origin, ticks)
    p50, p99 = result.latency_ms.values()
    lines = [
        f"episode {number}: {score.summary}; clean laps: {score.laps}"
        for number, score in enumerate(result.scores, start=1)
    ]
    lines.append(
        f"updates: {result.updates}, {f'kept in {out}' if out else 'not kept (see --out)'}"
    )
    lines += [f"frame to command: p50 {p50:.1f} ms, p99 {p99:.1f} ms"] if p50 else []
    lines += [f"video: {video}"] if video else []
    lines += [f"bag: {record}"] if record else []
    lines += [f"report: {report}"] if report else []
    scores = [score.model_dump() for score in result.scores]
    answer(asdict(result) | {"scores": scores}, as_json, "\n".join(lines))
