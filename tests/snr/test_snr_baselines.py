"""WADA and the NIST-style estimator, on signals that meet their assumptions."""

import numpy as np
import pytest

from mmf.snr import estimate_snr
from mmf.snr.wada import TABLE_SNRS, table


def gamma_speech_in_gaussian_noise(snr_db, length):
    rng = np.random.default_rng(0)
    speech = rng.gamma(0.4, size=length) * rng.choice([-1, 1], length)
    return speech / speech.std() + rng.normal(size=length) * 10 ** (-snr_db / 20)


@pytest.mark.parametrize("snr_db", [-20, 0, 10, 30, 100])
def test_the_wada_table_agrees_with_a_simulation(snr_db):
    magnitudes = np.abs(gamma_speech_in_gaussian_noise(snr_db, 500_000))
    simulated = np.log(magnitudes.mean()) - np.log(magnitudes).mean()
    assert np.interp(snr_db, TABLE_SNRS, table()) == pytest.approx(simulated, rel=0.008)


def test_the_wada_table_can_be_inverted():
    assert np.diff(table()).min() > 0


@pytest.mark.parametrize("snr_db", [0, 10, 20])
def test_wada_recovers_the_snr_of_its_own_model(snr_db):
    found = estimate_snr(gamma_speech_in_gaussian_noise(snr_db, 600_000), 8000, estimator="wada")
    assert found.global_snr_db == pytest.approx(snr_db, abs=0.3)


@pytest.mark.parametrize("burst_db", [8, 25])
def test_nist_recovers_bursts_over_steady_noise(burst_db):
    rng, active = np.random.default_rng(0), np.arange(160_000) % 16_000 < 4000
    samples = rng.normal(size=len(active)) + active * rng.normal(size=len(active)) * 10 ** (burst_db / 20)
    found = estimate_snr(samples, 8000, estimator="nist")
    assert found.global_snr_db == pytest.approx(burst_db + 10 * np.log10(0.25), abs=0.5)
    assert found.snr_db == pytest.approx(burst_db, abs=0.7)
    assert found.speech_fraction == pytest.approx(0.25, abs=0.03)
