"""A small convolutional-recurrent network from band features to the logarithm of the a priori SNR.

Convolutions along frequency share their weights between bands, which matters with so few training voices.
A recurrent layer between them sees the whole spectrum and its past.
"""

import torch
from torch import Tensor, nn

from mmf.enhancement.bands import BANDS, FEATURES
from mmf.enhancement.learned import HISTORY, LOOKAHEAD

_SQUEEZED = 16  # channels into the recurrence
_FEATURE_OFFSETS, _FEATURE_SCALES = (1.0, 0.0, 0.0), (0.25, 0.5, 0.5)


class EnhancerNetwork(nn.Module):
    """See `EnhancerModel` for its inputs and outputs."""

    def __init__(self, fine: int = 16, coarse: int = 32, state_size: int = 128) -> None:
        """`fine` and `coarse` are the channels at a half and a quarter of the bands."""
        super().__init__()
        self.state_size = state_size
        # One value a band, since broadcasting over so short a last axis is slow.
        self.offsets = nn.Parameter(torch.tensor(_FEATURE_OFFSETS).repeat(BANDS))
        self.scales = nn.Buffer(torch.tensor(_FEATURE_SCALES).repeat(BANDS))
        self.fine = _Block(FEATURES, fine, frames=HISTORY + LOOKAHEAD, bands=5, stride=2)
        self.coarse = _Block(fine, coarse, frames=2, bands=3, stride=2)
        self.squeeze = nn.Linear(coarse, _SQUEEZED)
        self.gather = nn.Linear(_SQUEEZED * BANDS // 4, state_size)
        self.recurrence = nn.LSTM(state_size, state_size, batch_first=True)
        self.scatter = nn.Linear(state_size, coarse * BANDS // 4)
        self.merge = _Block(coarse, coarse, frames=1, bands=3)
        self.widen = _Block(coarse, 2 * fine, frames=1, bands=3)
        self.refine = _Block(fine, fine, frames=1, bands=3)
        self.output = nn.Linear(fine, 2)

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Maps are (clips, frames, bands, channels) throughout: mixed layouts double the cost of training."""
        fine = self.fine((features.flatten(2) * self.scales + self.offsets).reshape_as(features))
        coarse = self.coarse(fine)
        summary = self.gather(self.squeeze(coarse).relu().flatten(2))
        memory, states = self.recurrence(summary, (state[:1], state[1:]))
        coarse = self.merge(coarse + self.scatter(memory + summary).reshape_as(coarse))
        fine = fine[:, 1:]
        fine = self.refine(fine + self.widen(coarse).reshape_as(fine))
        return self.output(fine).flatten(2), torch.cat(states)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, frames: int, bands: int, stride: int = 1) -> None:
        super().__init__()
        convolution = nn.Conv2d(inputs, outputs, (frames, bands), (1, stride), (0, bands // 2), bias=False)
        self.layers = nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def forward(self, maps: Tensor) -> Tensor:
        return self.layers(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
