"""Synthetic signals for the SNR tests, and checks of the augmentation that training draws from."""

import numpy as np
import pytest
from scipy.signal import lfilter

from mmf.training import augmentation, synthetic_noise

RATE = 16_000
VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (530, 1840, 2480), (570, 840, 2410), (390, 1990, 2550)]


def synthetic_talk(seconds, seed=0):
    """Syllables of a source-filter voice with gliding formants, some opened by a hiss, with pauses between."""
    rng, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < seconds * RATE:
        steps = int(rng.integers(18, 34))
        pitch = np.linspace(*rng.uniform(105, 150, 2), steps * 160)
        voice = lfilter([1], [1, -0.95], np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0) - pitch / RATE)
        for track in [*np.linspace(*rng.permutation(VOWELS)[:2], steps).T, [3500] * steps]:
            state, blocks = np.zeros(2), []
            for hertz, block in zip(track, voice.reshape(steps, -1), strict=True):
                poles = [1, -2 * 0.98 * np.cos(2 * np.pi * hertz / RATE), 0.98**2]
                block, state = lfilter([sum(poles)], poles, block, zi=state)
                blocks.append(block)
            voice = np.concatenate(blocks)
        voice *= np.hanning(len(voice)) ** 0.7 / voice.std() * rng.uniform(0.5, 1)
        hiss = np.diff(rng.normal(size=1202), 2) * np.hanning(1200) * 0.05 * rng.integers(2)
        parts += [hiss, voice, np.zeros(rng.choice([0, 0, 800, 4000]))]
    talk = 0.05 * np.concatenate(parts)[: int(seconds * RATE)]
    return (talk + 1e-5 * rng.normal(size=len(talk))).astype(np.float32)


def with_white_noise(speech, snr_db, seed=1):
    noise = np.random.default_rng(seed).normal(size=len(speech))
    return (speech + noise * np.sqrt(np.mean(speech**2) / np.mean(noise**2)) * 10 ** (-snr_db / 20)).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 44_100])
@pytest.mark.parametrize("draw", [synthetic_noise.random_noise, synthetic_noise.speech_like_noise])
def test_noises_are_seeded_and_have_the_length_asked_and_unit_power(draw, rate):
    recordings, speech = [with_white_noise(np.ones(3000), -20)], [synthetic_talk(1)]
    for seed, length in enumerate([300, rate // 2 + 1] * 10):
        first, again = (draw(length, rate, np.random.default_rng(seed), recordings, speech) for _ in range(2))
        assert first.dtype == np.float32 and first.shape == (length,)
        assert np.mean(first**2) == pytest.approx(1, abs=1e-3)
        np.testing.assert_array_equal(first, again)


def test_a_change_of_speed_moves_pitch_and_length_together():
    faster = augmentation.change_speed(np.sin(2 * np.pi * 400 * np.arange(RATE) / RATE).astype(np.float32), 1.25)
    assert len(faster) == RATE / 1.25
    assert np.abs(np.fft.rfft(faster, RATE)).argmax() == 500


def test_impulsive_noise_has_heavy_tails_and_coloured_noise_has_not():
    def kurtosis(make):
        return np.median([np.mean(make(2 * RATE, RATE, np.random.default_rng(seed)) ** 4) for seed in range(7)])

    assert kurtosis(synthetic_noise.coloured_noise) == pytest.approx(3, abs=0.3)
    assert kurtosis(synthetic_noise.impulsive_noise) > 15
