"""Turns the tables of a launch file into a launch description."""

import atexit
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from l2r_planner.core.errors import ConfigError, GraphError
from l2r_planner.core.settings import read_settings
from l2r_planner.ros.checks import check_job
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.names import DRIVE, NAMESPACE, REPLAYED_DRIVE
from l2r_planner.ros.options import node_parameters, resolve, split_options
from l2r_planner.ros.topics import Topics, nodes_namespace
from l2r_planner.ros.transport import car_variables
from l2r_planner.store.run import Run

_RESPAWN_S = 0.5


class Argument(NamedTuple):
    """A launch argument, and the parameter that it sets when it is given."""

    parameter: str
    meaning: str
    in_training: str = ""
    """The parameter that it sets instead when the job is `train`."""


def graph_parameters(
    fixed: Mapping[str, Any], arguments: Mapping[str, Argument], given: Mapping[str, str]
) -> tuple[dict[str, Any], list[str]]:
    """Every node's parameters, checked before any node starts, and which nodes are needed."""
    settings = read_settings(Path(given["config"]).expanduser()) if given.get("config") else {}
    trains = (given.get("job", "").lower() or settings.get("job")) == "train"
    for name, each in arguments.items():
        if given.get(name):
            settings[(trains and each.in_training) or each.parameter] = given[name]
    settings |= fixed
    if out := settings.pop("out", None):
        settings["run"] = str(_copied(settings, Path(out).expanduser()))
    options, run = resolve(settings)
    check_job(options, run)
    return node_parameters(options, run), options.executables


def isolation(parameters: Mapping[str, Any]) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """The nodes' environment and remappings. What serves a real car has neither."""
    if parameters["job"] in ("record", "car", "trainer"):
        return {}, []
    remappings = [(DRIVE, REPLAYED_DRIVE)] if parameters["job"] == "replay" else []
    return simulation_variables(parameters["domain"]), remappings


def _car_variables(parameters: Mapping[str, Any], namespace: str) -> dict[str, str]:
    folder = TemporaryDirectory(prefix="l2r-planner-")
    atexit.register(folder.cleanup)
    options, _ = split_options({k: v for k, v in parameters.items() if k.startswith("vehicle.")})
    return car_variables(Topics.of(options.vehicle, namespace), namespace, Path(folder.name))


def _copied(settings: Mapping[str, Any], out: Path) -> Path:
    options, own = split_options(settings)
    if options.job != "practice":
        raise ConfigError("`out` is for job:=practice; a run is trained where `run` says")
    source = Run.open(options.run_path, own)
    check_job(options, source)
    return source.continued_in(out).path


def launch_description(
    executables: tuple[str, ...], fixed: Mapping[str, Any], arguments: Mapping[str, Argument]
) -> Any:
    """Starts those of `executables` that the job needs, and ends when one of them does.

    On a car a node that ends is started again, unless it has refused its parameters.
    """
    respawns = fixed.get("job") in ("car", "trainer")
    from launch import LaunchDescription
    from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
    from launch_ros.actions import Node
    from launch_ros.parameter_descriptions import ParameterValue

    def ended(event: Any, context: Any) -> Any:
        if context.is_shutdown or (respawns and event.returncode != ConfigError.exit_status):
            return None
        if event.returncode:  # Only an exception makes `ros2 launch` itself fail.
            raise GraphError(f"{event.process_name} ended with status {event.returncode}")
        return Shutdown(reason=f"{event.process_name} has finished")

    def nodes(context: Any) -> list[Any]:
        given = context.launch_configurations
        parameters, needed = graph_parameters(fixed, arguments, given)
        variables, remappings = isolation(parameters)
        namespace = given["namespace"]
        if respawns or parameters["vehicle.message"] != "none":
            namespace = nodes_namespace(namespace)
        if respawns:
            variables |= _car_variables(parameters, namespace)
        typed = {
            name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for name, value in parameters.items()
        }
        started = [
            Node(
                package="l2r_planner",
                executable=executable,
                namespace=namespace,
                parameters=[typed],
                additional_env=variables,
                remappings=remappings,
                output="screen",
                on_exit=ended,
                respawn=respawns,
                respawn_delay=_RESPAWN_S,
            )
            for executable in executables
            if executable in needed
        ]
        domain = variables.get("ROS_DOMAIN_ID")
        return (
            [LogInfo(msg=f"ROS_DOMAIN_ID={domain}, on this host"), *started] if domain else started
        )

    declared = {name: ("", each.meaning) for name, each in arguments.items()} | {
        "config": ("", "A YAML file of parameters, like those in config/"),
        "namespace": (NAMESPACE, "That of the nodes; for a vehicle, car1 puts them in /car1/l2r"),
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=meaning)
                for name, (default, meaning) in declared.items()
            ),
            OpaqueFunction(function=nodes),
        ]
    )
