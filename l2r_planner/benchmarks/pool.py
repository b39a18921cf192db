"""Runs a benchmark's jobs on several cores."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

JobT = TypeVar("JobT")


def in_processes(
    measure: Callable[[JobT], None], stages: Sequence[Sequence[JobT]], count: int
) -> Iterator[None]:
    """Yields as each job ends. A stage starts when the one before it has ended."""
    # A new process for each job keeps their peaks of memory apart.
    context, ignore_ctrl_c = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with context.Pool(count, signal.signal, ignore_ctrl_c, maxtasksperchild=1) as pool:
        for stage in stages:
            yield from pool.imap_unordered(measure, stage)
