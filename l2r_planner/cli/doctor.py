"""`l2r-planner doctor`."""

from typing import Annotated

import typer
from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer


def doctor(
    agent: Annotated[str, Argument(help="A run's folder, an export, or starter [starter].")] = "",
    vehicle: options.Vehicle = None,
    namespace: options.Namespace = "l2r",
    seconds: Annotated[float, Option(min=1, max=120, help="How long to listen.")] = 4.0,
    wheels_up: Annotated[
        bool, Option("--wheels-up", help="Steer a standing car left, and ask what it did.")
    ] = False,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the install and a live graph, or a vehicle's topics. Exits with 1 if one fails."""
    from l2r_planner.ros.doctor.install import check_install
    from l2r_planner.ros.options import resolve

    given = options.given_settings(config, assignments)
    given |= {"vehicle.preset": vehicle} if vehicle else {}
    graph, run = resolve(given | {"job": "car", "run": agent, "car.trainer": "none"})
    findings = list(check_install(run))
    if not any(each.check == "ros" and each.level == "failed" for each in findings):
        from l2r_planner.ros.doctor.visit import visit

        planned = (
            (graph, run.config) if any(name.startswith("vehicle.") for name in given) else None
        )
        findings += visit(namespace, planned, seconds, _saw_left if wheels_up else None)
    is_well = all(each.level != "failed" for each in findings)
    lines = (f"{each.level:9}  {each.check:13}  {each.text}" for each in findings)
    answer(
        {"ok": is_well, "checks": [each._asdict() for each in findings]}, as_json, "\n".join(lines)
    )
    raise typer.Exit(0 if is_well else 1)


def _saw_left() -> bool:
    return typer.confirm("Did the front wheels turn to the car's left?", err=True)
