"""`SnrNetwork` rearranged to run quickly on one clip. It computes the same numbers with far fewer operators.

Time runs along the last axis, where broadcasts and sums are cheap, and constant factors are folded into the weights.
The hidden values are held at half their size, which spares doubling the LSTM's output.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmf.snr.bands import BANDS, FRAMES_A_STEP
from mmf.training.snr.model import LOG_CENTRE, LOG_SCALE, WEIGHTINGS, SnrNetwork, decibels


class LeanNetwork(nn.Module):
    @torch.no_grad()
    def __init__(self, model: SnrNetwork) -> None:
        super().__init__()
        frames, quantiles, width = model.read_frames, model.read_quantiles, model.read_frames.out_features
        logs, excess = frames.weight.split([FRAMES_A_STEP * BANDS, BANDS], 1)
        centring = -LOG_CENTRE * LOG_SCALE * (logs.sum(1) + quantiles.weight.sum(1))
        self.read_frames = _convolution(torch.cat([logs * LOG_SCALE / 2, excess], 1), (frames.bias + centring) / 2)
        self.read_quantiles = _linear(quantiles.weight * LOG_SCALE / 2, quantiles.bias / 2)
        self.contexts = nn.ModuleList(
            _convolution(each.mix.weight, each.mix.bias / 2, each.dilation)
            for each in (*model.first_pass, model.second_pass[0])
        )
        self.first_noise = _convolution(-2 * model.first_shares.weight, 2 - model.first_shares.bias)
        self.read_excess = _convolution(model.read_excess.weight, model.read_excess.bias / 2)
        summary = torch.tensor([1, 0.5]).repeat_interleave(width)
        self.read_summary = _linear(model.read_summary.weight * summary / 2, model.read_summary.bias / 2)
        self.lstm = deepcopy(model.second_pass[1].lstm)
        self.lstm.batch_first = False
        self.lstm.weight_ih_l0 *= 2
        self.lstm.weight_ih_l0_reverse *= 2
        self.at_rest = torch.zeros(2, 1, width // 2)
        weights, biases = (2 * model.shares.weight).split(BANDS), model.shares.bias.split(BANDS)
        self.offset = _convolution(2 * weights[0], 2 * biases[0] - 1)
        self.slope = _convolution(weights[1] / 4, biases[1] / 4 + 1)
        self.active = _linear(weights[2], biases[2])
        first, _, last = model.conclude
        facts = torch.cat([summary, torch.tensor([1 / 15, 1 / 15, 1, 1 / 2])])
        self.conclude = nn.Sequential(
            _linear(first.weight * facts, first.bias - 2 * first.weight[:, -1]), nn.ReLU(), last
        )

    def forward(self, powers: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `NetworkEstimator` reads: (1, 5) figures, the top band's speech share at each step, and every cell's."""
        pairs = powers.reshape(1, 1, -1, FRAMES_A_STEP * BANDS).permute(0, 3, 1, 2)
        power = torch.add(*pairs.split(BANDS, 1))
        level, quantiles = power.log(), quantiles.log()
        excess = level - quantiles[:, :, 1].reshape(1, BANDS, 1, 1)
        hidden = self.read_frames(torch.cat([pairs.log(), (0.3 * excess).tanh()], 1))
        hidden = hidden + self.read_quantiles(quantiles.flatten(1)).reshape(1, -1, 1, 1)
        for context in self.contexts[:2]:
            hidden = hidden + context(hidden.relu())

        noisy = (self.first_noise(hidden) - excess).sigmoid().square() + 1e-6
        excess = level - ((noisy * power).mean(3, keepdim=True) / noisy.mean(3, keepdim=True)).log()
        summary = self.read_summary(_summary(hidden)).reshape(1, -1, 1, 1)
        hidden = hidden + self.read_excess((0.3 * excess).tanh()) + summary
        hidden = hidden + self.contexts[2](hidden.relu())
        width = self.lstm.input_size
        recalled = self.lstm(hidden.reshape(1, width, -1).permute(2, 0, 1), (self.at_rest, self.at_rest))[0]
        hidden = hidden + recalled.permute(1, 2, 0).reshape(1, width, 1, -1)
        shares = (self.offset(hidden) + self.slope(hidden) * excess).sigmoid()

        speech = shares * power
        energies = torch.cat([speech.mean((2, 3)), (power - speech).mean((2, 3))]) @ WEIGHTINGS + 1e-7
        snrs = decibels(torch.div(*energies.split(1)))
        active = torch.addmm(self.active.bias, self.active.weight, hidden.reshape(width, -1)).sigmoid()
        activity = active.mean(1, keepdim=True) * 0.999 + 0.001
        duration = torch.ones_like(active).sum(1, keepdim=True).log()
        facts = torch.cat([_summary(hidden), snrs, activity, duration], 1)
        correction, error, speech_log_odds = self.conclude(facts).split([2, 1, 1], 1)
        figures = [snrs + correction, activity, functional.softplus(error) + 0.1, 3 * speech_log_odds]
        return torch.cat(figures, 1), shares[0, -1], shares


def _summary(hidden: Tensor) -> Tensor:
    return torch.cat([hidden.mean((2, 3)), hidden.amax((2, 3))], 1)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _convolution(weight: Tensor, bias: Tensor, dilation: int = 0) -> nn.Conv2d:
    """Over one step, or over three that are `dilation` apart. ONNX Runtime's fastest kernels take two dimensions."""
    kernel = weight.reshape(len(weight), 1, 3 if dilation else 1, -1).permute(0, 3, 1, 2)
    layer = nn.Conv2d(kernel.shape[1], len(kernel), kernel.shape[2:], padding=(0, dilation), dilation=dilation or 1)
    layer.load_state_dict({"weight": kernel, "bias": bias})
    return layer
