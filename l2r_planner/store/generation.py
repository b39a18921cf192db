"""A generation: the networks and the memory that they encoded, together in one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from l2r_planner.core.config import MemoryConfig, ViewConfig
from l2r_planner.core.types import Floats
from l2r_planner.memory.memory import Memory, Trajectory
from l2r_planner.perception.inference import Encoder, Segmenter
from l2r_planner.store.files import reading_arrays, write_arrays


@dataclass(frozen=True)
class Networks:
    """Two ONNX models to drive with, and the VAE's weights to go on training from."""

    segmenter: bytes
    encoder: bytes
    vae_weights: dict[str, Floats]
    unet_losses: Floats
    """One per epoch."""
    vae_losses: Floats
    """Reconstruction and KL, (epochs, 2), of all training so far."""


@dataclass(frozen=True)
class Generation:
    """A handle on the file. Each node reads only the part that it needs."""

    path: Path
    number: int
    episodes: int
    """How many of the run's episodes its memory holds."""
    view: ViewConfig

    @classmethod
    def open(cls, path: Path) -> "Generation":
        with reading_arrays(path) as (header, _):
            return cls(path, header["number"], header["episodes"], ViewConfig(**header["view"]))

    def write(self, networks: Networks, trajectories: list[Trajectory]) -> None:
        header = {"number": self.number, "episodes": self.episodes, "view": self.view.model_dump()}
        rows = [(t.episode, len(t.steers), t.crashed, t.mirrored) for t in trajectories]
        arrays: dict[str, Any] = {
            "segmenter": np.frombuffer(networks.segmenter, np.uint8),
            "encoder": np.frombuffer(networks.encoder, np.uint8),
            "unet_losses": networks.unet_losses,
            "vae_losses": networks.vae_losses,
            **{f"vae.{name}": weights for name, weights in networks.vae_weights.items()},
            "trajectories": np.array(rows, np.int64),
            "latents": np.concatenate([t.latents for t in trajectories]),
            "steers": np.concatenate([t.steers for t in trajectories]),
            "rewards": np.concatenate([t.rewards for t in trajectories]),
        }
        write_arrays(self.path, header, arrays, compress=False)

    def networks(self) -> Networks:
        with reading_arrays(self.path) as (_, arrays):
            return Networks(
                arrays["segmenter"].tobytes(),
                arrays["encoder"].tobytes(),
                {name[4:]: arrays[name] for name in arrays if name.startswith("vae.")},
                arrays["unet_losses"],
                arrays["vae_losses"],
            )

    def segmenter(self) -> Segmenter:
        with reading_arrays(self.path) as (_, arrays):
            return Segmenter(arrays["segmenter"].tobytes(), self.view)

    def encoder(self) -> Encoder:
        with reading_arrays(self.path) as (_, arrays):
            return Encoder(arrays["encoder"].tobytes())

    def memory(self, config: MemoryConfig) -> Memory:
        with reading_arrays(self.path) as (_, arrays):
            episodes, lengths, crashed, mirrored = arrays["trajectories"].T
            latents, steers, rewards = (
                np.split(arrays[name], lengths.cumsum()[:-1])
                for name in ("latents", "steers", "rewards")
            )
        flags = (column.astype(bool).tolist() for column in (crashed, mirrored))
        trajectories = map(Trajectory, episodes.tolist(), latents, steers, rewards, *flags)
        return Memory([t for t in trajectories if config.mirror or not t.mirrored], config)
