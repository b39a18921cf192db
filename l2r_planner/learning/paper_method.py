"""How the paper's planner learns: Algorithm 2, lines 25 and 26."""

from dataclasses import replace

import numpy as np

from l2r_planner.core.config import Config
from l2r_planner.core.episode import Episode
from l2r_planner.core.plan import Ending, Merit
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.learning.weights import load_weights, with_training
from l2r_planner.memory.memory import Trajectory
from l2r_planner.perception.augment import augment
from l2r_planner.perception.inference import Encoder
from l2r_planner.perception.vae import SigmaVae, train_vae
from l2r_planner.perception.view import VAE_SIZE_PX, shrink_masks, vae_input
from l2r_planner.store.generation import Networks


class PaperMethod:
    augment = staticmethod(augment)

    def __init__(self, config: Config, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self._shrunk: list[Pixels] = []
        self._unencoded: list[Trajectory] = []

    def remember(self, episode: Episode) -> None:
        crashed, steers = episode.ending is Ending.CRASH, episode.actions[:, 0]
        self._unencoded.append(
            Trajectory(len(self._shrunk), np.empty(0), steers, episode.rewards, crashed)
        )
        self._shrunk.append(shrink_masks(episode.masks()))

    def merit(self, first: int) -> Merit | None:
        """The paper keeps every update."""
        return None

    def learn(
        self, networks: Networks, rng: np.random.Generator
    ) -> tuple[Networks, list[Trajectory]]:
        networks = self._train_vae(networks, rng)  # 25
        return networks, self._encode(networks)  # 26

    def _train_vae(self, networks: Networks, rng: np.random.Generator) -> Networks:
        """Every epoch draws anew from all masks, so its cost does not grow with the memory."""
        config, shrunk = self._config.vae, np.concatenate(self._shrunk)

        def draw() -> Floats:
            drawn = shrunk[rng.integers(len(shrunk), size=config.images)]
            if self._config.memory.mirror:
                drawn[::2] = drawn[::2, :, ::-1]
            return vae_input(drawn)

        vae = load_weights(SigmaVae(config), networks)
        epochs = config.finetune_epochs if networks.vae_weights else config.epochs
        losses = train_vae(vae, draw, epochs, config, self._progress)
        return with_training(networks, vae, (1, VAE_SIZE_PX, VAE_SIZE_PX), losses)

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
