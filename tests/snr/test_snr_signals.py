"""The noises and the augmentation that training draws from."""

import numpy as np
import pytest

from mmf.training import augmentation, synthetic_noise

RATE = 16_000


@pytest.mark.parametrize("rate", [8000, 44_100])
@pytest.mark.parametrize("draw", [synthetic_noise.random_noise, synthetic_noise.speech_like_noise])
def test_noises_are_seeded_and_have_the_length_asked_and_unit_power(synthetic, draw, rate):
    recordings, speech = [synthetic.with_white_noise(np.ones(3000), -20)], [synthetic.talk(1)]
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
