"""From a log into a dataset."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from l2r_planner.core.errors import DatasetError, PlannerError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.logs import reimport
from l2r_planner.logs.dataset import Dataset, is_dataset
from l2r_planner.logs.dataset_index import INDEX
from l2r_planner.logs.log import LogOptions, Optics
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.recording import Recording, write_pictures
from l2r_planner.logs.steps import Step, Steps
from l2r_planner.store.files import PARTIAL_SUFFIX, fields_to_arrays, replacing, write_arrays
from l2r_planner.store.run import is_unused

_COMMENT = b"l2r_planner recording"


@dataclass(frozen=True)
class Imported:
    """`frames`, `skipped` and `resampled_away` add up to `frames_in_log`."""

    recording: int
    replaced: bool
    """Whether the dataset had this log, read in another way."""
    frames_in_log: int
    frames: int
    skipped: int
    skipped_by_cause: dict[str, int]
    resampled_away: int
    episodes: int
    masks: int
    step_s: float
    duration_s: float
    distance_m: float | None
    mean_pedal: float | None
    topics: dict[str, str]
    steer_yaw_r: float | None
    steer_delay_s: float | None
    yaw_rate_is_computed: bool
    shifts_s: dict[str, float]
    notes: list[str]


def import_log(path: Path, out: Path, options: LogOptions, progress: Progress = silent) -> Imported:
    """Adds a recording to the dataset `out`, or makes it. One that fails leaves `out` as it was."""
    is_new = not out.exists()
    _check_target(path, out)
    with open_log(path, options, progress) as log:
        steps, dataset = Steps(log, options, thorough=True), Dataset(out)
        try:
            with dataset.writing():
                dataset.reload()
                earlier = reimport.earlier_import(dataset, steps)
                recording = _store(dataset, steps, earlier, progress)
        except (PlannerError, KeyboardInterrupt):
            with suppress(OSError):  # Only folders that are empty go.
                for folder in [out / "recordings", out][: 1 + is_new]:
                    folder.rmdir()
            raise
        table, notes, told = recording.table, steps.notes, steps.agreement
        if (recording.lock_rad or 0) > round(options.controls.lock_rad, 3):
            notes.append(
                f"it steers up to {recording.lock_rad} rad, past controls.lock_rad = "
                f"{options.controls.lock_rad:g}; training widens the lock to fit"
            )
        return Imported(
            recording=recording.number,
            replaced=earlier is not None,
            frames_in_log=len(steps),
            frames=steps.kept,
            skipped=steps.skipped.total(),
            skipped_by_cause=dict(steps.skipped),
            resampled_away=steps.thinned,
            episodes=int(np.count_nonzero(table.endings)),
            masks=int(table.has_mask.sum()),
            step_s=steps.step_s,
            duration_s=float(table.times_s[-1]),
            distance_m=_distance_m(recording),
            mean_pedal=float(table.actions[:, 1].mean()) if recording.has_commands else None,
            topics={str(role): topic for role, topic in log.choose(options).items()},
            steer_yaw_r=told.steer_yaw_r,
            steer_delay_s=told.delay_s,
            yaw_rate_is_computed=told.is_echo,
            shifts_s={str(role): each for role, each in steps.options.shifts_s.items()},
            notes=notes,
        )


def _check_target(path: Path, out: Path) -> None:
    folder = out / "recordings"
    if path.resolve().is_relative_to(folder.resolve()):
        raise DatasetError(
            f"{path} lies in {folder}, where the dataset would keep its own files; give another "
            "--out, or move the log"
        )
    if out.is_file() or not (is_dataset(out) or is_unused(out) or _is_unfinished(out)):
        raise DatasetError(f"{out} holds other files; give a dataset, or a new or empty folder")


def _is_unfinished(out: Path) -> bool:
    """Whether it holds only what a first import leaves when it is killed."""
    left = (out / "recordings", out / "recordings" / "000.zip")
    return all(each in left or each.suffix == PARTIAL_SUFFIX for each in out.rglob("*"))


def _check_free(path: Path, pictures: Path) -> None:
    """Pictures without their table are those of an import that was killed."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(pictures) as archive:
        if archive.comment == _COMMENT and not path.exists():
            return
    for taken in filter(Path.exists, (path, pictures)):
        raise DatasetError(f"{taken} is in the way, and is no whole recording; move it elsewhere")


def _store(
    dataset: Dataset, steps: Steps, earlier: Recording | None, progress: Progress
) -> Recording:
    def shown() -> Iterator[Step]:
        for step in steps:
            progress("Frames", step.number + 1, len(steps))
            yield step

    number = earlier.number if earlier else len(dataset.recordings)
    path, line, options = dataset.recording_path(number), steps.line, steps.options
    if not earlier:
        _check_free(path, path.with_suffix(".zip"))
    # Without odometry, a commanded speed is stored as a share of `controls.top_mps`.
    unit = ["controls.top_mps"] if line.commands_speed and line.odometry is None else []
    with replacing(path.with_suffix(".zip")) as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = _COMMENT
        table, has_frames = write_pictures(archive, shown())
        # An import that was killed before it wrote the index may be repeated as it was.
        is_indexed = (dataset.path / INDEX).is_file()
        if earlier and reimport.keep_pictures(earlier, archive) and is_indexed:
            reimport.check_changed(earlier, table, steps)
    header = {
        "log": str(steps.log.path),
        "fingerprint": earlier.fingerprint if earlier else steps.fingerprint,
        "step_s": steps.step_s,
        "controls": options.controls.model_dump(),
        "chosen": sorted({*options.chosen, *unit}),
        "in_radians": line.in_radians,
        "optics": Optics.of(line.camera),
        "camera": line.camera,
        "has_frames": has_frames,
        "notes": steps.notes,
    }
    marks = reimport.keep_work(dataset, earlier, table, steps) if earlier else dataset.marks
    # After the pictures, as this is what makes it part of the dataset.
    write_arrays(path, header, fields_to_arrays("steps", table), compress=True)
    dataset.recordings[number : number + 1] = [Recording.open(path)]
    dataset.marks = marks
    dataset.save()
    return dataset.recordings[number]


def _distance_m(recording: Recording) -> float | None:
    """As the car itself drove it, whatever `controls.scale` is."""
    if not recording.has_odometry:
        return None
    table = recording.table
    spans_s = np.where(table.endings == "", np.diff(table.times_s, append=0), recording.step_s)
    return float(np.abs(table.odometry[:, 0]) @ spans_s / recording.controls.scale)
