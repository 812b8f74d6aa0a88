"""A tiny synthetic language and two synthetic noises, for tests that train without the corpora."""

import numpy as np
from scipy.signal import lfilter

RATE = 8000
# Each word glides through these pairs of resonances, over this many seconds.
WORDS = {
    "up": ([(400, 1000), (700, 2200)], 0.22),
    "down": ([(750, 2400), (350, 900)], 0.3),
    "sideways": ([(500, 1500), (800, 1100), (300, 2600), (600, 1800)], 0.6),
}


def say(words, rng, inventory=WORDS):
    parts = [np.zeros(int(rng.uniform(0.2, 0.3) * RATE))]
    for word in words:
        targets, seconds = inventory[word]
        length = int(seconds * rng.uniform(0.85, 1.15) * RATE)
        place = np.linspace(0, len(targets) - 1, length)
        formants = [np.interp(place, range(len(targets)), track) for track in np.transpose(targets)]
        pitch = rng.uniform(100, 180)
        harmonics = np.arange(1, int(3600 / pitch))[:, None] * pitch
        gains = sum(1 / (1 + ((harmonics - formant * rng.uniform(0.96, 1.04)) / 120) ** 2) for formant in formants)
        sound = (gains * np.sin(2 * np.pi * harmonics * np.arange(length) / RATE)).sum(axis=0)
        parts += [0.1 * sound * np.hanning(length) ** 0.3, np.zeros(int(rng.uniform(0, 0.1) * RATE))]
    samples = np.concatenate([*parts, np.zeros(RATE // 4)])
    return (samples + 1e-4 * rng.standard_normal(len(samples))).astype(np.float32)


def noise(name, seconds, rng):
    pole = {"rumble": 0.9, "hiss": -0.7, "white": 0}[name]
    return 0.02 * lfilter([1], [1, -pole], rng.standard_normal(int(seconds * RATE))).astype(np.float32)


def sentences(count, rng, inventory=WORDS):
    return [tuple(map(str, rng.choice(list(inventory), rng.integers(1, 4)))) for _ in range(count)]
