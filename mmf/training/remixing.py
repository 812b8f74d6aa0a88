"""Remembers a sample of the training speech as spectra, and mixes it with a noise's spectra."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mmf.database.exemplars import Exemplar, Exemplars
from mmf.features.mfcc import Bands, measure_bands
from mmf.hmm import ModelSet
from mmf.observation import PADDING_FRAMES, enhanced_bands
from mmf.runtime.seeds import seeded
from mmf.training.settings import Listening
from mmf.training.speech import Example
from mmf.training.word_states import align_states
from mmf.units import Decibels, Samples, amplitude

SPEECH_LEVEL: Decibels = -26
EXEMPLAR_FRAMES = 400 - 2 * PADDING_FRAMES
_STRINGS_A_WORD, _FEWEST_STRINGS, _MOST_STRINGS = 22, 60, 800
_EXAMPLES_A_STRING = 15
_PHASE_SPREAD, _MOST_IN_PHASE = 0.35, 0.95  # of the cosine between speech and noise, averaged over a mel band
_GAP = 1e-6  # of a recording's power


def remember(examples: Sequence[Example], model: ModelSet, listening: Listening, seed: int) -> Exemplars:
    """Strings of one speaker's words, each cut out alone, so that nothing that was said can be read back."""
    rng, hop, spoken = seeded(seed, "memory"), listening.features.hop, defaultdict(list)
    positions = {word: position for position, word in enumerate(model.topology.words)}
    count = min(max(_STRINGS_A_WORD * len(positions), _FEWEST_STRINGS), _MOST_STRINGS)
    for index in rng.permutation(len(examples))[: _EXAMPLES_A_STRING * count]:
        example = examples[index]
        samples = example.speech.samples * amplitude(SPEECH_LEVEL - example.speech.level)
        if aligned := align_states(samples, example.words, model, listening):
            hops = samples[hop : len(samples) // hop * hop].reshape(-1, hop)[aligned.frames]  # a frame's centre
            for word, first, end in aligned.words:
                spoken[example.speaker].append((positions[word], hops[first:end], aligned.states[first:end]))
    speakers = list(spoken.values())
    shares = np.sqrt([len(words) for words in speakers])  # a few talkative speakers must not outweigh the many

    def exemplar() -> Exemplar:
        own, words = speakers[rng.choice(len(speakers), p=shares / shares.sum())], []
        hops = np.zeros((EXEMPLAR_FRAMES + listening.features.frame // hop + 1, hop), np.float32)
        classes, filled = np.full(EXEMPLAR_FRAMES, model.topology.silence_states[1]), int(rng.integers(10, 45))
        for word, sound, states in (own[index] for index in rng.integers(len(own), size=EXEMPLAR_FRAMES // 20)):
            if (end := filled + len(sound)) < EXEMPLAR_FRAMES - PADDING_FRAMES:
                hops[filled + 1 : end + 1], classes[filled:end] = sound * amplitude(rng.normal(0, 2)), states
                filled = end + int(rng.exponential(15)) * (rng.random() < 0.6)
                words.append(word)
        bands = enhanced_bands(hops.ravel(), listening.features, listening.preprocessing)
        return Exemplar(bands.take(np.arange(EXEMPLAR_FRAMES)), classes, tuple(words))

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
