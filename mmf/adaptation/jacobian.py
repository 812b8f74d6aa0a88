"""Jacobian adaptation: μ' = μ + J (n_test − n_train), on the static cepstral means."""

import numpy as np

from mmf.errors import SettingError
from mmf.features.gaussians import GaussianMixtures
from mmf.features.mfcc import dct_matrix
from mmf.features.settings import FeatureSettings
from mmf.units import Floats


class Jacobian:
    """Adapts densities that were trained in noise with the mean cepstrum `training_noise`.

    J = C diag(share) Cᵀ, where `share` is the noise's part of each mel band's power in a Gaussian's mean.
    """

    def __init__(self, densities: GaussianMixtures, training_noise: Floats, settings: FeatureSettings) -> None:
        if settings.log_energy or settings.cmvn:
            raise SettingError("Jacobian adaptation needs c0 and cepstra that are not normalised")
        self._densities, self._training_noise = densities, training_noise
        self._dct = dct_matrix(settings.cepstra, settings.filters)
        log_ratio = (training_noise - densities.means[:, : settings.cepstra]) @ self._dct
        # Powers add, so the ratio of magnitude filters is squared.
        self._noise_share = np.exp(np.minimum(log_ratio, 0) * (2 / settings.exponent)).astype(np.float32)

    def adapt(self, test_noise: Floats, *, zero_level: bool = True) -> GaussianMixtures:
        """Z-JAC, which leaves the noise's level to selection; or plain JAC with `zero_level=False`."""
        difference = (test_noise - self._training_noise).astype(np.float32)
        if zero_level:
            difference[0] = 0
        means = self._densities.means.copy()
        means[:, : len(difference)] += self._noise_share @ (self._dct * (difference @ self._dct)).T
        return self._densities.with_means(means)
