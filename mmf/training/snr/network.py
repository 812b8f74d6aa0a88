"""Trains the default estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mmf.errors import require
from mmf.runtime.progress import track
from mmf.snr.bands import BANDS, network_inputs
from mmf.snr.neural import NetworkEstimator
from mmf.training.export import export_network
from mmf.training.snr.hard_scenes import HardScenes
from mmf.training.snr.scenes import Scenes, Speaker
from mmf.units import Samples, Seconds

_WARM_UP = 0.02
_COOL_DOWN = 0.7
_STEPS_A_RENEWAL = 4
_LARGEST_GRADIENT = 3


Weights: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class NetworkSettings:
    """One phase of training."""

    steps: int = 20_000
    batch_seconds: Seconds = 80
    width: int = 64
    learning_rate: float = 4e-3
    weight_decay: float = 0.03
    pool: int = 400  # tracks each of speech and noise
    hard: bool = False  # draw from `HardScenes`
    strictness: float = 0  # see `loss`
    seed: int = 0


def train_network(
    speakers: Sequence[Speaker], noises: Sequence[Samples], settings: NetworkSettings, start: Weights | None = None
) -> Weights:
    """From each speaker's clean utterances and from noise recordings, all at 16 kHz. `start` is an earlier result."""
    torch = require("torch", "train")
    from mmf.training.muon import Muon
    from mmf.training.snr.loss import loss
    from mmf.training.snr.model import SnrNetwork

    torch.manual_seed(settings.seed)
    scenes = (HardScenes if settings.hard else Scenes)(
        speakers, noises, settings.pool, np.random.default_rng(settings.seed)
    )
    model = SnrNetwork(settings.width)
    if start:
        model.load_state_dict({name: torch.tensor(values) for name, values in start.items()})
    matrices = [each for each in model.parameters() if each.ndim == 2 and min(each.shape) > 4]
    others = [each for each in model.parameters() if each.ndim != 2 or min(each.shape) <= 4]
    optimizers = [
        Muon(matrices, settings.learning_rate, settings.weight_decay, iterations=4),
        torch.optim.Adam(others, settings.learning_rate, fused=True),
    ]
    torch.set_flush_denormal(True)  # saturated sigmoids would slow every product
    for step in track(range(settings.steps), "Training"):
        progress = (step + 0.5) / settings.steps
        if step % _STEPS_A_RENEWAL == 0:
            scenes.renew()
        clips = scenes.draw(settings.batch_seconds)
        inputs = [torch.from_numpy(each) for each in network_inputs(clips.mixture)]
        model.zero_grad()
        loss(model(*inputs), clips, settings.strictness).backward()
        if not torch.nn.utils.clip_grad_norm_(model.parameters(), _LARGEST_GRADIENT).isfinite():
            continue
        for optimizer in optimizers:
            rate = settings.learning_rate * min(progress / _WARM_UP, 1, (1 - progress) / _COOL_DOWN)
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
    torch.set_flush_denormal(False)
    return {name: values.numpy() for name, values in model.state_dict().items()}


def export_estimator(weights: Weights) -> NetworkEstimator:
    torch = require("torch", "train")
    from mmf.training.snr.lean import LeanNetwork
    from mmf.training.snr.model import SnrNetwork

    model = SnrNetwork(len(weights["read_frames.bias"]))
    model.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    inputs = [torch.from_numpy(each) for each in network_inputs(np.ones((1, 20, BANDS), np.float32))]
    return NetworkEstimator(export_network(LeanNetwork(model), inputs, {0: [1]}))
