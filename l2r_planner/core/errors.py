"""Errors that a user can fix. Each message names the cause and the remedy."""

from importlib.util import find_spec


class PlannerError(Exception):
    """Base of every error that the command line reports as one message, without a traceback."""


class ConfigError(PlannerError):
    """A setting is unknown, out of range or in conflict with another."""


class CircuitError(PlannerError):
    """A circuit cannot be found, read or driven."""


class RunError(PlannerError):
    """A run directory is missing, damaged, in use or from a newer version."""


class GraphError(PlannerError):
    """A ROS node died, stayed silent or sent something unusable."""


class MissingDependencyError(PlannerError):
    """An optional package is not installed."""


def require(module: str, purpose: str, remedy: str) -> None:
    """Raise unless the top-level `module` can be imported."""
    if find_spec(module) is None:
        raise MissingDependencyError(f"{purpose} needs `{module}`, which is missing; {remedy}")
