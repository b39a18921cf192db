"""The page's own U-Net. It serves only to suggest; `train` makes the run's from the same labels."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from l2r_planner.core.config import PRESETS, ViewConfig
from l2r_planner.core.errors import DatasetError, RunError
from l2r_planner.core.settings import override
from l2r_planner.core.types import Mask, Pixels
from l2r_planner.labelling.picking import least_certain
from l2r_planner.learning.offer import road_band
from l2r_planner.logs.labels import Frame, Labelled, Labels
from l2r_planner.perception.inference import Segmenter
from l2r_planner.perception.view import frame_mask, resize_mask
from l2r_planner.store.files import reading_arrays, write_arrays

_OFFERED, _EPOCHS = 8, 10


class Guesser:
    """Trains in the background, and keeps the result in the dataset for the next start."""

    def __init__(self, labels: Labels, settings: dict[str, Any]) -> None:
        self._labels, self._path = labels, labels.dataset.path / "labelling" / "unet.npz"
        self._config = override(PRESETS["imitation"], {"unet.epochs": _EPOCHS} | settings)
        self._segmenter: Segmenter | None = None
        self._worker = ThreadPoolExecutor(1)
        self._training: Future[None] | None = None
        self._job = ("Starting", 0, 1)
        self._closing = False
        with suppress(RunError), reading_arrays(self._path) as (header, arrays):
            self._segmenter = Segmenter(arrays["onnx"].tobytes(), ViewConfig(**header["view"]))

    def state(self) -> dict[str, Any]:
        training = self._training
        is_busy = bool(training and not training.done())
        error = training.exception() if training and not is_busy else None
        return {
            "job": self._job if is_busy else None,
            "trained": self._segmenter is not None,
            "error": str(error) if error else None,
        }

    def guess(self, picture: Pixels) -> Mask | None:
        if not (segmenter := self._segmenter):
            return None
        return frame_mask(segmenter.road_mask(picture), segmenter.view, *picture.shape[:2])

    def train(
        self,
        frames: Mapping[str, Frame],
        listed: Collection[str],
        offer: Callable[[list[str]], None],
    ) -> None:
        """`offer` is then given those of `frames` that it is least sure of, if not `listed`."""
        if self._training and not self._training.done():
            return
        if not (labelled := self._labels.labelled(self._config.unet.images)):
            raise DatasetError("draw the road on a few frames first")
        self._job = ("Starting", 0, 1)
        self._training = self._worker.submit(
            lambda: offer(least_certain(frames, listed, self._fit(labelled), _OFFERED, self._show))
        )

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown()

    def _fit(self, labelled: list[Labelled]) -> Segmenter:
        # Read before torch's slow import, as the user goes on drawing and removing meanwhile.
        masks = [resize_mask(each.mask()) for each in labelled]
        from l2r_planner.learning.road_finder import networks_from_labels

        config = override(self._config, road_band(masks))
        held = [each._replace(mask=mask.copy) for each, mask in zip(labelled, masks, strict=True)]
        onnx = networks_from_labels(held, config, self._show).segmenter
        arrays = {"onnx": np.frombuffer(onnx, np.uint8)}
        write_arrays(self._path, {"view": config.view.model_dump()}, arrays, compress=False)
        self._segmenter = Segmenter(onnx, config.view)
        return self._segmenter

    def _show(self, job: str, done: int, total: int) -> None:
        if self._closing:
            raise CancelledError
        self._job = (job, done, total)
