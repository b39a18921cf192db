"""The trained networks at work. They run on ONNX Runtime, so driving never imports torch."""

import numpy as np
import onnxruntime

from l2r_planner.core.config import ViewConfig
from l2r_planner.core.types import Floats, Mask, Pixels
from l2r_planner.perception import outline
from l2r_planner.perception.view import (
    fitted_mask,
    mask_from_logits,
    shrink_masks,
    vae_input,
    view_image,
)

_BATCH = 64


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One thread gives every process the same numbers, and leaves the other nodes their cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Segmenter:
    """U in the paper's equation 1."""

    def __init__(self, model: bytes, view: ViewConfig) -> None:
        self._session, self.view = _session(model), view

    def road_mask(self, frame: Pixels) -> Mask:
        """From an RGB frame of any size to its mask."""
        return mask_from_logits(self.logits(frame), self.view)

    def logits(self, frame: Pixels) -> Floats:
        image = view_image(frame, self.view).transpose(2, 0, 1)[None] / np.float32(255)
        logits: Floats = self._session.run(None, {"input": image})[0][0, 0]
        return logits


class Encoder:
    """V in the paper's equation 1: the mean of the sigma-VAE's posterior."""

    def __init__(self, model: bytes, band: ViewConfig | None = None) -> None:
        self._session, self._band = _session(model), band

    def latent(self, mask: Mask) -> Floats:
        return self.latents(shrink_masks([mask], self._band)).ravel()

    def latents(self, shrunk: Pixels) -> Floats:
        """(n, latent size), from what `shrink_masks` gives."""
        batches = (vae_input(shrunk[at : at + _BATCH]) for at in range(0, len(shrunk), _BATCH))
        return np.concatenate([self._session.run(None, {"input": batch})[0] for batch in batches])


class OutlineEncoder:
    """The racing planner's encoder. The prior's cues follow the latent, as it sees no mask."""

    def __init__(self, model: bytes, view: ViewConfig) -> None:
        self._session, self._view = _session(model), view

    def latent(self, mask: Mask) -> Floats:
        edges = outline.trace(fitted_mask(mask, self._view))
        return np.append(self.latents(edges[None]), outline.cues(edges, self._view))

    def latents(self, outlines: Floats) -> Floats:
        latents: Floats = self._session.run(None, {"input": outline.features(outlines)})[0]
        return latents


class RoadReader:
    """From one latent, or a stack of them, to rows for `Reading.of`."""

    def __init__(self, model: bytes) -> None:
        self._session = _session(model)

    def read(self, latents: Floats) -> Floats:
        rows: Floats = self._session.run(None, {"input": np.atleast_2d(latents)})[0]
        return rows if latents.ndim > 1 else rows[0]
