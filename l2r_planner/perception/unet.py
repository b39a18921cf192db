"""The U-Net (Ronneberger, Fischer and Brox, 2015) and its training."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from l2r_planner.core.config import UNetConfig
from l2r_planner.core.progress import Progress
from l2r_planner.core.types import Floats, Pixels
from l2r_planner.perception.augment import Augmentation

LEVELS = 5


def _block(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """RGB in 0..1, (n, 3, h, w), to logits of road, (n, 1, h, w). Sides are multiples of 16."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(LEVELS)]
        rising = list(pairwise(widths[::-1]))
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise([3, *widths]))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in rising)
        self.up = nn.ModuleList(_block(*pair) for pair in rising)
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, images: Tensor) -> Tensor:
        # Dividing by each colour's mean takes out the brightness and tint of the day's light.
        features = images / (images.mean((2, 3), keepdim=True) + 0.01) - 1
        skips: list[Tensor] = []
        for block in self.down:
            features = block(functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for grow, block, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            features = block(torch.cat([skip, grow(features)], 1))
        logits: Tensor = self.head(features)
        return logits


def train_unet(
    images: Pixels,
    shares: Floats,
    row_weights: Floats,
    config: UNetConfig,
    augment: Augmentation,
    progress: Progress,
    device: torch.device,
) -> tuple[UNet, list[float]]:
    """A new network and its loss in each epoch. Randomness comes from torch's generator."""
    inputs = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    targets, weights = (
        torch.from_numpy(shares)[:, None],
        torch.from_numpy(row_weights)[:, None].to(device),
    )
    model = UNet(config.width).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = math.ceil(len(inputs) / config.batch)
    optimiser = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, config.epochs * batches)
    losses = []
    for epoch in range(config.epochs):
        total = 0.0
        for chosen in torch.randperm(len(inputs)).tensor_split(batches):
            batch, wanted = (part.to(device) for part in augment(inputs[chosen], targets[chosen]))
            logits = model(batch.contiguous(memory_format=torch.channels_last))
            loss = functional.binary_cross_entropy_with_logits(logits, wanted, weights)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total += loss.item()
        losses.append(total / batches)
        progress("U-Net", epoch + 1, config.epochs)
    return model.cpu(), losses
