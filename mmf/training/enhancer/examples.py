"""An endless supply of noisy training clips, mixed as spectra from pools that are slowly renewed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from mmf.audio import channel_gain
from mmf.enhancement.bands import BINS, BandFeatures, to_bands
from mmf.enhancement.framing import FRAME_SECONDS, sine_framing
from mmf.training.augmentation import excerpt, vary_speech
from mmf.training.synthetic_noise import random_noise
from mmf.units import Flags, Floats, Hertz, Samples, amplitude

SAMPLE_RATE: Hertz = 16_000

_FRAMES = 180
_FRAMING = sine_framing(SAMPLE_RATE)
_LENGTH = (_FRAMES + 1) * _FRAMING.hop
_FREQUENCIES = np.arange(BINS) / FRAME_SECONDS
_G712, _MIRS = (channel_gain(name, _FREQUENCIES).astype(np.float32) for name in ("g712", "mirs"))
_SNR_WEIGHTS = _G712**2 + np.float32(0.01)  # Aurora's weighting, with a limit on what it lets through unmeasured
_POOL = 400
_USES = 4  # of each clip in a pool, on average: making one costs far more than mixing it


@dataclass(frozen=True)
class Batch:
    """`features` is (clips, frames, BANDS, FEATURES); the powers are (clips, frames, BANDS), with speech near 1."""

    features: Floats
    noisy: Floats
    speech: Floats
    cross: Floats  # the real part of speech × conjugate noisy
    continues: Flags  # whether the clip goes on from the one at its place in the last batch


@dataclass
class _Scene:
    """A stream of a few clips, so that the network meets both a cold start and a long-running state."""

    channel: Floats
    noise: np.ndarray
    features: BandFeatures = field(default_factory=BandFeatures)


def batches(
    speech: Sequence[Sequence[Samples]], noises: Sequence[Samples], clips: int, rng: Generator
) -> Iterator[Batch]:
    """`speech` holds groups of utterances, each drawn from equally often."""
    everyone = [utterance for group in speech for utterance in group]

    def new_voice() -> np.ndarray:
        group = speech[int(rng.integers(len(speech)))]
        return _voice(group[int(rng.integers(len(group)))], rng)

    def new_noise() -> np.ndarray:
        return _unit_spectra(random_noise(_LENGTH, SAMPLE_RATE, rng, noises, everyone))

    voices: list[np.ndarray] = []
    backgrounds: list[np.ndarray] = []
    scenes: dict[int, _Scene] = {}
    while True:
        for pool, new in ((voices, new_voice), (backgrounds, new_noise)):
            pool += [new() for _ in range(max(clips // _USES, 1))]
            del pool[:-_POOL]
        continues = (rng.random(clips) < 0.45) & bool(scenes)
        for place in range(clips):
            noise = backgrounds[rng.integers(len(backgrounds))] * _noise_gain(rng)
            if not continues[place]:
                scenes[place] = _Scene(_channel(rng), noise)
            elif rng.random() < 0.2:
                scenes[place].noise = noise
        parts = [_mix(voices[rng.integers(len(voices))], scene) for scene in scenes.values()]
        features, noisy, clean, cross = map(np.stack, zip(*parts, strict=True))
        yield Batch(features, noisy, clean, cross, continues)


def _voice(utterance: Samples, rng: Generator) -> np.ndarray:
    """Spectra of speech that may start at once or after a pause, and is sometimes of a narrower band than the noise."""
    varied = vary_speech(excerpt(utterance, min(len(utterance), _LENGTH * 6 // 5), rng), SAMPLE_RATE, rng)
    pause = int(rng.uniform(0, 0.35) * _LENGTH) if rng.random() < 0.4 else 0
    spectra = _unit_spectra(np.pad(varied, (pause, _LENGTH))[:_LENGTH])
    if rng.random() < 0.05:
        spectra *= _low_pass(rng.uniform(3400, 5000))
    return spectra * np.float32(amplitude(rng.normal(0, 1.5)) * (rng.random() > 0.03))


def _unit_spectra(samples: Samples) -> np.ndarray:
    spectra, power = (values[:, :BINS] for values in _FRAMING.analyse(samples))
    return spectra * np.float32((power.mean(axis=0) @ _SNR_WEIGHTS / _SNR_WEIGHTS.sum() + 1e-20) ** -0.5)


def _noise_gain(rng: Generator) -> np.float32:
    draw = rng.random()
    snr_db = rng.uniform(-6, 18) if draw < 0.84 else rng.uniform(18, 40) if draw < 0.92 else rng.uniform(50, 90)
    return np.float32(amplitude(-snr_db))


def _channel(rng: Generator) -> Floats:
    draw = rng.random()
    if draw < 0.4:
        return np.ones(BINS, np.float32)
    if draw < 0.45:
        return _low_pass(rng.uniform(4000, 7500))
    narrow = _G712 if draw < 0.75 else _MIRS if draw < 0.8 else _low_pass(rng.uniform(3600, 4300))
    return narrow * (_FREQUENCIES <= 4000)


def _low_pass(hertz: float) -> Floats:
    return ((1 + (_FREQUENCIES / hertz) ** 80) ** -0.5 + 1e-6).astype(np.float32)


def _mix(voice: np.ndarray, scene: _Scene) -> tuple[Floats, Floats, Floats, Floats]:
    clean, noisy = voice * scene.channel, (voice + scene.noise) * scene.channel
    power = _product(noisy, noisy)
    return scene.features(power), to_bands(power), to_bands(_product(clean, clean)), to_bands(_product(clean, noisy))


def _product(first: np.ndarray, second: np.ndarray) -> Floats:
    return first.real * second.real + first.imag * second.imag
