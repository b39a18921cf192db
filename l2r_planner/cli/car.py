"""`l2r-planner car`, `trainer` and `export`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note


def car(
    agent: Annotated[str, Argument(help="A run's folder, an export, or starter.")],
    vehicle: options.Vehicle = None,
    mode: Annotated[
        str | None, Option(help="shadow, steering or full [shadow, which sends nothing].")
    ] = None,
    top_mps: Annotated[float | None, Option(help="The cap on speed [2].")] = None,
    trainer: Annotated[str | None, Option(help="none, local or remote [none].")] = None,
    namespace: options.Namespace = "l2r",
    one_process: options.OneProcess = False,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Drive a real vehicle, in this shell's ROS domain, until Ctrl-C."""
    flags = {
        "vehicle.preset": vehicle,
        "gate.mode": mode,
        "gate.top_mps": top_mps,
        "car.trainer": trainer,
        "one_process": one_process or None,
    }
    given = options.given_settings(config, assignments)
    given |= {name: value for name, value in flags.items() if value is not None}
    _serve(given | {"job": "car", "run": agent}, namespace)


def trainer(
    run: Annotated[str, Argument(help="The run that the car's export was made from.")],
    namespace: options.Namespace = "l2r",
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Learn from a car on another host, and send it each new generation."""
    _serve(options.given_settings(config, assignments) | {"job": "trainer", "run": run}, namespace)


def export(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="A new folder.")],
    as_json: options.AsJson = False,
) -> None:
    """Copy what a car needs of a run: its settings, networks and memory."""
    generation = options.trained_run(agent, {}).copy_to(out, as_export=True).trained()
    size = generation.path.stat().st_size
    text = f"{out}: generation {generation.number}, {size / 10**6:.1f} MB"
    answer({"generation": generation.number, "bytes": size}, as_json, text)


def _serve(given: dict[str, Any], namespace: str) -> None:
    from l2r_planner.ros.car import serve_car
    from l2r_planner.ros.environment import require_ros
    from l2r_planner.ros.options import resolve

    require_ros()
    graph, run = resolve(given)
    with suppress(KeyboardInterrupt):
        serve_car(graph, run, namespace)
    note("Stopped.")
