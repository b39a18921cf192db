"""Runs a benchmark's jobs on this host's cores, or on a Ray cluster."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from l2r_planner.core.errors import ConfigError, require

JobT = TypeVar("JobT")
Workers = int | str
"""A count of processes, where 0 is one for each core; or the address of a Ray cluster."""


def in_processes(
    measure: Callable[[JobT], None], stages: Sequence[Sequence[JobT]], workers: Workers
) -> Iterator[None]:
    """Yields as each job ends. A stage starts when the one before it has ended."""
    if not any(stages):
        return
    if isinstance(workers, str):
        yield from _on_ray(measure, stages, workers)
        return
    count = min(workers or len(os.sched_getaffinity(0)), max(map(len, stages)))
    # A new process for each job keeps their peaks of memory apart.
    context, ignore_ctrl_c = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with context.Pool(count, signal.signal, ignore_ctrl_c, maxtasksperchild=1) as pool:
        for stage in stages:
            yield from pool.imap_unordered(measure, stage)


def _on_ray(
    measure: Callable[[JobT], None], stages: Sequence[Sequence[JobT]], address: str
) -> Iterator[None]:
    """Its hosts must have this package, and this working directory under the same path."""
    require("ray", "a cluster", "run `pip install '.[ray]'` in the checkout")
    import ray

    here = os.getcwd()

    def there(job: JobT) -> None:
        os.chdir(here)
        measure(job)

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise ConfigError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        for stage in stages:
            waiting = [ray.remote(max_calls=1)(there).remote(job) for job in stage]
            while waiting:
                (done,), waiting = ray.wait(waiting)
                try:
                    yield ray.get(done)
                except ray.exceptions.RayTaskError as error:
                    raise error.cause from None
    finally:
        ray.shutdown()
