"""Made-up noises beside the recorded ones: crowds of the training voices, and hisses, hums and alarms."""

from collections.abc import Iterator

import numpy as np

from mmf.training.augmentation import change_speed, log_uniform, modulate, reverberate, white
from mmf.training.sounds import Sounds
from mmf.units import Hertz, Samples, amplitude

_SECONDS = 8


def crowds(speech: Sounds, count: int) -> Sounds:
    """Four to twenty-five voices at once, in a room."""

    def crowd(rng: np.random.Generator) -> Samples:
        talkers = rng.choice(len(speech), round(log_uniform(rng, 4, 25)), p=speech.lengths / speech.lengths.sum())
        length = _SECONDS * speech.sample_rate
        voices = np.zeros(length, np.float32)
        for talker in talkers:
            voices += speech.excerpt(talker, length, rng) * np.float32(amplitude(rng.normal(0, 2)))
        return reverberate(change_speed(voices, log_uniform(rng, 0.9, 1.2)), speech.sample_rate, rng)

    return Sounds.of_noise(map(crowd, _generators(count)), speech.sample_rate)


def machines(sample_rate: Hertz, count: int) -> Sounds:
    """Noise of any slope, often with the harmonics of a motor or an alarm, and often throbbing."""

    def machine(rng: np.random.Generator) -> Samples:
        length = _SECONDS // 2 * sample_rate
        hertz = np.fft.rfftfreq(length, 1 / sample_rate)
        gain = (1 + hertz / log_uniform(rng, 30, 1000)) ** rng.uniform(-1.6, 0.2)
        if rng.random() < 0.4:
            pitch = log_uniform(rng, 40, 1500)
            lines = np.exp(-np.square(((hertz / pitch + 0.5) % 1 - 0.5) * pitch / log_uniform(rng, 0.5, 8)))
            gain *= 1 + lines * log_uniform(rng, 5, 300)
        samples = np.fft.irfft(np.fft.rfft(white(length, rng)) * gain).astype(np.float32)
        return modulate(samples, sample_rate, rng) if rng.random() < 0.4 else samples

    return Sounds.of_noise(map(machine, _generators(count)), sample_rate)


def _generators(count: int) -> Iterator[np.random.Generator]:
    return map(np.random.default_rng, range(count))
