from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.stats import norm

from mmf.adaptation import Jacobian, interpolate
from mmf.errors import SettingError
from mmf.features.gaussians import GaussianMixtures, interpolated_log_likelihoods
from mmf.features.settings import FeatureSettings

C = dct(np.eye(23), norm="ortho", axis=0)[:13]


def densities(static):
    means = np.hstack([static, np.ones((len(static), 26))]).astype(np.float32)
    return GaussianMixtures(np.ones(len(means)), means, np.ones_like(means), np.arange(len(means) + 1))


@given(seed=st.integers(0, 999), zero_level=st.booleans())
def test_adaptation_follows_the_formula(seed, zero_level):
    rng = np.random.default_rng(seed)
    static, trained, heard = rng.normal(size=(5, 13)), rng.normal(size=13), rng.normal(size=13)
    difference = (heard - trained) * np.r_[not zero_level, np.ones(12)]
    inverse = np.linalg.pinv(C)
    expected = [
        mean + C @ np.diag(np.minimum(np.exp(inverse @ trained) / np.exp(inverse @ mean), 1)) @ inverse @ difference
        for mean in static
    ]
    adapted = Jacobian(densities(static), trained, FeatureSettings()).adapt(heard, zero_level=zero_level)
    np.testing.assert_allclose(adapted.means, densities(np.array(expected)).means, atol=1e-4)
    features = rng.normal(size=(3, 39))
    np.testing.assert_allclose(
        adapted.log_likelihoods(features), densities(np.array(expected)).log_likelihoods(features), atol=1e-3
    )


@pytest.mark.parametrize("settings", [FeatureSettings(), FeatureSettings(etsi=True)])
def test_jac_is_the_derivative_of_adding_noise(settings):
    def noisy(speech, noise):
        powers = np.exp(np.stack([speech, noise]) @ C * 2 / settings.exponent).sum(axis=0)
        return C @ np.log(powers) * settings.exponent / 2

    rng = np.random.default_rng(0)
    speech, noise = rng.normal(size=(2, 13)) * 0.5 ** np.arange(13)
    moved = noise + 0.02 * rng.normal(size=13)
    adapted = Jacobian(densities(noisy(speech, noise)[None]), noise, settings).adapt(moved, zero_level=False)
    change = np.abs(noisy(speech, moved) - noisy(speech, noise)).max()
    assert np.abs(adapted.means[0, :13] - noisy(speech, moved)).max() < 0.05 * change


@given(seed=st.integers(0, 999), weight=st.floats(1e-6, 1 - 1e-6) | st.sampled_from([0, 1]))
def test_interpolation_mixes_densities(seed, weight):
    selected, multi_style = np.random.default_rng(seed).normal(-60, 30, (2, 37, 11))
    expected = np.log(weight * np.exp(selected) + (1 - weight) * np.exp(multi_style))
    np.testing.assert_allclose(interpolate(selected, multi_style, weight), expected, atol=1e-4)


def test_what_cannot_work_is_refused():
    with pytest.raises(SettingError, match="between 0 and 1"):
        interpolate(np.zeros((1, 1)), np.zeros((1, 1)), 1.5)
    with pytest.raises(SettingError, match="c0"):
        Jacobian(densities(np.zeros((1, 13))), np.zeros(13), replace(FeatureSettings(), log_energy=True))


@given(st.integers(1, 60), st.sampled_from([0, 0.4, 1]), st.integers(0, 99))
def test_two_sets_of_any_sizes_are_interpolated_in_one_pass(frames, weight, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(frames, 5))
    sets = [
        [(rng.dirichlet(np.ones(size)), rng.normal(size=(size, 5)), rng.uniform(0.3, 2, (size, 5))) for size in sizes]
        for sizes in rng.integers(1, 9, (2, 4))
    ]
    one, other = (
        np.transpose([norm.pdf(features[:, None], m, np.sqrt(v)).prod(axis=2) @ w for w, m, v in each]) for each in sets
    )
    mixed = interpolated_log_likelihoods(*map(GaussianMixtures.stack, sets), weight, features)
    np.testing.assert_allclose(mixed, np.log(weight * one + (1 - weight) * other), atol=1e-3)
