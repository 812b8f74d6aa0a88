"""Predicts the model set for a noise from a clean set, by a first-order vector Taylor series."""

from dataclasses import replace

import numpy as np

from mmf.features.mfcc import dct_matrix
from mmf.features.settings import FeatureSettings
from mmf.gaussians import GaussianMixtures
from mmf.units import Floats


def add_noise_to_densities(
    clean: GaussianMixtures, noise_features: Floats, settings: FeatureSettings
) -> GaussianMixtures:
    """`noise_features` are (frames, dimensions) of noise alone, at its level beside the clean speech."""
    dct, shape = dct_matrix(settings.cepstra, settings.filters), (3, settings.cepstra)
    means, variances = clean.means.reshape(-1, *shape), clean.variances.reshape(-1, *shape)
    noise_mean, noise_variance = noise_features.mean(axis=0).reshape(shape), noise_features.var(axis=0).reshape(shape)
    to_power = 2 / settings.exponent
    rise = np.logaddexp(0, (noise_mean[0] - means[:, 0]) @ dct * to_power)  # log((speech + noise) / speech)
    from_speech = np.einsum("if,gf,jf->gij", dct, np.exp(-rise), dct, optimize=True)
    from_noise = np.eye(settings.cepstra) - from_speech
    noisy_means = means @ from_speech  # symmetric; right for the deltas, and replaced for the static part
    noisy_means[:, 0] = means[:, 0] + rise @ dct.T / to_power
    noisy_variances = variances @ from_speech**2 + noise_variance @ from_noise**2
    # A band that switches between speech and noise varies more than a linear model says.
    noisy_variances = np.maximum(noisy_variances, np.minimum(variances, noise_variance))
    flat = (array.reshape(clean.means.shape).astype(np.float32) for array in (noisy_means, noisy_variances))
    return replace(clean, means=next(flat), variances=next(flat))
