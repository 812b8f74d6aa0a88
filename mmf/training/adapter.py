"""Trains the speech network's adapter for one noise, from a recording of the noise alone.

The network hears the scenes that it remembers with the noise added. The adapter learns the change to its scores that
brings them back to what they were without it, so no transcript is needed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from mmf.database.layer import Layer
from mmf.database.speech_network import NetworkStream, SpeechNetwork
from mmf.features.views import NARROW_RATE, WIDE_RATE, band_meter
from mmf.hmm.phones import SILENCE
from mmf.runtime.progress import track
from mmf.training.augmentation import change_speed
from mmf.training.layer import fit_layer
from mmf.training.loop import Plan
from mmf.training.remixing import add_powers, audible, frames_from
from mmf.units import Floats, Samples

_COPIES, _WIDTH = 12, 192  # of each remembered scene, and of the layer
_PLAN = Plan(1000, 2e-3, cool_down=0.9, muon=False)
_SPEEDS = (1, 0.92, 1.08)  # a short recording would be learnt by heart
_SNRS_DB, _JITTER = (-9, 12), 0.2
_SPEECH_BANDS = slice(2, 30)  # the telephone's, in which the SNR is set
_TILT = 0.04  # the spread of each step in a random walk over the bands, in bels
_NARROW_SHARE = 0.2


def train_adapter(network: SpeechNetwork, recordings: Sequence[Samples]) -> Layer:
    """`recordings` are mono, at `WIDE_RATE`."""
    rng, scenes, plain = np.random.default_rng(0), network.remembered_scenes(), replace(network, trained=None)
    noise = np.concatenate([band_meter(WIDE_RATE)(change_speed(np.concatenate(recordings), each)) for each in _SPEEDS])
    noise = noise[audible(noise.sum(axis=1))]

    def hear(bands: Floats) -> tuple[Floats, np.ndarray]:
        steps = NetworkStream(plain).push_bands(bands, last=True)
        steps.scores[:, SILENCE] += np.log(network.other)  # silence is about as common as all the phones together
        return steps.scores[:, : network.other].astype(np.float16), steps.hidden

    chances = np.concatenate([softmax(hear(each)[0].astype(np.float32), axis=1) for each in scenes])
    heard = [hear(_mixed(each, noise, rng)) for _ in track(range(_COPIES), "Hearing the noise") for each in scenes]
    scores, hidden = map(np.concatenate, zip(*heard, strict=True))
    return fit_layer(
        hidden, lambda rows: (scores[rows], chances[rows % len(chances)]), network.other, _WIDTH, _JITTER, _PLAN
    )


def _mixed(scene: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
    speech, stretch = (
        scene * 10 ** np.cumsum(rng.normal(0, _TILT, scene.shape[1])),
        noise[frames_from(len(noise), len(scene), rng)],
    )
    gain = speech[:, _SPEECH_BANDS].mean() / stretch[:, _SPEECH_BANDS].mean() / 10 ** (rng.uniform(*_SNRS_DB) / 10)
    bands = add_powers(speech, stretch * gain, rng).astype(np.float32)
    return bands * band_meter(NARROW_RATE).weights.any(axis=1) if rng.random() < _NARROW_SHARE else bands
