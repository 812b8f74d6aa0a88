"""The default estimator's network.

It gives each cell of time and frequency a speech share, in two passes. The first finds the cells that hold noise,
and their mean is the noise spectrum against which the second judges. The SNRs follow by summing the cells.

A slower branch with a wide view, `_Voices`, tells both passes what sounds like a person.

Maps are (clips, channels, 1, steps): ONNX Runtime's fastest kernels take two dimensions, and with time on the last
axis, broadcasts and sums are cheap.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mmf.snr.bands import BANDS, FRAMES_A_STEP, QUANTILES, TELEPHONE

_WEIGHTINGS = torch.stack([torch.ones(BANDS), torch.from_numpy(TELEPHONE)], 1)
_SPECTRAL_CHANNELS = (FRAMES_A_STEP + 1, 16, 32)


class Judgement(NamedTuple):
    first_noise_logits: Tensor  # a map of the log-odds of noise over speech
    logits: Tensor  # a map of the log-odds of speech over noise
    snrs: Tensor  # (clips, 2): whole-clip energy ratios in dB, unweighted and through G.712
    activity: Tensor
    error: Tensor  # the expected absolute error in dB
    speech_log_odds: Tensor


class SnrNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.read_frames = nn.Conv2d((FRAMES_A_STEP + 1) * BANDS, width, 1)
        self.read_quantiles = nn.Linear(len(QUANTILES) * BANDS, width)
        self.voices = _Voices(2 * width, width + BANDS)
        self.contexts = _contexts(width, (1, 2, 1))
        self.first_noise, self.offset, self.slope = (nn.Conv2d(width, BANDS, 1) for _ in range(3))
        self.read_excess = nn.Conv2d(BANDS, width, 1)
        self.read_summary = nn.Linear(2 * width, width)
        self.lstm = nn.LSTM(width, width // 2, bidirectional=True)
        self.conclude = nn.Linear(6 * width + 4, width)
        self.output_activity, self.output = nn.Linear(width, 1), nn.Linear(width, 4)

    def forward(self, powers: Tensor, quantiles: Tensor) -> Judgement:
        """The inputs are those of `network_inputs`. Small constants put an untrained network near a fair guess."""
        clips, width = len(powers), self.lstm.input_size
        pairs = powers.reshape(clips, 1, -1, FRAMES_A_STEP * BANDS).permute(0, 3, 1, 2)
        power = torch.add(*pairs.split(BANDS, 1))
        level, quantiles = power.log(), quantiles.log()
        excess = level - quantiles[:, :, 1].reshape(clips, BANDS, 1, 1)
        frames = torch.cat([_scaled(pairs.log()), (0.3 * excess).tanh()], 1)
        voices, impression = self.voices(frames)
        hints, leanings = voices.split([width, BANDS], 1)
        hidden = self.read_frames(frames) + hints
        hidden = hidden + self.read_quantiles(_scaled(quantiles).flatten(1)).reshape(clips, width, 1, 1)
        for context in self.contexts[:2]:
            hidden = hidden + context(hidden.relu())
        first_noise_logits = self.first_noise(hidden) * 2 + 2 - excess

        noisy = first_noise_logits.sigmoid().square() + 1e-6
        excess = level - ((noisy * power).mean(3, keepdim=True) / noisy.mean(3, keepdim=True)).log()
        summary = self.read_summary(_summary(hidden)).reshape(clips, width, 1, 1)
        hidden = hidden + self.read_excess((0.3 * excess).tanh()) + summary
        hidden = hidden + self.contexts[2](hidden.relu())
        at_rest = torch.zeros(2, clips, width // 2)
        recalled = self.lstm(hidden.reshape(clips, width, -1).permute(2, 0, 1), (at_rest, at_rest))[0]
        hidden = hidden + recalled.permute(1, 2, 0).reshape(clips, width, 1, -1)
        logits = (self.offset(hidden) + leanings) * 4 - 1 + (self.slope(hidden) * 0.5 + 1) * excess

        speech = logits.sigmoid() * power
        snrs = energy_ratios(speech, power - speech, floor=1e-7)
        active = (self.output_activity.weight @ hidden.reshape(clips, width, -1) + self.output_activity.bias).sigmoid()
        activity = active.mean(2) * 0.999 + 0.001
        duration = torch.ones_like(active).sum(2).log() / 2 - 2
        facts = torch.cat([_summary(hidden), snrs.detach() / 15, activity.detach(), duration, impression], 1)
        correction, error, speech_log_odds = self.output(self.conclude(facts).relu()).split([2, 1, 1], 1)
        error = nn.functional.softplus(error) + 0.1
        return Judgement(first_noise_logits, logits, snrs + correction, activity, error, 3 * speech_log_odds)


class _Voices(nn.Module):
    """Shares its first weights between bands, so that it knows a voice or a bark at a pitch that it has not heard.

    It moves two steps at a time. It returns a map for every step, and a summary of the clip.
    """

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        views, fine, coarse = _SPECTRAL_CHANNELS
        self.spectral = nn.Sequential(
            _normalised(nn.Conv2d(views, fine, (5, 3), (2, 2), (2, 1))),
            _normalised(nn.Conv2d(fine, coarse, 3, (2, 1), 1)),
            _normalised(nn.Conv2d(coarse, width, (BANDS // 4, 1))),
        )
        self.contexts = nn.ModuleList(map(_normalised, _contexts(width, (1, 2, 4, 8))))
        self.spread = nn.Conv2d(width, 2 * outputs, 1)

    @property
    def batches_seen(self) -> int:
        return int(self.get_buffer("contexts.0.1.num_batches_tracked"))

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        clips, steps = len(frames), frames.shape[3]
        hidden = self.spectral(frames.reshape(clips, -1, BANDS, steps))
        for context in self.contexts:
            hidden = hidden + context(hidden)
        hidden = hidden * 0.25 - 0.5
        pairs = self.spread(hidden).reshape(clips, self.spread.out_channels // 2, 2, -1)
        return pairs.transpose(2, 3).flatten(2)[:, :, None, :steps], _summary(hidden)


class SnrReading(nn.Module):
    """What `NetworkEstimator` reads of a judgement: five figures, the top band's speech shares, and every cell's."""

    def __init__(self, network: SnrNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, powers: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        judged = self.network(powers, quantiles)
        shares = judged.logits.sigmoid()
        return torch.cat(judged[2:], 1), shares[0, -1], shares


def decibels(ratio: Tensor) -> Tensor:
    return 10 / math.log(10) * ratio.log()


def energy_ratios(speech: Tensor, noise: Tensor, floor: float) -> Tensor:
    """From two maps of band powers to (clips, 2) decibels: unweighted, and through G.712."""
    return decibels((speech.mean((2, 3)) @ _WEIGHTINGS + floor) / (noise.mean((2, 3)) @ _WEIGHTINGS + floor))


def _contexts(width: int, reaches: tuple[int, ...]) -> nn.ModuleList:
    return nn.ModuleList(nn.Conv2d(width, width, (1, 3), padding=(0, reach), dilation=reach) for reach in reaches)


def _normalised(convolution: nn.Module) -> nn.Sequential:
    """Without the norm, which the export folds away, the whole branch falls silent early in training."""
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU())


def _scaled(log_powers: Tensor) -> Tensor:
    return (log_powers + 5) * 0.125


def _summary(hidden: Tensor) -> Tensor:
    return torch.cat([hidden.mean((2, 3)), hidden.amax((2, 3)) / 2], 1)
