"""Starting and stopping rclpy."""

from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions

from l2r_planner.core.errors import ConfigError


@contextmanager
def ros_context(arguments: list[str]) -> Iterator[None]:
    """Signals are left to the caller, as rclpy's handlers would shut down before a last message."""
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise ConfigError(f"ROS cannot start: {error}") from error
    try:
        yield
    finally:
        rclpy.shutdown()
