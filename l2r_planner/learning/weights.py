"""Trains a generation's networks, and carries the VAE from one to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch

from l2r_planner.core.config import Config
from l2r_planner.core.errors import ConfigError, RunError
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.perception.augment import augment, augment_level
from l2r_planner.perception.export import to_onnx
from l2r_planner.perception.unet import train_unet
from l2r_planner.perception.vae import SigmaVae, train_vae
from l2r_planner.perception.view import VAE_SIZE_PX, row_weights, vae_input
from l2r_planner.store.generation import Networks

ModuleT = TypeVar("ModuleT", bound=torch.nn.Module)


@contextmanager
def seeded_torch(config: Config, rng: np.random.Generator) -> Iterator[None]:
    torch.set_num_threads(config.training.threads)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield


def device_of(config: Config) -> torch.device:
    name, count = config.training.device, torch.cuda.device_count() * torch.cuda.is_available()
    device = torch.device(name if name != "auto" else "cuda" if count else "cpu")
    if device.type == "cuda" and (device.index or 0) >= count:
        raise ConfigError(
            f"training.device is {name}, and torch {torch.__version__} finds {count} GPUs; "
            "use auto or cpu"
        )
    return device


def new_networks(images: Pixels, targets: Floats, config: Config, progress: Progress) -> Networks:
    """A U-Net alone, from what `view_image` and `view_target` give."""
    change = augment if config.planner.kind == "paper" else augment_level
    unet, losses = train_unet(
        images, targets, row_weights(config.view), config.unet, change, progress, device_of(config)
    )
    return Networks(
        to_onnx(unet, (3, *targets.shape[1:])), b"", {}, np.array(losses), np.empty((0, 2))
    )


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
    losses = train_vae(vae.to(device_of(config)), draw, epochs, config.vae, progress)
    return with_training(networks, vae, (1, VAE_SIZE_PX, VAE_SIZE_PX), losses)


def with_training(
    networks: Networks,
    vae: torch.nn.Module,
    input_shape: tuple[int, ...],
    losses: list[tuple[float, float]],
) -> Networks:
    if not np.isfinite(losses).all():
        raise RunError("the VAE's training diverged; lower vae.learning_rate and train again")
    vae.cpu()
    return replace(
        networks,
        encoder=to_onnx(vae, input_shape),
        vae_weights={name: tensor.numpy() for name, tensor in vae.state_dict().items()},
        vae_losses=np.concatenate([networks.vae_losses, np.reshape(losses, (-1, 2))]),
    )
