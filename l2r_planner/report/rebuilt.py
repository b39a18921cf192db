"""What the VAE's decoder makes of recorded latents."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from l2r_planner.core.types import Floats, Mask
from l2r_planner.perception import outline
from l2r_planner.perception.view import laid_in_band
from l2r_planner.store.run import Run


class Rebuilder:
    def __init__(self, run: Run) -> None:
        self._config, self.lacks = run.config, set[str]()
        self._kept = {each.number: each for each in run.kept_generations()}
        self._decoders: dict[int, Any] = {}

    def masks(self, latents: Sequence[tuple[int | None, Floats | None]]) -> list[Mask | None]:
        """Each latent comes with its generation. None where that is not kept."""
        found: list[Mask | None] = [None] * len(latents)
        size = self._config.vae.latent_size
        for number in {number for number, _ in latents if number is not None}:
            rows = {
                at: z[:size]
                for at, (n, z) in enumerate(latents)
                if n == number and z is not None and len(z) >= size
            }
            if not find_spec("torch"):
                self.lacks.add("Reconstructions need torch, which is not installed.")
            elif number not in self._kept:
                self.lacks.add(f"The run does not keep generation {number}: no reconstructions.")
            elif rows:
                for at, mask in zip(
                    rows, self._decoded(number, np.array(list(rows.values()))), strict=True
                ):
                    found[at] = mask
        return found

    def _decoded(self, number: int, latents: Floats) -> list[Mask]:
        import torch

        from l2r_planner.learning.weights import load_weights
        from l2r_planner.perception.outline_vae import OutlineVae
        from l2r_planner.perception.vae import SigmaVae

        config = self._config
        if number not in self._decoders:
            torch.set_num_threads(1)
            vae = OutlineVae(config.vae) if config.is_racing else SigmaVae(config.vae)
            self._decoders[number] = load_weights(vae, self._kept[number].networks()).decoder
        with torch.no_grad():
            outputs = self._decoders[number](torch.from_numpy(latents).float()).numpy()
        if config.is_racing:
            return list(outline.painted(outline.from_features(outputs)))
        return [
            laid_in_band(each[0] - 0.5, config.view if config.imitates else None)
            for each in outputs
        ]
