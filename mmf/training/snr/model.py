"""The default estimator's network.

It gives each cell of time and frequency a speech share, in two passes. The first finds the cells that hold noise,
and their mean is the noise spectrum against which the second judges. The SNRs follow by summing the cells.
`LeanNetwork` is the form that is exported: change the two together.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmf.snr.bands import BANDS, FRAMES_A_STEP, QUANTILES, TELEPHONE

WEIGHTINGS = torch.stack([torch.ones(BANDS), torch.from_numpy(TELEPHONE)], 1)
LOG_SCALE = 0.25  # brings log powers to about unit spread
LOG_CENTRE = -5.0


class Judgement(NamedTuple):
    first_logits: Tensor  # (clips, steps, BANDS) log-odds of speech over noise
    logits: Tensor
    snrs: Tensor  # (clips, 2): whole-clip energy ratios in dB, unweighted and through G.712
    activity: Tensor
    error: Tensor  # the expected absolute error in dB
    speech_log_odds: Tensor


class _Context(nn.Module):
    """A residual convolution over three steps, `dilation` apart."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.mix = dilation, nn.Linear(3 * width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        active, reach = hidden.relu(), self.dilation
        padded = functional.pad(active, (0, 0, reach, reach))
        return hidden + self.mix(torch.cat([padded[:, : -2 * reach], active, padded[:, 2 * reach :]], 2))


class _Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + 2 * self.lstm(hidden)[0]


class SnrNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.read_frames = nn.Linear((FRAMES_A_STEP + 1) * BANDS, width)
        self.read_quantiles = nn.Linear(len(QUANTILES) * BANDS, width)
        self.first_pass = nn.Sequential(_Context(width, 1), _Context(width, 2))
        self.first_shares = nn.Linear(width, BANDS)
        self.read_excess = nn.Linear(BANDS, width)
        self.read_summary = nn.Linear(2 * width, width)
        self.second_pass = nn.Sequential(_Context(width, 1), _Recurrent(width))
        self.shares = nn.Linear(width, 2 * BANDS + 1)
        self.conclude = nn.Sequential(nn.Linear(2 * width + 4, width), nn.ReLU(), nn.Linear(width, 4))

    def forward(self, powers: Tensor, quantiles: Tensor) -> Judgement:
        """The inputs are those of `network_inputs`. Small constants put an untrained network near a fair guess."""
        pairs = powers.reshape(powers.shape[0], -1, FRAMES_A_STEP * BANDS)
        power = pairs[:, :, :BANDS] + pairs[:, :, BANDS:]
        level, quantiles = power.log(), quantiles.log()
        excess = level - quantiles[:, None, :, 1]
        hidden = self.read_frames(torch.cat([_scaled(pairs.log()), _squashed(excess)], 2))
        hidden = self.first_pass(hidden + self.read_quantiles(_scaled(quantiles).flatten(1))[:, None])
        first_logits = self.first_shares(hidden) + excess - 2

        noisy = (-first_logits).sigmoid().square() + 1e-6
        excess = level - ((noisy * power).mean(1, keepdim=True) / noisy.mean(1, keepdim=True)).log()
        hidden = hidden + self.read_excess(_squashed(excess)) + self.read_summary(_summary(hidden))[:, None]
        hidden = self.second_pass(hidden)
        offset, slope, active = self.shares(hidden).split([BANDS, BANDS, 1], 2)
        logits = 2 * offset + (1 + 0.25 * slope) * excess - 1

        speech = logits.sigmoid() * power
        snrs = energy_ratios(speech, power - speech, floor=1e-7)
        activity = active.sigmoid().mean(1) * 0.999 + 0.001
        duration = torch.ones_like(active).sum(1).log() / 2 - 2
        facts = torch.cat([_summary(hidden), snrs.detach() / 15, activity.detach(), duration], 1)
        correction, error, speech_log_odds = self.conclude(facts).split([2, 1, 1], 1)
        return Judgement(
            first_logits, logits, snrs + correction, activity, functional.softplus(error) + 0.1, 3 * speech_log_odds
        )


def decibels(ratio: Tensor) -> Tensor:
    return 10 / math.log(10) * ratio.log()


def energy_ratios(speech: Tensor, noise: Tensor, floor: float) -> Tensor:
    """From (clips, steps, BANDS) powers to (clips, 2) decibels: unweighted, and through G.712."""
    return decibels((speech.mean(1) @ WEIGHTINGS + floor) / (noise.mean(1) @ WEIGHTINGS + floor))


def _scaled(logs: Tensor) -> Tensor:
    return (logs - LOG_CENTRE) * LOG_SCALE


def _squashed(excess: Tensor) -> Tensor:
    return 2 * (excess * 0.3).tanh()


def _summary(hidden: Tensor) -> Tensor:
    return torch.cat([hidden.mean(1), hidden.amax(1) / 2], 1) / 2
