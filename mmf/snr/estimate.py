"""What every SNR estimator takes and returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from mmf.units import Decibels, Hertz, Samples, Seconds

LOWEST_SNR: Decibels = -30.0
HIGHEST_SNR: Decibels = 100.0
MODEL_KIND = "trained SNR estimator"
MODEL_VERSION = 1


@dataclass(frozen=True)
class SnrEstimate:
    """Without speech, the figures in decibels are None and `speech_fraction` is 0."""

    snr_db: Decibels | None  # the active speech level over the noise level, both through G.712
    global_snr_db: Decibels | None  # whole-file energies, unweighted
    uncertainty_db: Decibels | None  # the expected absolute error of either; only the default estimator has one
    speech_fraction: float
    full_band_snr_db: Decibels | None = None  # as `snr_db`, but unweighted; only the default estimator has one


NO_SPEECH = SnrEstimate(None, None, None, 0.0)


class SnrWindow(NamedTuple):
    start: Seconds
    end: Seconds
    estimate: SnrEstimate


class Estimator(ABC):
    @abstractmethod
    def estimate(self, blocks: Iterable[Samples], sample_rate: Hertz) -> SnrEstimate:
        """Read consecutive blocks of mono audio to their end, in bounded memory."""


def snr_of(speech: float, noise: float) -> Decibels:
    """The ratio of two powers or energies, kept finite."""
    return min(max(10 * math.log10(max(speech, 1e-30) / max(noise, 1e-30)), LOWEST_SNR), HIGHEST_SNR)


def split_energy(energy: float, snr_db: Decibels) -> tuple[float, float]:
    """The speech's and the noise's parts of a mixture's energy."""
    ratio = 10 ** (min(max(float(snr_db), LOWEST_SNR), HIGHEST_SNR) / 10)
    return energy * ratio / (1 + ratio), energy / (1 + ratio)
