"""The steps of a log or of a dataset, for those who only read them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.types import NS_PER_S, Action, Odometry
from l2r_planner.logs.dataset import Dataset, is_dataset
from l2r_planner.logs.labels import Labels
from l2r_planner.logs.log import LogOptions
from l2r_planner.logs.opening import open_log
from l2r_planner.logs.steps import Step, Steps

_BETWEEN_S = 10.0


class DatasetSteps:
    """As `Steps`, with the user's labels and marks."""

    is_own = False

    def __init__(self, dataset: Dataset, options: LogOptions) -> None:
        if options.topics or options.rate_hz or options.shifts_s:
            raise DatasetError(f"the topics and the times of {dataset.path} were fixed on import")
        self._labels, self._drives = Labels(dataset), list(dataset.drives())
        for each in dataset.recordings:
            each.check_scale(options.controls)
        self._lock_rad = options.controls.lock_rad
        self.notes = [note for each in dataset.recordings for note in each.agreement.notes]
        self.skipped = +Counter(excluded=sum(map(len, dataset.recordings)) - len(self))

    def __len__(self) -> int:
        return sum(len(drive.rows) for _, drive in self._drives)

    def until(self, end_s: float) -> Iterator[Step]:
        """Each recording has its own time."""
        return (step for step in self if step.time_s <= end_s)

    def __iter__(self) -> Iterator[Step]:
        labelled, origin_s = set(self._labels.names()), 0.0
        for recording, (rows, ending) in self._drives:
            table = recording.table
            scale = recording.controls.lock_rad / self._lock_rad if recording.in_radians else 1
            for row in rows:
                name, time_s = recording.name(row), float(table.times_s[row])
                mask = recording.mask(row) if table.has_mask[row] else None
                yield Step(
                    int(table.numbers[row]),
                    name,
                    round((origin_s + time_s - table.times_s[rows[0]]) * NS_PER_S),
                    time_s,
                    recording.fingerprint,
                    recording.frame(row) if recording.has_frames else None,
                    self._labels.road(name) if name in labelled else mask,
                    Odometry(*table.odometry[row].tolist()),
                    Action(*(table.actions[row] * [scale, 1]).tolist()),
                    ending if row == rows[-1] else None,
                    camera=recording.camera,
                )
            origin_s += table.times_s[rows[-1]] - table.times_s[rows[0]] + _BETWEEN_S


@contextmanager
def open_steps(
    path: Path, options: LogOptions, progress: Progress = silent
) -> Iterator[Steps | DatasetSteps]:
    if is_dataset(path):
        yield DatasetSteps(Dataset.open(path), options)
    else:
        with open_log(path, options, progress) as log:
            yield Steps(log, options)
