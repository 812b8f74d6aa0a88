"""Fits the enhancer's network to simulated scenes."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from mmf.audio import channel_gain, rms_level
from mmf.enhancement.bands import BANDS, BINS, FEATURES, BandFeatures, to_bands
from mmf.enhancement.framing import FRAME_SECONDS, sine_framing
from mmf.enhancement.learned import HISTORY, LOOKAHEAD, EnhancerModel
from mmf.training.enhancer.loss import enhancement_loss
from mmf.training.enhancer.model import STATE_SIZE, EnhancerNetwork
from mmf.training.export import export_network, restore_weights
from mmf.training.loop import Draw, Plan, fit
from mmf.training.material import SAMPLE_RATE, Material
from mmf.training.scenes import Scene, SceneSettings, Simulator
from mmf.training.talk import Talkers
from mmf.units import Decibels, Floats, Seconds

_SCENES = SceneSettings(snrs_db=(-6, 18), clean_snrs_db=(18, 90), clean=0.27, telephone=0.45, distorted=False)
_NOISE_ALONE, _WHISPERS = 0.04, 0.08
_LEFT_ALONE: Decibels = 33  # a fainter background is that of any clean recording
_SCENE_FRAMES = (50, 180, 180, 180, 540)  # from a trimmed word to a stream that has settled
_FRAMING = sine_framing(SAMPLE_RATE)
# Aurora's weighting, with a limit on what it lets through unmeasured.
_LEVEL_WEIGHTS = channel_gain("g712", np.arange(BINS) / FRAME_SECONDS) ** 2 + 0.01


def train_enhancer(
    material: Material,
    plan: Plan,
    batch_seconds: Seconds,
    checkpoint: Path | None = None,
    start: EnhancerModel | None = None,
) -> tuple[EnhancerModel, list[float]]:
    """The model, and the losses that `fit` returns."""
    torch.manual_seed(plan.seed)
    network = EnhancerNetwork()
    if start:
        restore_weights(network, lambda each: export_enhancer(each).network, start.network)
    network.to(memory_format=torch.channels_last)
    losses = fit(network, _batches(material, batch_seconds), partial(_loss, network), plan, checkpoint)
    return export_enhancer(network), losses


def _batches(material: Material, seconds: Seconds) -> Draw:
    return partial(_batch, Talkers(material.speech, _NOISE_ALONE, _WHISPERS), material.simulator(_SCENES), seconds)


def _loss(network: EnhancerNetwork, features: torch.Tensor, *powers: torch.Tensor) -> torch.Tensor:
    features = torch.nn.functional.pad(features, (0, 0, 0, 0, HISTORY, 0))
    log_snr, _ = network(features, features.new_zeros(2, len(features), STATE_SIZE))
    return enhancement_loss(log_snr, *(each[:, :-LOOKAHEAD] for each in powers))


def export_enhancer(network: EnhancerNetwork) -> EnhancerModel:
    examples = torch.zeros(1, 2 * (HISTORY + LOOKAHEAD), BANDS, FEATURES), torch.zeros(2, 1, STATE_SIZE)
    return EnhancerModel(export_network(network, examples, {0: [1]}), STATE_SIZE)


def _batch(talkers: Talkers, simulator: Simulator, seconds: Seconds, rng: Generator) -> list[Floats]:
    length = (rng.choice(_SCENE_FRAMES) + 1) * _FRAMING.hop
    clips = max(round(seconds * SAMPLE_RATE / length), 1)
    lessons = [_lesson(simulator(talkers(length, rng), rng)) for _ in range(clips)]
    return [np.stack(each) for each in zip(*lessons, strict=True)]


def _lesson(scene: Scene) -> tuple[Floats, ...]:
    """The network's features, and the three powers that the loss takes."""
    if rms_level(scene.speech) - rms_level(scene.mixture - scene.speech) > _LEFT_ALONE:
        scene = Scene(scene.mixture, scene.mixture)
    (clean, speech), (noisy, power) = ((each[:, :BINS] for each in _FRAMING.analyse(samples)) for samples in scene)
    level = np.float32(np.average((speech if speech.any() else power).mean(axis=0), weights=_LEVEL_WEIGHTS) + 1e-20)
    cross = clean.real * noisy.real + clean.imag * noisy.imag
    return BandFeatures()(power / level), *(to_bands(each / level) for each in (power, speech, cross))
