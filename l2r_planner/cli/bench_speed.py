"""`l2r-planner bench latency` and `bench scale`."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument, Option

from l2r_planner.cli import options
from l2r_planner.cli.output import answer, note, tables
from l2r_planner.core.errors import ConfigError

_PARTS = ("retrieval", "growth", "starts")


def latency(
    agent: Annotated[str, Argument(help="A run's folder, or starter.")] = "starter",
    track: options.Track = "anglesey",
    frames: Annotated[int, Option(min=50, max=5000, help="Of a race; 0.6 MB each.")] = 1000,
    nodes: Annotated[bool, Option(help="Also across the nodes, if ROS is there.")] = True,
    as_json: options.AsJson = False,
) -> None:
    """From frame to command, beside the paper's networks and beside nodes that do nothing."""
    from l2r_planner.benchmarks.latency import in_process, race
    from l2r_planner.learning.agent import Agent
    from l2r_planner.sim.worlds import check_tracks, open_worlds

    run = options.trained_run(agent, {})
    check_tracks(run.config, [track])
    with open_worlds(run.config) as worlds:
        seen = race(timed := Agent(run.trained(), run.config), worlds(track), track, frames)
    result = {"in_process": (rows := in_process(timed, seen))}
    if nodes and _has_ros():
        from l2r_planner.ros.timing.chains import across_nodes

        result["nodes"] = across_nodes(run, seen, rows[1]["p50_ms"])
    answer(result | {"speedup_vs_paper": rows[1]["speedup"]}, as_json, tables(result))


def scale(
    part: Annotated[
        list[str] | None, Option("--part", help="Only retrieval, growth or starts.")
    ] = None,
    points: Annotated[int, Option(min=1000, max=100_000, help="The usual memory.")] = 40_000,
    most: Annotated[int, Option(min=1000, max=5_000_000, help="For retrieval.")] = 1_000_000,
    as_json: options.AsJson = False,
) -> None:
    """Retrieval, updates and the run on disk as the starter's memory grows, and starting up."""
    parts = [name.lower() for name in part or _PARTS]
    for name in set(parts) - set(_PARTS):
        raise ConfigError(f"there is no part {name!r}; choose from {', '.join(_PARTS)}")
    from l2r_planner.benchmarks import growth, retrieval

    run, result = options.trained_run("starter", {}), dict[str, list[dict[str, Any]]]()
    if "retrieval" in parts:
        result["retrieval"] = retrieval.bench_retrieval(run, [points, most])
    if "growth" in parts:
        with TemporaryDirectory(prefix="l2r-planner-") as name:
            result["growth"] = [growth.grown(run, Path(name, f"{n}"), n * points) for n in (1, 10)]
    if "starts" in parts:
        result["starts"] = [
            {"what": "--help", "ready_s": growth.help_s(), "worst_s": None, "mb": None}
        ]
        if _has_ros():
            from l2r_planner.ros.timing.starts import starts

            result["starts"] += starts(run)
    answer(result, as_json, tables(result))


def _has_ros() -> bool:
    if not find_spec("rclpy"):
        note("Without ROS, the nodes are left out.")
    return bool(find_spec("rclpy"))
