"""The Wiener gain."""

import math
from dataclasses import dataclass

import numpy as np

from mmf.errors import SettingError
from mmf.units import Decibels, Floats, amplitude


@dataclass(frozen=True)
class WienerGain:
    """H = (ξ / (μ + ξ))^β of the a priori SNR ξ, and never below `floor_db`."""

    mu: float = 1
    beta: float = 1
    floor_db: Decibels = -math.inf

    def __post_init__(self) -> None:
        for name, value in (("mu", self.mu), ("beta", self.beta)):
            if not 1e-6 <= value <= 1e6:
                raise SettingError(f"{name} must lie between 1e-6 and 1e6, got {value}")
        if not self.floor_db <= 0:
            raise SettingError(f"the gain floor must be 0 dB or less, got {self.floor_db}")

    def __call__(self, prior_snr: Floats) -> Floats:
        gain = prior_snr / (np.float32(self.mu) + prior_snr)
        if self.beta != 1:
            gain **= np.float32(self.beta)
        return np.maximum(gain, np.float32(amplitude(self.floor_db)), out=gain)
