"""The speech network: two convolutions over frequency and time, then residual ones over time."""

import torch
from torch import Tensor, nn

from mmf.features.views import BANDS, FRAMES_A_STEP, VIEWS

# Each block's dilation, and whether it looks as far ahead as behind. The others look only behind.
# With the step that the spectral layers look ahead, that makes `LOOK_AHEAD`.
BLOCKS = ((1, True), (2, False), (1, True), (3, False), (2, True), (4, False), (2, True), (6, False), (2, True))
_DROPPED = 0.08


class PhoneNetwork(nn.Module):
    """(batch, steps, bands, frames × views) in; (batch, steps, outputs) out, `LOOK_AHEAD` steps late.

    Every layer pads its past with zeros, just as a stream starts with empty caches.
    """

    def __init__(self, outputs: int, width: int = 256) -> None:
        super().__init__()
        self.spectral = nn.ModuleList((_spectral_layer(FRAMES_A_STEP * VIEWS, 32, 5), _spectral_layer(32, 48, 3)))
        self.merge = _TemporalLayer(48 * BANDS // 4, width, 1, 1)
        self.blocks = nn.ModuleList(_TemporalLayer(width, width, 3, dilation) for dilation, _ in BLOCKS)
        self.last = nn.BatchNorm1d(width)
        self.output = nn.Linear(width, outputs)
        self.output_scale, self.output_prior = nn.Parameter(torch.ones(1)), nn.Parameter(torch.zeros(outputs - 1))
        nn.init.zeros_(self.output.weight)

    def forward(self, views: Tensor) -> Tensor:
        for layer in self.spectral:
            views = layer(nn.functional.pad(views, (0, 0, 0, 0, 2, 0)).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).relu()
        hidden = self.merge(views.flatten(2))
        for block, (dilation, centred) in zip(self.blocks, BLOCKS, strict=True):
            padded = nn.functional.pad(hidden, (0, 0, 2 * dilation, 0))
            kept = nn.functional.dropout(torch.ones_like(hidden[:, :1]), _DROPPED, self.training)
            hidden = (padded[:, dilation:-dilation] if centred else hidden) + block(padded) * kept
        return self.output(self.last(hidden.flatten(0, 1)).view_as(hidden))


class _TemporalLayer(nn.Module):
    """On (batch, steps, channels). Time must be the convolution's last axis, or its gradient takes thrice as long."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, (1, kernel), dilation=(1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.norm(self.convolution(hidden[:, None].permute(0, 3, 1, 2))).permute(0, 2, 3, 1)[:, 0].relu()


def _spectral_layer(inputs: int, outputs: int, bands: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, (3, bands), (1, 2), (0, bands // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
