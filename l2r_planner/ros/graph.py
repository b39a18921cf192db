"""The whole graph from one Python process, which is its coach."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from l2r_planner.core.progress import Progress, silent
from l2r_planner.ros.checks import check_job
from l2r_planner.ros.context import ros_context
from l2r_planner.ros.environment import simulation_variables
from l2r_planner.ros.nodes.coach import CoachNode
from l2r_planner.ros.options import GraphOptions, node_parameters
from l2r_planner.ros.processes import NodeProcesses, parameter_arguments
from l2r_planner.ros.transport import transport_variables
from l2r_planner.store.run import Run


@contextmanager
def simulated_graph(
    run: Run, options: GraphOptions, progress: Progress = silent
) -> Iterator[CoachNode]:
    """Start the other nodes, one process each, and stop them afterwards."""
    check_job(options, run)
    os.environ |= simulation_variables(options.domain) | transport_variables()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="l2r-planner-")))
        arguments = parameter_arguments(node_parameters(options, run), folder)
        nodes = NodeProcesses(
            [name for name in options.executables if name != "coach"], arguments, folder
        )
        stack.enter_context(closing(nodes))
        stack.enter_context(ros_context(arguments))
        coach = CoachNode(nodes.check, progress)
        stack.callback(coach.destroy_node)
        yield coach
        nodes.close()
        nodes.check(failed_only=True)  # A bag or an episode is written last, and may fail then.
