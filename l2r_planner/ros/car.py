"""The job behind `l2r-planner car`: the nodes of car.launch.py or trainer.launch.py."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from l2r_planner.ros.checks import check_job
from l2r_planner.ros.options import GraphOptions, node_parameters
from l2r_planner.ros.processes import NodeProcesses, parameter_arguments
from l2r_planner.ros.topics import Topics, nodes_namespace
from l2r_planner.ros.transport import car_variables
from l2r_planner.store.run import Run

_LOOK_S = 0.5


@contextmanager
def car_nodes(
    options: GraphOptions, run: Run, namespace: str, logs: Path | None = None
) -> Iterator[NodeProcesses]:
    """In this shell's domain. Without a folder for `logs`, they go to standard error."""
    check_job(options, run)
    namespace = nodes_namespace(namespace)
    topics = Topics.of(options.vehicle, namespace)
    with TemporaryDirectory(prefix="l2r-planner-") as folder:
        arguments = parameter_arguments(node_parameters(options, run), Path(folder))
        arguments += ["-r", f"__ns:={namespace}"]
        variables = car_variables(topics, namespace, Path(folder))
        with closing(NodeProcesses(options.executables, arguments, logs, variables)) as nodes:
            yield nodes


def serve_car(options: GraphOptions, run: Run, namespace: str) -> None:
    """Until interrupted. A node that ends is started again, unless it refused its parameters."""
    with car_nodes(options, run, namespace) as nodes:
        while True:
            time.sleep(_LOOK_S)
            nodes.check(failed_only=True)
            nodes.restart()
