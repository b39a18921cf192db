"""`l2r-planner bench faults`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, progress_bars, tables
from l2r_planner.core.errors import ConfigError

_PARTS = ("stops", "kills", "disk", "healthy", "soak")


def faults(
    part: Annotated[
        list[str] | None, Option("--part", help="Only stops, kills, disk, healthy or soak.")
    ] = None,
    vehicle: options.Vehicle = "twist_stamped",
    fault: Annotated[list[str] | None, Option("--fault", help="Only this row of stops.")] = None,
    repeats: Annotated[int, Option(min=1, max=1000, help="Of each fault.")] = 20,
    kills: Annotated[int, Option(min=1, max=10_000, help="Of the trainer, in an update.")] = 200,
    minutes: Annotated[
        float, Option(min=0.1, max=1440, help="Of the soak, and of healthy.")
    ] = 30.0,
    disk: Annotated[
        Path | None, Option(metavar="FOLDER", help="A small file system that may be filled.")
    ] = None,
    log: Annotated[
        Path | None, Option("--log", help="A real camera's log of a moving car, for healthy.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Break a car's graph in real time, and time its stops. It takes over an hour."""
    from l2r_planner.ros.environment import require_ros

    require_ros()
    from l2r_planner.benchmarks import false_stops
    from l2r_planner.ros.faults import soak, stops, updates

    parts = [name.lower() for name in part or _PARTS if part or disk or name != "disk"]
    for name in set(parts) - set(_PARTS):
        raise ConfigError(f"there is no part {name!r}; choose from {', '.join(_PARTS)}")
    if disk:
        updates.check_disk(disk)
    elif "disk" in parts:
        raise ConfigError("the part disk needs --disk, such as a tmpfs of 100 MB")
    elif not part:
        note("Without --disk, the part disk is left out.")
    given, result = {"vehicle.preset": vehicle}, dict[str, list[dict[str, Any]]]()
    with TemporaryDirectory(prefix="l2r-planner-") as name, progress_bars() as progress:
        if "stops" in parts:
            result["stops"] = stops.bench_stops(Path(name), given, repeats, fault or [], progress)
        if "kills" in parts:
            result["kills"] = updates.bench_kills(Path(name), given, kills, progress)
        if disk and "disk" in parts:
            result["disk"] = updates.bench_disk(Path(name), given, disk, repeats, progress)
        if "healthy" in parts:
            if log:
                result["healthy_log"] = [false_stops.logged_frames(log)]
            result["healthy"] = false_stops.healthy_drives(minutes, progress)
        if "soak" in parts:
            result |= soak.bench_soak(Path(name), given, minutes, progress)
    answer(result, as_json, tables(result))
