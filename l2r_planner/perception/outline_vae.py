"""The racing sigma-VAE, on outlines, and the reader that is trained with it.

The reader learns to tell from a latent how the road turned out to go. Training them together makes
the latent keep what matters for that, such as a few pixels at the horizon.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from l2r_planner.core.config import VaeConfig
from l2r_planner.core.progress import Progress
from l2r_planner.core.road import NODE_M, SEEN_NODES
from l2r_planner.core.types import Floats
from l2r_planner.perception.outline import FEATURES
from l2r_planner.perception.vae import kl_loss, reconstruction_loss

_ROAD_WEIGHT, _SPEED_WEIGHT = 8.0, 6.0
_HEED = 0.8
_NEARNESS = torch.linspace(3, 1, SEEN_NODES)


class Lessons(NamedTuple):
    """Views and what lay ahead of them, in the car's plane. NaN is unknown."""

    features: Floats
    middle_m: Floats
    """(n, nodes, 2)"""
    half_width_m: Floats
    safe_mps: Floats


def _dense(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


class Reader(nn.Module):
    """From what `OutlineVae` gives to rows that `Reading.of` understands."""

    def __init__(self, latent_size: int, hidden: int) -> None:
        super().__init__()
        self.layers = _dense(latent_size, hidden, hidden, 4 * SEEN_NODES + 2)

    def parts(self, latents: Tensor) -> tuple[Tensor, ...]:
        raw = self.layers(latents)
        shape, half, log_spread, log_turn_spread = raw[:, :-2].split(SEEN_NODES, 1)
        left_m, headings = 3 * shape[:, :1], 0.5 * shape[:, 1:]
        x_m = torch.cat([-left_m * headings[:, :1].sin(), NODE_M * headings.cos()], 1).cumsum(1)
        y_m = torch.cat([left_m * headings[:, :1].cos(), NODE_M * headings.sin()], 1).cumsum(1)
        spread_m = 0.05 + log_spread.exp()
        turn_spread = 0.005 + (log_turn_spread[:, 1:] - 2).exp()
        log_speed, speed_spread = 3.3 + 0.3 * raw[:, -2:-1], 0.01 + (raw[:, -1:] - 2).exp()
        return x_m, y_m, 6 + half, spread_m, log_speed, speed_spread, headings, turn_spread

    def forward(self, latents: Tensor) -> Tensor:
        return torch.cat(self.parts(latents[:, :-1])[:6], 1)

    def loss(self, latents: Tensor, middle_m: Tensor, half_m: Tensor, safe_mps: Tensor) -> Tensor:
        """Laplace log-likelihoods, so that it also learns how far to trust each part."""
        x_m, y_m, half, spread_m, log_speed, speed_spread, headings, turn_spread = self.parts(
            latents
        )
        known, middle_m = ~half_m.isnan(), middle_m.nan_to_num()
        miss_m = ((x_m - middle_m[..., 0]) ** 2 + (y_m - middle_m[..., 1]) ** 2 + 1e-4).sqrt()
        chords = middle_m.diff(dim=1)
        turn = headings - torch.atan2(chords[..., 1], chords[..., 0])
        turn = (torch.remainder(turn + torch.pi, 2 * torch.pi) - torch.pi).abs()
        width = (half - half_m.nan_to_num()).abs()
        # Plain likelihoods would give up on the hard views (Seitzer and others, 2022).
        heed = (
            known
            * _NEARNESS.to(known.device)
            * spread_m.detach()[:, 2:5].mean(1, keepdim=True).clamp(0.3, 4) ** _HEED
        )
        road = ((miss_m / spread_m + spread_m.log() + width) * heed).sum()
        road += ((turn / turn_spread + turn_spread.log()) * heed[:, 1:]).sum() / 2
        miss = (log_speed[:, 0] - safe_mps.nan_to_num(1).log()).abs()
        speed = (miss / speed_spread[:, 0] + speed_spread[:, 0].log()) * ~safe_mps.isnan()
        return _ROAD_WEIGHT * (road + _SPEED_WEIGHT * speed.sum())


class OutlineVae(nn.Module):
    """Calling it on `outline.features` gives each latent's mean, then its error of reconstruction.

    An encoder finds some usual latent for any nonsense; only that error gives the nonsense away.
    """

    def __init__(self, config: VaeConfig) -> None:
        super().__init__()
        hidden = 8 * config.width
        self.trunk = _dense(FEATURES, hidden, hidden, 2 * config.latent_size)
        self.decoder = _dense(config.latent_size, hidden // 2, FEATURES)
        self.reader = Reader(config.latent_size, hidden)

    def forward(self, features: Tensor) -> Tensor:
        mean = self.trunk(features).chunk(2, 1)[0]
        error = (self.decoder(mean) - features).square().mean(1, keepdim=True).sqrt()
        return torch.cat([mean, error], 1)

    def losses(self, features: Tensor, *ahead: Tensor) -> Tensor:
        """The reconstruction, KL and reader's terms, each summed over the batch."""
        mean, log_variance = self.trunk(features).chunk(2, 1)
        log_variance = log_variance - 6  # Noise as large as the signal would stall the reader.
        latents = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        rebuilt = reconstruction_loss(self.decoder(latents), features)
        return torch.stack(
            [rebuilt, kl_loss(mean, log_variance), self.reader.loss(latents, *ahead)]
        )


def train_outline_vae(
    model: OutlineVae,
    draw: Callable[[], Lessons],
    epochs: int,
    config: VaeConfig,
    progress: Progress,
) -> list[tuple[float, float]]:
    """As `train_vae`. The step size rises and falls again, so each call ends at rest."""
    batches = -(-config.images // config.batch)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, config.learning_rate, max(epochs * batches, 30), pct_start=0.1
    )
    losses, device = [], next(model.parameters()).device
    for epoch in range(epochs):
        lessons = [torch.from_numpy(part).float().to(device) for part in draw()]
        totals = torch.zeros(3, device=device)
        for batch in zip(*(part.tensor_split(batches) for part in lessons), strict=True):
            terms = model.losses(*batch)
            optimiser.zero_grad()
            torch.autograd.backward(terms.sum())
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            totals += terms.detach() / config.images
        losses.append((totals[0].item(), totals[1].item()))
        progress("sigma-VAE", epoch + 1, epochs)
    return losses
