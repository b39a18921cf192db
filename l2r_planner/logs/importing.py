"""From a log into a dataset."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from l2r_planner.core.errors import DatasetError, PlannerError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.logs.dataset import Dataset, is_dataset
from l2r_planner.logs.log import LogOptions, Optics
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.recording import Recording, write_pictures
from l2r_planner.logs.steps import Step, Steps
from l2r_planner.store.files import fields_to_arrays, replacing, write_arrays
from l2r_planner.store.run import is_unused


@dataclass(frozen=True)
class Imported:
    """`frames`, `skipped` and `resampled_away` add up to `frames_in_log`."""

    recording: int
    frames_in_log: int
    frames: int
    skipped: int
    skipped_by_cause: dict[str, int]
    resampled_away: int
    episodes: int
    masks: int
    step_s: float
    duration_s: float
    topics: dict[str, str]
    steer_yaw_r: float | None
    notes: list[str]


def import_log(path: Path, out: Path, options: LogOptions, progress: Progress = silent) -> Imported:
    """Adds a recording to the dataset `out`, or makes it. One that fails leaves `out` as it was."""
    is_new = not out.exists()
    if out.is_file() or not (
        is_dataset(out) or is_unused(out) or [*out.iterdir()] == [out / "recordings"]
    ):
        raise DatasetError(f"{out} holds other files; give a dataset, or a new or empty folder")
    with open_log(path, options, progress) as log:
        steps, dataset = Steps(log, options, thorough=True), Dataset(out)
        try:
            with dataset.writing():
                dataset.reload()
                recording = _add(dataset, steps, options, progress)
        except (PlannerError, KeyboardInterrupt):
            with suppress(OSError):  # Only folders that are empty go.
                for folder in [out / "recordings", out][: 1 + is_new]:
                    folder.rmdir()
            raise
        table, notes = recording.table, steps.notes
        if (recording.lock_rad or 0) > round(options.controls.lock_rad, 3):
            notes.append(
                f"it steers up to {recording.lock_rad} rad, past controls.lock_rad = "
                f"{options.controls.lock_rad:g}; training widens the lock to fit"
            )
        return Imported(
            recording.number,
            len(steps),
            steps.kept,
            steps.skipped.total(),
            dict(steps.skipped),
            steps.thinned,
            int(np.count_nonzero(table.endings)),
            int(table.has_mask.sum()),
            steps.step_s,
            float(table.times_s[-1]),
            {str(role): topic for role, topic in log.choose(options).items()},
            steps.agreement.steer_yaw_r,
            notes,
        )


def _add(dataset: Dataset, steps: Steps, options: LogOptions, progress: Progress) -> Recording:
    def checked() -> Iterator[Step]:
        for step in steps:
            for other in dataset.recordings:
                if other.fingerprint == steps.fingerprint:
                    raise DatasetError(f"{dataset.path} has this log already, from {other.log}")
            progress("Frames", step.number + 1, len(steps))
            yield step

    path, line = dataset.recording_path(len(dataset.recordings)), steps.line
    with replacing(path.with_suffix(".zip")) as file:
        table, has_frames = write_pictures(file, checked())
    header = {
        "log": str(steps.log.path),
        "fingerprint": steps.fingerprint,
        "step_s": steps.step_s,
        "controls": steps.options.controls.model_dump(),
        "in_radians": line.in_radians,
        "chosen": sorted(steps.options.chosen),
        "optics": Optics.of(line.camera),
        "camera": line.camera,
        "has_frames": has_frames,
        "notes": steps.notes,
    }
    write_arrays(path, header, fields_to_arrays("steps", table), compress=True)
    dataset.recordings.append(Recording.open(path))
    dataset.save()  # Last, as this is what makes it part of the dataset.
    return dataset.recordings[-1]
