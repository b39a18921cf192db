"""How the paper's planner learns: Algorithm 2, lines 25 and 26."""

from dataclasses import replace

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Merit
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.learning.weights import train_mask_vae
from l2r_planner.memory.memory import Trajectory
from l2r_planner.perception.inference import Encoder
from l2r_planner.perception.vae import SigmaVae
from l2r_planner.perception.view import shrink_masks
from l2r_planner.store.generation import Networks


class PaperMethod:
    def __init__(self, config: Config, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self._shrunk: list[Pixels] = []
        self._unencoded: list[Trajectory] = []

    def remember(self, number: int, episode: Episode) -> None:
        steers = episode.actions[:, 0]
        self._unencoded.append(
            Trajectory(number, np.empty(0), steers, episode.rewards, episode.failed)
        )
        self._shrunk.append(shrink_masks(episode.masks()))

    def latents(self, networks: Networks, number: int) -> Floats:
        at = [each.episode for each in self._unencoded].index(number)
        return Encoder(networks.encoder).latents(self._shrunk[at])

    def merit(self, first: int) -> Merit | None:
        """The paper keeps every update."""
        return None

    def learn(
        self, networks: Networks, rng: np.random.Generator
    ) -> tuple[Networks, list[Trajectory]]:
        shrunk = np.concatenate(self._shrunk)
        networks = train_mask_vae(
            SigmaVae, networks, shrunk, self._config, rng, self._progress
        )  # 25
        return networks, self._encode(networks)  # 26

    def _encode(self, networks: Networks) -> list[Trajectory]:
        encoder, encoded = Encoder(networks.encoder), []
        for drive, shrunk in zip(self._unencoded, self._shrunk, strict=True):
            encoded.append(replace(drive, latents=encoder.latents(shrunk)))
            if self._config.memory.mirror:
                latents = encoder.latents(shrunk[:, :, ::-1])
                encoded.append(
                    replace(drive, latents=latents, steers=0 - drive.steers, mirrored=True)
                )
        return encoded
