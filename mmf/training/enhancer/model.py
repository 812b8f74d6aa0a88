"""A small convolutional-recurrent network from band features to the logarithm of the a priori SNR.

Convolutions along frequency share their weights between bands, which matters with so few training voices.
A recurrent layer between them sees the whole spectrum and its past.
"""

import torch
from torch import Tensor, nn

from mmf.enhancement.bands import BANDS, FEATURES
from mmf.enhancement.learned import HISTORY, LOOKAHEAD

STATE_SIZE = 128

_FINE, _COARSE, _SQUEEZED = 16, 32, 16  # channels at a half and a quarter of the bands, and into the recurrence
_FEATURE_OFFSETS, _FEATURE_SCALES = (1.0, 0.0, 0.0), (0.25, 0.5, 0.5)


class EnhancerNetwork(nn.Module):
    """See `EnhancerModel` for its inputs and outputs."""

    def __init__(self) -> None:
        super().__init__()
        # One value a band, since broadcasting over so short a last axis is slow.
        self.offsets = nn.Parameter(torch.tensor(_FEATURE_OFFSETS).repeat(BANDS))
        self.scales = nn.Parameter(torch.tensor(_FEATURE_SCALES).repeat(BANDS))
        self.fine = _Block(FEATURES, _FINE, frames=HISTORY + LOOKAHEAD, bands=5, stride=2)
        self.coarse = _Block(_FINE, _COARSE, frames=2, bands=3, stride=2)
        self.squeeze = nn.Linear(_COARSE, _SQUEEZED)
        self.gather = nn.Linear(_SQUEEZED * BANDS // 4, STATE_SIZE)
        self.recurrence = nn.LSTM(STATE_SIZE, STATE_SIZE, batch_first=True)
        self.scatter = nn.Linear(STATE_SIZE, _COARSE * BANDS // 4)
        self.merge = _Block(_COARSE, _COARSE, frames=1, bands=3)
        self.widen = _Block(_COARSE, 2 * _FINE, frames=1, bands=3)
        self.refine = _Block(_FINE, _FINE, frames=1, bands=3)
        self.output = nn.Linear(_FINE, 2)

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
        self.convolution = nn.Conv2d(inputs, outputs, (frames, bands), (1, stride), (0, bands // 2))

    def forward(self, maps: Tensor) -> Tensor:
        return self.convolution(maps.permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)
