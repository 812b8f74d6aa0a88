"""The network: convolutions over frequency and time, then dilated ones over time."""

import torch
from torch import nn

from mmf.database.neural_density import FRAMES_A_STEP

_DILATIONS = (1, 2, 4, 8, 2)


class DensityNetwork(nn.Module):
    """(batch, 3, filters, frames) in, (batch, classes, steps) log posteriors out."""

    def __init__(self, filters: int, classes: int, width: int, maps: int = 16) -> None:
        super().__init__()
        self.spectral = nn.Sequential(
            *_spectral_layer(3, maps, (3, 5), (1, FRAMES_A_STEP)),
            *_spectral_layer(maps, 2 * maps, (3, 3), (2, 1)),
            *_spectral_layer(2 * maps, 2 * maps, (3, 1), (2, 1)),
        )
        self.merge = _temporal_layer(2 * maps * -(-filters // 4), width, 1, 1)
        self.temporal = nn.ModuleList(_temporal_layer(width, width, 3, dilation) for dilation in _DILATIONS)
        self.output = nn.Conv1d(width, classes, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        hidden = self.merge(self.spectral(inputs).flatten(1, 2))
        for layer in self.temporal:
            hidden = hidden + layer(hidden)
        return self.output(hidden).log_softmax(1)


def _spectral_layer(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> list[nn.Module]:
    padding = (kernel[0] // 2, kernel[1] // 2)
    return [nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]


def _temporal_layer(inputs: int, outputs: int, kernel: int, dilation: int) -> nn.Module:
    convolution = nn.Conv1d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU(True))
