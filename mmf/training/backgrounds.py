"""Made-up noises beside the recorded ones: crowds of the training voices, hisses, hums and alarms, and melodies."""

from collections.abc import Callable, Iterator

import numpy as np

from mmf.training.augmentation import change_speed, log_uniform, modulate, reverberate, white
from mmf.training.sounds import Sounds
from mmf.units import Hertz, Samples, amplitude

_SECONDS = 8
_SCALE = (0, 2, 4, 5, 7, 9, 11, 12, 14, 16)  # in semitones
_HARMONICS, _CYCLE = 30, 8192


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


def melodies(sample_rate: Hertz, count: int) -> Sounds:
    """Two to five synthetic instruments that play notes of one scale to one beat."""

    def melody(rng: np.random.Generator) -> Samples:
        samples, beat = np.zeros(_SECONDS // 2 * sample_rate, np.float32), log_uniform(rng, 0.1, 0.4) * sample_rate
        for lowest in log_uniform(rng, 40, 80) * 2.0 ** rng.integers(5, size=rng.integers(2, 6)):
            play, spacing = _instrument(sample_rate, rng), beat * rng.choice([1, 1, 2, 4])
            for first in np.arange(0, len(samples) - 1, spacing).astype(int):
                note = samples[first : first + int(spacing * rng.choice([0.7, 1, 1, 2, 3]))]
                note += play(lowest * 2 ** (rng.choice(_SCALE) / 12), len(note)) * (rng.random() < 0.85)
        return reverberate(samples, sample_rate, rng)

    return Sounds.of_noise(map(melody, _generators(count)), sample_rate)


def _instrument(sample_rate: Hertz, rng: np.random.Generator) -> Callable[[float, int], Samples]:
    """Plays a pitch for so many samples: plucked or bowed, perhaps with vibrato. Some are drums."""
    harmonics, drum = np.arange(1, _HARMONICS + 1), rng.random() < 0.15
    timbre = harmonics ** rng.uniform(-2.5, -0.5) * amplitude(rng.normal(0, 6)) * rng.lognormal(0, 0.7, _HARMONICS)
    attack, decay = log_uniform(rng, 0.002, 0.12), log_uniform(rng, 0.03, 0.2 if drum else 3)
    vibrato, turns = rng.uniform(0, 0.02) * (rng.random() < 0.4), rng.uniform(25, 45)

    def play(pitch: float, length: int) -> Samples:
        time = np.arange(length) / sample_rate
        cycle = np.fft.irfft(np.r_[0, timbre * (harmonics * pitch < sample_rate / 2)], _CYCLE) * _CYCLE
        phase = (pitch * (time + vibrato / turns * np.sin(turns * time)) * _CYCLE).astype(int)
        envelope = np.minimum(time / attack, 1) * np.exp(-time / decay) * np.minimum(time[::-1] / 0.02, 1)
        return (white(length, rng) if drum else cycle[phase % _CYCLE]) * envelope

    return play


def _generators(count: int) -> Iterator[np.random.Generator]:
    return map(np.random.default_rng, range(count))
