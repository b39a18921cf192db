"""What the labelling page shows and does, apart from HTTP."""

import hashlib
from contextlib import suppress
from threading import Lock
from typing import Any

import cv2
import numpy as np

from l2r_planner.core.errors import DatasetError
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.labelling.guessing import Guesser
from l2r_planner.labelling.worklist import Worklist
from l2r_planner.logs.dataset import Dataset
from l2r_planner.logs.labels import BONNET, Frame, Labels
from l2r_planner.logs.marks import Kind, parse_mark, remarks
from l2r_planner.logs.recording import png
from l2r_planner.perception.view import resize_mask

_THUMBNAIL_COLUMNS, _ROAD_RGB = 256, (0, 170, 255)


class StaleLabelError(DatasetError):
    """A label has changed since the page read it."""


class Desk:
    """Whoever calls it holds `turn`."""

    def __init__(self, dataset: Dataset, count: int, settings: dict[str, Any]) -> None:
        if not any(each.has_frames for each in dataset.recordings):
            raise DatasetError(
                f"{dataset.path} has masks and no pictures; there is nothing to draw"
            )
        self.dataset, self.labels, self.turn = dataset, Labels(dataset), Lock()
        self.worklist, self._guesser = Worklist(self.labels, count), Guesser(self.labels, settings)
        self.identity = version(
            bytes(dataset.path.resolve()) + dataset.recordings[0].fingerprint.encode()
        )
        self.is_closed = False
        self._frames: dict[str, Frame] = {}
        self._frames_key: object = None
        self._listed()

    def state(self) -> dict[str, Any]:
        """As it is on disk now, where the command line may have changed it."""
        training = self._guesser.state()  # First, so that a training that is over has its offers.
        listed, done = self._listed(), set(self.labels.names())
        recordings, marks = self.dataset.recordings, self.dataset.marks
        told = remarks(recordings, marks)
        return training | {
            "identity": self.identity,
            "dataset": str(self.dataset.path),
            "frames": [
                {
                    "name": name,
                    "labelled": name in done,
                    "offered": is_offered,
                    "excluded": name not in self._frames and bool(self.labels.frame(name)),
                    "version": version(self.labels.data(name)),
                }
                for name, is_offered in listed.items()
            ],
            "bonnet": version(self.labels.data(BONNET)),
            "recordings": [
                {"log": each.log, "version": version(each.table.times_s.tobytes())}
                for each in recordings
            ],
            "marks": [
                {"text": str(mark), "remark": told.get(mark, "")}
                # JSON has no infinity, at which an exclusion may end.
                | mark._replace(end_s=min(mark.end_s, 1e20))._asdict()
                for mark in marks
            ],
        }

    def picture(self, name: str) -> Pixels:
        self._check(name)
        return self.labels.picture(name)

    def thumbnail(self, name: str) -> Pixels:
        """With the road that would be trained on."""
        picture = self.picture(name)
        rows = max(len(picture) * _THUMBNAIL_COLUMNS // picture.shape[1], 1)
        size = (_THUMBNAIL_COLUMNS, rows)
        small = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
        with suppress(DatasetError):  # It has no label, or a damaged one.
            road = resize_mask(self.labels.road(name), rows, _THUMBNAIL_COLUMNS)
            small[road] = (small[road] + np.array(_ROAD_RGB)) // 2
        return small

    def step(self, recording: int, row: int) -> Frame:
        """Any, even one that is excluded."""
        recordings = self.dataset.recordings
        if recording >= len(recordings) or row >= len(recordings[recording]):
            raise DatasetError("there is no such step")
        return Frame(recordings[recording], row)

    def label(self, name: str) -> bytes:
        """The PNG file of a frame's road, or of the bonnet; empty if there is none."""
        if name != BONNET:
            self._check(name)
        return self.labels.data(name)

    def guess(self, name: str) -> Mask | None:
        """The U-Net's, or else the log's own mask."""
        if (guess := self._guesser.guess(self.picture(name))) is not None:
            return guess
        frame = self.labels.frame(name)
        has_mask = frame and frame.recording.table.has_mask[frame.row]
        return frame.recording.mask(frame.row) if frame and has_mask else None

    def draw(self, name: str, mask: Mask | None, replaces: str | None) -> None:
        """A mask with nothing in it is no label. `replaces` is the version that was drawn over."""
        mask = mask if mask is not None and mask.any() else None
        stored, wanted = self.label(name), b"" if mask is None else png(mask)
        if replaces not in (None, version(stored)) and stored != wanted:
            raise StaleLabelError(f"{name} was changed elsewhere")
        self.labels.remove(name) if mask is None else self.labels.write(name, mask)

    def mark(self, kind: Kind, text: str) -> None:
        self.dataset.change_marks([parse_mark(kind, text, self.dataset.recordings)], [])

    def unmark(self, text: str) -> None:
        self.dataset.change_marks([], [text])

    def train(self) -> None:
        listed = self._listed()
        self._guesser.train(self._frames, listed, self._offer)

    def close(self) -> None:
        """It takes `turn` itself, and so waits for a save that has begun."""
        with self.turn:
            self.is_closed = True
        self._guesser.close()

    def _offer(self, names: list[str]) -> None:
        with self.turn:
            self.worklist.offer(names)

    def _listed(self) -> dict[str, bool]:
        self.dataset.reload()
        key = (list(map(id, self.dataset.recordings)), self.dataset.marks)
        if key != self._frames_key:
            self._frames, self._frames_key = self.labels.frames(), key
        return self.worklist.listed(self._frames)

    def _check(self, name: str) -> None:
        if not self.labels.has_picture(name):
            raise DatasetError(f"there is no frame {name!r}")


def version(data: bytes) -> str:
    """Tells one content of a file from another."""
    return hashlib.sha256(data).hexdigest()[:16] if data else "none"
