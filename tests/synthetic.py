"""A tiny synthetic language, synthetic talk and synthetic noises. Tests reach them through the `synthetic` fixture."""

import numpy as np
from scipy.signal import lfilter

RATE = 8000
# Each word glides through these pairs of resonances, over this many seconds.
WORDS = {
    "up": ([(400, 1000), (700, 2200)], 0.22),
    "down": ([(750, 2400), (350, 900)], 0.3),
    "sideways": ([(500, 1500), (800, 1100), (300, 2600), (600, 1800)], 0.6),
}
TALK_RATE = 16_000
VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410), (390, 1990, 2550)]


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


def talk(seconds, seed=0):
    """Syllables of a source-filter voice with gliding formants, some opened by a hiss, with pauses between."""
    rng, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < seconds * TALK_RATE:
        steps = int(rng.integers(18, 34))
        pitch = np.linspace(*rng.uniform(105, 150, 2), steps * 160)
        voice = lfilter([1], [1, -0.95], np.diff(np.floor(np.cumsum(pitch) / TALK_RATE), prepend=0) - pitch / TALK_RATE)
        for track in [*np.linspace(*rng.permutation(VOWELS)[:2], steps).T, [3500] * steps]:
            state, blocks = np.zeros(2), []
            for hertz, block in zip(track, voice.reshape(steps, -1), strict=True):
                poles = [1, -2 * 0.98 * np.cos(2 * np.pi * hertz / TALK_RATE), 0.98**2]
                block, state = lfilter([sum(poles)], poles, block, zi=state)
                blocks.append(block)
            voice = np.concatenate(blocks)
        voice *= np.hanning(len(voice)) ** 0.7 / voice.std() * rng.uniform(0.5, 1)
        hiss = np.diff(rng.normal(size=1202), 2) * np.hanning(1200) * 0.05 * rng.integers(2)
        parts += [hiss, voice, np.zeros(rng.choice([0, 0, 800, 4000]))]
    samples = 0.05 * np.concatenate(parts)[: int(seconds * TALK_RATE)]
    return (samples + 1e-5 * rng.normal(size=len(samples))).astype(np.float32)


def with_white_noise(speech, snr_db, seed=1):
    noise = np.random.default_rng(seed).normal(size=len(speech))
    return (speech + noise * np.sqrt(np.mean(speech**2) / np.mean(noise**2)) * 10 ** (-snr_db / 20)).astype(np.float32)
