"""The sigma-VAE (Rybkin, Daniilidis and Levine, 2020), in its optimal-sigma form."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2r_planner.core.config import VaeConfig
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats

MIN_LOG_SIGMA = -6.0


class SigmaVae(nn.Module):
    """For (n, 1, 28, 28) inputs in 0..1. Calling it gives the latents' means."""

    def __init__(self, config: VaeConfig) -> None:
        super().__init__()
        width, features = config.width, 4 * config.width * 7 * 7
        self.trunk = nn.Sequential(
            nn.Conv2d(1, width, 3, 1, 1),
            nn.ReLU(),
            nn.Conv2d(width, 2 * width, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(2 * width, 4 * width, 5, 2, 2),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.mean = nn.Linear(features, config.latent_size)
        self.log_variance = nn.Linear(features, config.latent_size)
        self.decoder = nn.Sequential(
            nn.Linear(config.latent_size, features),
            nn.Unflatten(1, (4 * width, 7, 7)),
            nn.ConvTranspose2d(4 * width, 2 * width, 6, 2, 2),
            nn.ReLU(),
            nn.ConvTranspose2d(2 * width, width, 6, 2, 2),
            nn.ReLU(),
            nn.ConvTranspose2d(width, 1, 5, 1, 2),
            nn.Sigmoid(),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        mean: Tensor = self.mean(self.trunk(inputs))
        return mean

    def losses(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The reconstruction and KL terms, each summed over the batch."""
        features = self.trunk(inputs)
        mean, log_variance = self.mean(features), self.log_variance(features)
        decoded = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean))
        return reconstruction_loss(decoded, inputs), kl_loss(mean, log_variance)


class CheckingVae(SigmaVae):
    """Calling it gives each latent's mean, its error of reconstruction, and the share of road."""

    def forward(self, inputs: Tensor) -> Tensor:
        mean = super().forward(inputs)
        error = (self.decoder(mean) - inputs).square().mean((2, 3)).sqrt()
        return torch.cat([mean, error, inputs.mean((2, 3))], 1)


def reconstruction_loss(decoded: Tensor, inputs: Tensor) -> Tensor:
    """Gaussian negative log-likelihood under the one sigma that fits this batch best."""
    error = functional.mse_loss(decoded, inputs).clamp_min(1e-12)
    log_sigma = MIN_LOG_SIGMA + functional.softplus(error.log() / 2 - MIN_LOG_SIGMA)
    return inputs.numel() * (error / 2 / (2 * log_sigma).exp() + log_sigma + math.log(math.tau) / 2)


def kl_loss(mean: Tensor, log_variance: Tensor) -> Tensor:
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2


def train_vae(
    model: SigmaVae, draw: Callable[[], Floats], epochs: int, config: VaeConfig, progress: Progress
) -> list[tuple[float, float]]:
    """Train on a fresh `draw()` each epoch; returns each epoch's two losses per mask."""
    optimiser = torch.optim.Adam(model.train().parameters(), config.learning_rate, fused=True)
    losses, device = [], next(model.parameters()).device
    for epoch in range(epochs):
        inputs, totals = torch.from_numpy(draw()).to(device), torch.zeros(2, device=device)
        for batch in inputs.tensor_split(math.ceil(len(inputs) / config.batch)):
            terms = torch.stack(model.losses(batch))
            optimiser.zero_grad()
            torch.autograd.backward(terms.sum())
            optimiser.step()
            totals += terms.detach() / len(inputs)
        losses.append((totals[0].item(), totals[1].item()))
        progress("sigma-VAE", epoch + 1, epochs)
    return losses
