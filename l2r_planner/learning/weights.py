"""Carries a VAE from one generation to the next."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch

from l2r_planner.core.config import Config
from l2r_planner.core.errors import RunError
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.vae import SigmaVae, train_vae
from l2r_planner.perception.view import VAE_SIZE_PX, vae_input
from l2r_planner.store.generation import Networks

ModuleT = TypeVar("ModuleT", bound=torch.nn.Module)


def load_weights(vae: ModuleT, networks: Networks) -> ModuleT:
    """A VAE that has none stored yet keeps its random ones."""
    if weights := networks.vae_weights:
        vae.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return vae


def train_mask_vae(
    kind: type[SigmaVae],
    networks: Networks,
    shrunk: Pixels,
    config: Config,
    rng: np.random.Generator,
    progress: Progress,
) -> Networks:
    """Every epoch draws anew from all masks, so its cost does not grow with the memory."""

    def draw() -> Floats:
        drawn = shrunk[rng.integers(len(shrunk), size=config.vae.images)]
        if config.memory.mirror:
            drawn[::2] = drawn[::2, :, ::-1]
        return vae_input(drawn)

    vae = load_weights(kind(config.vae), networks)
    epochs = config.vae.finetune_epochs if networks.vae_weights else config.vae.epochs
    losses = train_vae(vae, draw, epochs, config.vae, progress)
    return with_training(networks, vae, (1, VAE_SIZE_PX, VAE_SIZE_PX), losses)


def with_training(
    networks: Networks,
    vae: torch.nn.Module,
    input_shape: tuple[int, ...],
    losses: list[tuple[float, float]],
) -> Networks:
    if not np.isfinite(losses).all():
        raise RunError("the VAE's training diverged; lower vae.learning_rate and train again")
    return replace(
        networks,
        encoder=to_onnx(vae, input_shape),
        vae_weights={name: tensor.numpy() for name, tensor in vae.state_dict().items()},
        vae_losses=np.concatenate([networks.vae_losses, np.reshape(losses, (-1, 2))]),
    )
