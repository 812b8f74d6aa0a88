"""The quality measures on synthetic signals whose answers are known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from mmf.enhancement import quality
from mmf.errors import AudioError

RATE = 8000
OWN = (quality.segmental_snr, quality.log_spectral_distance, quality.log_likelihood_ratio)


def white(seconds=2, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, seconds * RATE)


def bursts():
    return white(3) * (np.arange(3 * RATE) % 4000 < 2500)


@pytest.mark.parametrize(("scale", "expected"), [(1, 35), (0.9, 20), (0, 0), (-1, -6.0206), (100, -10)])
def test_segmental_snr_of_a_scaled_copy(scale, expected):
    assert quality.segmental_snr(white(), scale * white(), RATE) == pytest.approx(expected, abs=1e-3)


def test_segmental_snr_averages_decibels_not_energy():
    clean = white(4)
    error = np.repeat([10**-0.5, 10**-1.5], 2 * RATE)
    assert quality.segmental_snr(clean, clean * (1 + error), RATE) == pytest.approx((10 + 30) / 2, abs=0.2)


@pytest.mark.parametrize("scale", [0.5, 2])
def test_log_spectral_distance_of_a_scaled_copy(scale):
    assert quality.log_spectral_distance(white(), scale * white(), RATE) == pytest.approx(6.02, abs=0.02)


def test_log_spectral_distance_of_independent_noises():
    """The log of an exponential variable has the variance π² / 6."""
    expected = 10 / np.log(10) * np.pi / np.sqrt(3)
    assert quality.log_spectral_distance(white(), white(seed=1), RATE) == pytest.approx(expected, abs=0.25)


def test_log_likelihood_ratio_ignores_gain_and_measures_colour():
    """The inverse of a one-pole filter raises the energy of white noise by 1 + pole²."""
    clean = white(4)
    assert quality.log_likelihood_ratio(clean, 3 * clean, RATE) == pytest.approx(0, abs=1e-6)
    coloured = lfilter([1], [1, -0.8], clean)
    assert quality.log_likelihood_ratio(clean, coloured, RATE) == pytest.approx(np.log(1 + 0.8**2), abs=0.02)


@pytest.mark.parametrize("measure", OWN)
def test_pauses_are_left_out(measure):
    clean = np.pad(white(), (0, RATE))
    processed = 0.5 * clean
    disturbed = processed + np.pad(white(1), (2 * RATE, 0)) * (np.arange(3 * RATE) > 2.1 * RATE)
    assert measure(clean, disturbed, RATE) == measure(clean, processed, RATE)


@pytest.mark.parametrize("measure", OWN)
def test_silent_output_and_short_audio_give_finite_scores(measure):
    assert np.isfinite(measure(white(), np.zeros(2 * RATE), RATE))
    assert np.isfinite(measure(white()[:20], white(seed=1)[:20], RATE))


@pytest.mark.parametrize("measure", [*OWN, quality.pesq, quality.stoi])
def test_unusable_pairs_are_refused(measure):
    with pytest.raises(AudioError, match="16000 samples, and the processed speech 8000"):
        measure(white(), white(1), RATE)
    with pytest.raises(AudioError, match="digital silence"):
        measure(np.zeros(RATE), white(1), RATE)


def test_pesq_and_stoi_are_their_libraries():
    from pesq import pesq
    from pystoi import stoi

    clean = bursts()
    noisy = clean + 0.3 * white(3, seed=1)
    assert quality.pesq(clean, noisy, RATE) == pytest.approx(pesq(RATE, clean, noisy, "nb"), abs=1e-3)
    assert quality.pesq(clean, noisy, 16000, wide_band=True) == pytest.approx(pesq(16000, clean, noisy, "wb"), abs=1e-3)
    assert quality.stoi(clean, noisy, RATE) == pytest.approx(stoi(clean, noisy, RATE), abs=1e-4)
    assert quality.pesq(clean, clean, 11025) > 4.5
    with pytest.raises(AudioError, match="quarter of a second"):
        quality.pesq(clean[:500], noisy[:500], RATE)
