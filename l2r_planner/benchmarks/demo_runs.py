"""What `import` and `train --from` do, for benchmarks."""

import shutil
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from l2r_planner.core.progress import silent
from l2r_planner.learning.local import local_rig
from l2r_planner.learning.offer import settings_from
from l2r_planner.learning.start import run_to_train
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.importing import import_log
from l2r_planner.logs.log import LogOptions
from l2r_planner.store.run import Run


def fresh(folder: Path) -> Path:
    """Without what a measurement that was stopped has left."""
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def imported(log: Path, out: Path) -> Dataset:
    import_log(log, out, LogOptions())
    return Dataset.open(out)


def learned(
    dataset: Dataset,
    out: Path,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> tuple[Run, float]:
    """The run, and the seconds that it took."""
    started_s = time.monotonic()
    run = run_to_train(out, settings or {}, preset, partial(settings_from, [dataset]))
    with local_rig(run, silent) as rig:
        rig.learn_from([dataset])
    return run, time.monotonic() - started_s
