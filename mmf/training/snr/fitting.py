"""Fits the default estimator to simulated scenes."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from mmf.audio import active_level, rms_level
from mmf.snr.bands import BANDS, FRAMES_A_STEP, HOP, TELEPHONE, band_powers, in_steps, network_inputs
from mmf.snr.neural import NetworkEstimator
from mmf.training.augmentation import log_uniform
from mmf.training.export import export_network
from mmf.training.loop import Draw, Plan, fit
from mmf.training.material import SAMPLE_RATE, Material
from mmf.training.scenes import SceneSettings, Simulator
from mmf.training.snr.loss import snr_loss
from mmf.training.snr.model import SnrNetwork, SnrReading
from mmf.training.talk import Talkers
from mmf.units import Floats, Seconds

# Fainter speech cannot be told from a crowd's, and would teach that a crowd is speech.
_SCENES = SceneSettings(
    snrs_db=(-7, 26), clean_snrs_db=(26, 70), bursts=0.45, telephone=0.45, damaged=0.08, distorted=False
)
_NOISE_ALONE = 0.2
_BRIEF_SHARE = 0.25  # of the batches, whose clips may be as short as one word
_LONGEST: Seconds = 17
_SETTLED = 0.9  # of the steps


def train_estimator(
    material: Material,
    plan: Plan,
    batch_seconds: Seconds,
    width: int,
    checkpoint: Path | None = None,
) -> NetworkEstimator:
    torch.manual_seed(plan.seed)
    network = SnrNetwork(width)
    network.to(memory_format=torch.channels_last)
    fit(network, _batches(material, batch_seconds), partial(_loss, network, _SETTLED * plan.steps), plan, checkpoint)
    return export_estimator(network)


def _batches(material: Material, seconds: Seconds) -> Draw:
    return partial(_batch, Talkers(material.speech, _NOISE_ALONE), material.simulator(_SCENES), seconds)


def _loss(network: SnrNetwork, settled: float, *batch: torch.Tensor) -> torch.Tensor:
    """A batch's clips are equally long, so its norms hide how short clips differ. They are fixed once `settled`."""
    network.voices.train(network.voices.batches_seen < settled)
    return snr_loss(network(*batch[:2]), *batch[2:])


def export_estimator(network: SnrNetwork) -> NetworkEstimator:
    inputs = [torch.from_numpy(each) for each in network_inputs(np.ones((1, 20, BANDS), np.float32))]
    return NetworkEstimator(export_network(SnrReading(network), inputs, {0: [1]}))


def activity(powers: Floats) -> float:
    """P.56's activity factor, from the power of each frame. It is 0 for silence."""
    # Alternating with zeros gives these stand-in samples the ratio of mean to RMS that a waveform has.
    stand_in = np.zeros(2 * len(powers), np.float32)
    stand_in[::2] = np.sqrt(2 * powers)
    return 10 ** ((rms_level(stand_in) - active_level(stand_in, round(2 / HOP))) / 10) if powers.any() else 0


def _batch(talkers: Talkers, simulator: Simulator, batch_seconds: Seconds, rng: Generator) -> tuple[Floats, ...]:
    seconds = log_uniform(rng, 0.3 if rng.random() < _BRIEF_SHARE else 1.2, _LONGEST)
    frames, count = FRAMES_A_STEP * round(seconds / HOP / FRAMES_A_STEP), round(batch_seconds / max(seconds, 1.5))
    mixture, speech, noise = np.stack([_parts(talkers, simulator, frames, rng) for _ in range(max(count, 2))], 1)
    activities = np.array([activity(each @ TELEPHONE) for each in speech], np.float32)
    return *network_inputs(mixture), in_steps(speech), in_steps(noise), activities


def _parts(talkers: Talkers, simulator: Simulator, frames: int, rng: Generator) -> Floats:
    """(3, frames, BANDS): the powers of a mixture, its speech and its noise."""
    speech, mixture = simulator(talkers((frames + 1) * round(HOP * SAMPLE_RATE), rng), rng)
    parts = np.stack([band_powers(each, SAMPLE_RATE)[:, :BANDS] for each in (mixture, speech, mixture - speech)])
    sounding = np.flatnonzero(parts[0].any(axis=1))  # the estimator never sees what a gate has silenced
    return (
        parts[:, np.resize(sounding, frames)] if 4 * len(sounding) > frames else _parts(talkers, simulator, frames, rng)
    )
