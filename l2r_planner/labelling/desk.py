"""What the labelling page shows and does, apart from HTTP."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from l2r_planner.core.config import PRESETS
from l2r_planner.core.errors import DatasetError
from l2r_planner.core.settings import override
from l2r_planner.core.types import Mask
from l2r_planner.labelling.picking import diverse, least_certain
from l2r_planner.learning.offer import road_band
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import BONNET, Frame, Labels
from l2r_planner.logs.marks import Kind, parse_mark
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import frame_mask

_OFFERED, _EPOCHS = 8, 10


class Desk:
    """Its U-Net serves only to suggest; `train` makes the run's own from the same labels."""

    def __init__(self, dataset: Dataset, count: int, settings: dict[str, Any]) -> None:
        self.dataset, self.labels, self._count = dataset, Labels(dataset), count
        self._config = override(PRESETS["imitation"], {"unet.epochs": _EPOCHS} | settings)
        self._segmenter: Segmenter | None = None
        self._offered: list[str] = []
        self._worker = ThreadPoolExecutor(1)
        self._training: Future[None] | None = None
        self._job: tuple[str, int, int] | None = None
        self._closing = False
        self._pick()
        if not any(each.has_frames for each in dataset.recordings):
            raise DatasetError(
                f"{dataset.path} has masks and no pictures; there is nothing to draw"
            )

    def state(self) -> dict[str, Any]:
        done, training = set(self.labels.names()), self._training
        listed = dict.fromkeys([*self._picked, *sorted(done), *self._offered])
        error = training.exception() if training and training.done() else None
        return {
            "dataset": str(self.dataset.path),
            "frames": [
                {"name": name, "labelled": name in done, "offered": name in self._offered}
                for name in listed
                if name in self._frames
            ],
            "bonnet": self.labels.read(BONNET) is not None,
            "job": self._job if training and not training.done() else None,
            "trained": self._segmenter is not None,
            "error": str(error) if error else None,
            "recordings": [{"log": e.log, "steps": len(e)} for e in self.dataset.recordings],
            "marks": [str(mark) for mark in self.dataset.marks],
        }

    def frame(self, name: str) -> Frame:
        if name not in self._frames:
            raise DatasetError(f"there is no frame {name!r}")
        return self._frames[name]

    def step(self, recording: int, row: int) -> Frame:
        """Any, even one that is excluded."""
        recordings = self.dataset.recordings
        if recording >= len(recordings) or row >= len(recordings[recording]):
            raise DatasetError("there is no such step")
        return Frame(recordings[recording], row)

    def overlay(self, name: str) -> Mask | None:
        """The user's drawing, or else the U-Net's guess, or else the log's own mask."""
        if name == BONNET:
            return self.labels.read(name)
        recording, row = self.frame(name)
        if (drawn := self.labels.read(name)) is not None:
            return drawn
        if segmenter := self._segmenter:
            picture = recording.frame(row)
            return frame_mask(segmenter.road_mask(picture), segmenter.view, *picture.shape[:2])
        return recording.mask(row) if recording.table.has_mask[row] else None

    def draw(self, name: str, mask: Mask | None) -> None:
        if name != BONNET:
            self.frame(name)
        self.labels.remove(name) if mask is None else self.labels.write(name, mask)

    def mark(self, kind: Kind, text: str) -> None:
        self.dataset.change_marks([parse_mark(kind, text, self.dataset.recordings)], [])
        self._pick()

    def unmark(self, text: str) -> None:
        self.dataset.change_marks([], [text])
        self._pick()

    def train(self) -> None:
        if not self.labels.labelled(1):
            raise DatasetError("draw the road on a few frames first")
        if self._training is None or self._training.done():
            self._job, self._training = ("Starting", 0, 1), self._worker.submit(self._train)

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown()

    def _pick(self) -> None:
        self._frames = self.labels.frames()
        self._picked = diverse(self._frames, self._count)

    def _train(self) -> None:
        from l2r_planner.learning.road_finder import (
            networks_from_labels,
        )  # torch is slow to import.

        labelled = self.labels.labelled(self._config.unet.images)
        config = override(self._config, road_band(each.mask() for each in labelled))
        segmenter = Segmenter(
            networks_from_labels(labelled, config, self._show).segmenter, config.view
        )
        done = {*self.labels.names(), *self._picked}
        self._offered = least_certain(self._frames, done, segmenter, _OFFERED, self._show)
        self._segmenter = segmenter

    def _show(self, job: str, done: int, total: int) -> None:
        if self._closing:
            raise CancelledError
        self._job = (job, done, total)
