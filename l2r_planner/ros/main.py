"""`l2r-planner-node NAME --ros-args ...`: one node, or the stack, until it is told to stop."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from l2r_planner.core.errors import ConfigError, PlannerError
from l2r_planner.ros.environment import require_ros
from l2r_planner.ros.names import CONDUCTORS, EXECUTABLES, STACK, THINKERS
from l2r_planner.ros.transport import transport_variables

_ONLOOKER_NICENESS = 5  # It takes each frame at the same moment as the nodes that drive.


class _StopError(Exception):
    """A signal has come."""


def main() -> int:
    signals: list[int] = []

    def check() -> None:
        if signals:
            raise _StopError

    # Signals are only noted: the gate must still stop the car, and launch may send SIGINT twice.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        if name not in EXECUTABLES:
            raise ConfigError(f"there is no node {name!r}; choose from {', '.join(EXECUTABLES)}")
        require_ros()
        _serve(name, check)
    except PlannerError as error:
        sys.stderr.write(f"error: {error}\n")
        return error.exit_status
    return 0


def _serve(name: str, check: Callable[[], None]) -> None:
    from l2r_planner.ros.context import ros_context

    os.environ |= transport_variables()
    with ros_context(sys.argv), suppress(_StopError), ExitStack() as stack:

        def made(name: str, *arguments: Any) -> Any:
            module = import_module(f"l2r_planner.ros.nodes.{name}")
            node = getattr(module, name.title().replace("_", "") + "Node")(*arguments)
            stack.callback(node.destroy_node)
            stack.callback(node.close)
            return node

        if name in CONDUCTORS:
            return _conduct(name, made(name, check))
        nodes = [made(THINKERS[0] if name == STACK else name)]
        if name == STACK:
            nodes += [made(each) for each in nodes[0].options.stacked if each != THINKERS[0]]
        executor = _executor(name)
        stack.callback(executor.shutdown)  # Or it keeps the nodes, and their shared memory stays.
        if name == "black_box":
            os.nice(_ONLOOKER_NICENESS)
        for node in nodes:
            executor.add_node(node)
            stack.callback(node.set_active, False)  # The gate hears of it before any slow close.
            if node.options.autostart:
                node.start()
        gc.freeze()  # A collection would otherwise go through all that was imported.
        stack.callback(gc.unfreeze)
        while True:
            check()
            executor.spin_once(timeout_sec=0.05)


def _executor(name: str) -> Any:
    """Where rclpy has it, the one that does not rebuild its wait set for every message."""
    if name in (*THINKERS, "black_box") and find_spec("rclpy.experimental"):
        return import_module("rclpy.experimental").EventsExecutor()
    return import_module("rclpy.executors").SingleThreadedExecutor()


def _conduct(name: str, node: Any) -> None:
    from l2r_planner.ros.coaching import coach

    if name == "coach":
        coach(node)
    else:
        node.get_logger().info(node.play())


if __name__ == "__main__":
    sys.exit(main())
