"""The update between episodes: Algorithm 2, lines 23 to 26."""

from dataclasses import replace

import numpy as np
import torch

from l2r_planner.core.episode import Episode
from l2r_planner.core.errors import RunError
from l2r_planner.core.plan import Ending
from l2r_planner.core.progress import Progress, silent
from l2r_planner.core.seeds import stream
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.learning.schedule import Tally, learning_is_due
from l2r_planner.memory.memory import Trajectory
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.inference import Encoder
from l2r_planner.perception.unet import train_unet
from l2r_planner.perception.vae import SigmaVae, train_vae
from l2r_planner.perception.view import VAE_SIZE_PX, shrink_masks, vae_input, view_target
from l2r_planner.store.generation import Networks
from l2r_planner.store.run import Run


class Learner:
    """The one writer of a run; its caller holds `run.writing()`."""

    def __init__(self, run: Run, progress: Progress = silent) -> None:
        self._run, self._config, self._progress = run, run.config, progress
        self.generation = run.current()
        self._tally = Tally()
        self._shrunk: list[Pixels] = []
        self._unencoded: list[Trajectory] = []
        self._labelled: list[tuple[Pixels, Floats]] = []
        for episode in run.episodes():
            self._remember(episode)

    def store(self, episodes: list[Episode]) -> None:
        """Write `episodes` to the run, taking each off the list once it is safe."""
        while episodes:
            self._run.add_episode(self._tally.episodes, episodes[0])  # 24
            self._remember(episodes.pop(0))

    def update(self, episodes: list[Episode]) -> Tally:
        """Store `episodes`, and learn if that is due."""
        self.store(episodes)
        learned = self.generation.episodes if self.generation else 0
        if learned < self._tally.episodes and learning_is_due(self._config.training, self._tally):
            self._learn()
        number = self.generation.number if self.generation else 0
        return self._tally.model_copy(update={"generation": number})

    def _remember(self, episode: Episode) -> None:
        crashed, steers = episode.ending is Ending.CRASH, episode.actions[:, 0]
        self._unencoded.append(
            Trajectory(self._tally.episodes, np.empty(0), steers, episode.rewards, crashed)
        )
        self._shrunk.append(shrink_masks(episode.masks()))
        if episode.images is not None and self.generation is None:
            targets = [view_target(mask, self._config.view) for mask in episode.masks()]
            self._labelled.append((episode.images, np.array(targets)))
        self._tally.count(episode)

    def _learn(self) -> None:
        rng = stream("update", self._config.training.seed, self._tally.episodes)
        torch.set_num_threads(self._config.training.threads)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**63)))
            networks = self.generation.networks() if self.generation else self._train_unet(rng)
            networks = self._train_vae(networks, rng)  # 25
        self.generation = self._run.add_generation(networks, self._encode(networks))  # 26
        self._labelled.clear()

    def _train_unet(self, rng: np.random.Generator) -> Networks:
        if not self._labelled:
            raise RunError(f"{self._run.path} has no true masks to train the U-Net on")
        images, masks = (np.concatenate(part) for part in zip(*self._labelled, strict=True))
        chosen = rng.permutation(len(images))[: self._config.unet.images]
        unet, losses = train_unet(images[chosen], masks[chosen], self._config.unet, self._progress)
        model = to_onnx(unet, (3, *masks.shape[1:]))
        return Networks(model, b"", {}, np.array(losses), np.empty((0, 2)))

    def _train_vae(self, networks: Networks, rng: np.random.Generator) -> Networks:
        """Every epoch draws anew from all masks, so its cost does not grow with the memory."""
        config, shrunk = self._config.vae, np.concatenate(self._shrunk)

        def draw() -> Floats:
            drawn = shrunk[rng.integers(len(shrunk), size=config.images)]
            if self._config.memory.mirror:
                drawn[::2] = drawn[::2, :, ::-1]
            return vae_input(drawn)

        vae, weights = SigmaVae(config), networks.vae_weights
        if weights:
            vae.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        epochs = config.finetune_epochs if weights else config.epochs
        losses = np.reshape(train_vae(vae, draw, epochs, config, self._progress), (-1, 2))
        if not np.isfinite(losses).all():
            raise RunError("the VAE's training diverged; lower vae.learning_rate and train again")
        return replace(
            networks,
            encoder=to_onnx(vae, (1, VAE_SIZE_PX, VAE_SIZE_PX)),
            vae_weights={name: tensor.numpy() for name, tensor in vae.state_dict().items()},
            vae_losses=np.concatenate([networks.vae_losses, losses]),
        )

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
