"""Errors that a user can fix. Each message names the cause and the remedy."""

from importlib.util import find_spec


class PlannerError(Exception):
    """Base of every error that the command line reports as one message, without a traceback."""

    exit_status = 2


class ConfigError(PlannerError):
    """A setting is unknown, out of range or in conflict with another."""


class CircuitError(PlannerError):
    """A circuit cannot be found, read or driven."""


class RunError(PlannerError):
    """A run directory is missing, damaged, in use or from a newer version."""


class DamageError(RunError):
    """A stored file is missing, or is not as it was written."""


class LogError(PlannerError):
    """A log cannot be read, or lacks what the job needs."""


class DatasetError(PlannerError):
    """A dataset or a label file is missing, unclear, or lacks what the job needs."""


class OutputError(PlannerError):
    """A trace, video or result cannot be written."""


class GraphError(PlannerError):
    """A ROS node died or stayed silent."""

    exit_status = 1


class SimulatorError(PlannerError):
    """A simulator that is not ours cannot be reached, or does not do as it was asked."""

    exit_status = 1


class MessageError(PlannerError):
    """A message or a picture cannot be used."""


class MissingDependencyError(PlannerError):
    """An optional package is not installed."""


def require(module: str, purpose: str, remedy: str) -> None:
    """Raise unless the top-level `module` can be imported."""
    if find_spec(module) is None:
        raise MissingDependencyError(f"{purpose} needs `{module}`, which is missing; {remedy}")
