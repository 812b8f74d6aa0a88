"""Remembers a sample of the training speech as spectra, and mixes it with a noise's spectra."""

from collections.abc import Sequence

import numpy as np

from mmf.database.exemplars import Exemplar, Exemplars
from mmf.features.mfcc import Bands, measure_bands
from mmf.hmm import ModelSet
from mmf.observation import PADDING_FRAMES, enhanced_bands
from mmf.runtime.seeds import seeded
from mmf.training.density.scenes import SPEECH_LEVEL, SceneMaker
from mmf.training.settings import Listening, NetworkSettings
from mmf.training.speech import Example
from mmf.units import Decibels, Samples

EXEMPLAR_FRAMES = 400 - 2 * PADDING_FRAMES
_STRINGS_A_WORD, _FEWEST_STRINGS, _MOST_STRINGS = 22, 60, 800
_PHASE_SPREAD, _MOST_IN_PHASE = 0.35, 0.95  # of the cosine between speech and noise, averaged over a mel band
_GAP = 1e-6  # of a recording's power


def remember(
    examples: Sequence[Example], other_speech: Sequence[Example], model: ModelSet, listening: Listening, seed: int
) -> Exemplars:
    maker, rng = SceneMaker(examples, model, [], [], other_speech, listening, NetworkSettings()), seeded(seed, "memory")
    positions = {word: position for position, word in enumerate(model.topology.words)}

    def exemplar() -> Exemplar:
        samples, classes, words, _ = maker.sound(EXEMPLAR_FRAMES, rng)
        bands = enhanced_bands(samples, listening.features, listening.preprocessing)
        return Exemplar(bands, classes, tuple(positions[word] for word in words))

    count = min(max(_STRINGS_A_WORD * len(positions), _FEWEST_STRINGS), _MOST_STRINGS)
    return Exemplars.collect(exemplar() for _ in range(count))


class SpectralNoise:
    """A noise as the models hear it, without its gaps, and each frame's power before any enhancement."""

    def __init__(self, samples: Samples, listening: Listening) -> None:
        power = measure_bands(samples, listening.features).telephone_power
        audible = power > _GAP * power.mean()
        self._bands = enhanced_bands(samples, listening.features, listening.preprocessing).take(audible)
        self._power, self._exponent = power[audible], listening.features.exponent

    def add_to(self, speech: Bands, snr_db: Decibels, rng: np.random.Generator) -> Bands:
        count, length = len(speech.mel), len(self._power)
        frames = (rng.integers(length - count + 1 if length > count else length) + np.arange(count)) % length
        gain = np.float32(10 ** ((SPEECH_LEVEL - snr_db) / 10) / self._power[frames].mean())
        noise, to_power = self._bands.take(frames), 2 / self._exponent
        one, other = speech.mel**to_power, noise.mel**to_power * gain
        phase = (_PHASE_SPREAD * rng.standard_normal(one.shape, np.float32)).clip(-_MOST_IN_PHASE, _MOST_IN_PHASE)
        mel = (one + other + 2 * phase * np.sqrt(one * other)) ** (1 / to_power)
        return Bands(mel, speech.telephone_power + gain * noise.telephone_power, speech.power + gain * noise.power)
