"""`l2r-planner-node NAME --ros-args ...`: one node, until it is told to stop."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from l2r_planner.core.errors import ConfigError, PlannerError
from l2r_planner.ros.environment import require_ros, transport_variables
from l2r_planner.ros.names import NODES


class _StopError(Exception):
    """A signal has come."""


def main() -> int:
    signals: list[int] = []

    def check() -> None:
        if signals:
            raise _StopError

    # Signals are only noted: the planner must still brake, and launch may send SIGINT twice.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        if name not in NODES:
            raise ConfigError(f"there is no node {name!r}; choose from {', '.join(NODES)}")
        require_ros()
        _serve(name, check)
    except PlannerError as error:
        sys.stderr.write(f"error: {error}\n")
        return error.exit_status
    return 0


def _serve(name: str, check: Callable[[], None]) -> None:
    from rclpy.executors import SingleThreadedExecutor

    from l2r_planner.ros.coaching import coach
    from l2r_planner.ros.context import ros_context

    module = import_module(f"l2r_planner.ros.nodes.{name}")
    kind = getattr(module, name.title().replace("_", "") + "Node")
    os.environ |= transport_variables()
    with ros_context(sys.argv), suppress(_StopError):
        node = kind(check) if name in ("coach", "player") else kind()
        try:
            if name == "coach":
                return coach(node)
            if name == "player":
                node.get_logger().info(node.play())
                return None
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while True:
                check()
                executor.spin_once(timeout_sec=0.1)
        finally:
            node.close()
            node.destroy_node()


if __name__ == "__main__":
    sys.exit(main())
