"""The networks. Each takes Y, Cb and Cr bytes shaped (batch, 3, height, width)."""

import torch
from torch import Tensor, nn

from sfot.vision.geometry import RANKS


class Centre(nn.Module):
    def forward(self, planes: Tensor) -> Tensor:
        middle, spread = torch.tensor([[96.0, 128, 128], [48, 14, 14]]).view(2, 3, 1, 1)
        return (planes.float() - middle) / spread


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _layer(inputs: int, outputs: int, kernel: int | tuple[int, int], **options: object) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def scout() -> nn.Module:
    """A map with one cell for 4x4 samples: the logit that what is sought is there, and its offset in cells."""
    return nn.Sequential(
        Centre(),
        _layer(3, 16, 4, stride=2, padding=1),
        _layer(16, 16, 4, stride=2, padding=1),
        _layer(16, 16, 3, padding=1),
        _layer(16, 16, 3, padding=(1, 3), dilation=(1, 3)),
        nn.Conv2d(16, 3, 3, padding=1),
    )


def judge() -> nn.Module:
    """For `Place.head`: the logit of a plate, x and y offsets in 8 units, 8 log scale, opacity, and rank logits."""
    return nn.Sequential(
        Centre(),
        _layer(3, 16, 4, stride=2, padding=1),
        _layer(16, 32, 4, stride=2, padding=1),
        _layer(32, 32, 4, stride=2, padding=1),
        Residual(_layer(32, 32, 3, padding=1)),
        _layer(32, 32, 4, stride=2, padding=1),
        _layer(32, 96, (3, 6)),
        nn.Conv2d(96, 5 + len(RANKS), 1),
        nn.Flatten(),
    )


class Columns(nn.Module):
    """Spreads each cell's outputs over the four columns it covers."""

    def forward(self, cells: Tensor) -> Tensor:
        return cells.reshape(-1, 3, 4, cells.shape[-1]).transpose(2, 3).flatten(2)


def bounds() -> nn.Module:
    """For each column of `Place.strip`: logits that the name starts there, ends there, and is cut off there."""
    along = [Residual(_layer(48, 48, (1, 3), padding=(0, reach), dilation=(1, reach))) for reach in (1, 2, 4, 8, 16, 1)]
    return nn.Sequential(
        Centre(),
        _layer(3, 16, 4, stride=2, padding=1),
        _layer(16, 16, 4, stride=2, padding=1),
        _layer(16, 32, (4, 3), stride=(2, 1), padding=1),
        _layer(32, 48, (8, 1)),
        *along,
        nn.Conv2d(48, 12, 1),
        Columns(),
    )


class Brighten(nn.Module):
    """Brings a patch to one mean brightness, so that a dimmed clock looks like any other."""

    def forward(self, planes: Tensor) -> Tensor:
        colours = planes.float() - torch.tensor([16.0, 128, 128]).view(3, 1, 1)
        light = colours[:, :1].mean((2, 3), keepdim=True).clamp(min=0) + 8
        return colours / light * torch.tensor([1.5, 4, 4]).view(3, 1, 1) - torch.tensor([1.3, 0, 0]).view(3, 1, 1)


def clock_part(size: tuple[int, int], outputs: int, first: int) -> nn.Module:
    """For one of `CLOCK_PARTS`. `first` is the width of its first layer."""
    return nn.Sequential(
        Brighten(),
        _layer(3, first, 4, stride=2, padding=1),
        _layer(first, 32, 4, stride=2, padding=1),
        Residual(_layer(32, 32, 3, padding=1)),
        _layer(32, 32, 4, stride=2, padding=1),
        nn.Flatten(),
        nn.Linear(32 * size[0] * size[1] // 64, 96, bias=False),
        nn.BatchNorm1d(96),
        nn.ReLU(),
        nn.Linear(96, outputs),
    )
