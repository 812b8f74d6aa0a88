"""Variety for training: random changes to speech and noise.

All audio is mono float32 at any sample rate, and all chance comes from `rng`.
"""

from collections.abc import Callable

import numpy as np
import scipy.fft
import soxr
from numpy.random import Generator

from mmf.units import Decibels, Floats, Hertz, Samples, amplitude

_RESPONSE_POINTS = 256
_LOWEST_HZ = 20


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit_power(samples: Samples) -> Samples:
    """Digital silence stays as it is."""
    power = float(np.mean(np.square(samples), dtype=np.float64))
    return (samples / np.sqrt(power or 1)).astype(np.float32, copy=False)


def random_response(frequencies: Floats, rng: Generator, depth_db: Decibels) -> Floats:
    """A smooth amplitude response: a tilt, and broad and narrow bumps, each of about `depth_db`."""
    octaves = np.log2(np.maximum(frequencies, _LOWEST_HZ) / 1000)
    level = rng.normal(0, depth_db / 3) * octaves
    for width in (1.5, 0.7, 0.3, 0.15):
        level += rng.normal(0, depth_db) * np.exp(-0.5 * ((octaves - rng.uniform(-4, 3)) / width) ** 2)
    return 10 ** (level / 20)


def recolour(samples: Samples, sample_rate: Hertz, rng: Generator, depth_db: Decibels = 6) -> Samples:
    """Filter by a `random_response`, with no delay."""
    return filtered(samples, sample_rate, lambda hertz: random_response(hertz, rng, depth_db))


def change_speed(samples: Samples, factor: float) -> Samples:
    """Play `factor` times as fast: pitch and formants move too."""
    return samples if factor == 1 else soxr.resample(samples, factor, 1, quality="MQ")


def reverberate(samples: Samples, sample_rate: Hertz, rng: Generator) -> Samples:
    """Add the decaying tail of a synthetic room, keeping the length."""
    length = round(log_uniform(rng, 0.1, 0.7) * sample_rate)
    tail = white(length, rng) * np.logspace(0, -3, length, dtype=np.float32)
    tail *= amplitude(rng.uniform(-20, 0)) / np.linalg.norm(tail)
    size = scipy.fft.next_fast_len(len(samples) + length, real=True)
    return samples + scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(tail, size), size)[: len(samples)]


def excerpt(samples: Samples, length: int, rng: Generator) -> Samples:
    """A random stretch. A short recording is repeated."""
    if len(samples) < length:
        return np.resize(np.roll(samples, rng.integers(len(samples))), length)
    first = rng.integers(len(samples) - length + 1)
    return samples[first : first + length]


def modulate(samples: Samples, sample_rate: Hertz, rng: Generator) -> Samples:
    """Let the level swell and fade at random, or throb as a rotor does."""
    if rng.random() < 0.7:
        level = wander(len(samples), sample_rate, rng, log_uniform(rng, 0.2, 4)) * rng.uniform(1, 8)
    else:
        phase = np.arange(len(samples), dtype=np.float32) * (2 * np.pi * log_uniform(rng, 1, 40) / sample_rate)
        level = np.abs(np.sin(phase / 2)) ** log_uniform(rng, 1, 10) * rng.uniform(3, 18)
    return unit_power(samples * np.exp(level * np.float32(np.log(10) / 20)))


def white(length: int, rng: Generator) -> Samples:
    return rng.standard_normal(length, np.float32)


def filtered(samples: Samples, sample_rate: Hertz, response: Callable[[Floats], Floats]) -> Samples:
    size = scipy.fft.next_fast_len(len(samples), real=True)
    knots = np.r_[0, np.geomspace(_LOWEST_HZ / 4, sample_rate / 2, _RESPONSE_POINTS)]
    gain = np.interp(np.fft.rfftfreq(size, 1 / sample_rate), knots, response(knots)).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * gain, size)[: len(samples)]


def wander(length: int, sample_rate: Hertz, rng: Generator, turns_a_second: float) -> Floats:
    """A random curve of about unit spread."""
    turns = np.arange(length) * (turns_a_second / sample_rate) + rng.random()
    count = int(turns[-1]) + 2
    return np.interp(turns, np.arange(count), rng.standard_normal(count)).astype(np.float32)
