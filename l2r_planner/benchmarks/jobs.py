"""A benchmark's measurements: made on several cores, saved as they come, and not made twice."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from l2r_planner.benchmarks.pool import Workers, in_processes
from l2r_planner.core.errors import OutputError
from l2r_planner.core.progress import Progress
from l2r_planner.store.files import reading_json, write_json

Row = dict[str, Any]
Measures = Mapping[str, Callable[..., list[Row]]]
"""Each takes the benchmark's folder and a job's terms. They are listed longest first."""


class Job(NamedTuple):
    group: str
    """The row of a table that it adds to."""
    measure: str
    terms: dict[str, Any]
    path: Path


def measured(
    jobs: Sequence[Job], measures: Measures, workers: Workers, progress: Progress
) -> dict[str, list[Row]]:
    """Each group's rows. All training comes before the rest."""
    missing = [
        job for name in measures for job in jobs if job.measure == name and _saved(job) is None
    ]
    stages = [
        [job for job in missing if (job.measure == "train") is first] for first in (True, False)
    ]
    done = len(jobs) - len(missing)
    progress("Measurements", done, len(jobs))
    for count, _ in enumerate(in_processes(partial(_measure, measures), stages, workers), done + 1):
        progress("Measurements", count, len(jobs))
    groups: dict[str, list[Row]] = {}
    for job in jobs:
        groups.setdefault(job.group, []).extend(_saved(job) or [])
    return groups


def _measure(measures: Measures, job: Job) -> None:
    rows = measures[job.measure](job.path.parents[1], **job.terms)
    write_json(job.path, {"terms": job.terms, "rows": rows})


def _saved(job: Job) -> list[Row] | None:
    if not job.path.exists():
        return None
    with reading_json(job.path) as saved:
        for name, value in job.terms.items():
            if (before := saved["terms"].get(name)) != value:
                raise OutputError(f"{job.path} has {name} = {before}; give another --out")
        return list(saved["rows"])
