"""How long jobs tell a caller where they are. Library code never prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a job's name, the units done and the units in all."""


def silent(job: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
