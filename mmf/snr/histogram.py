"""The histogram of short-time levels, and the noise peak in it."""

from dataclasses import dataclass, field

import numpy as np

from mmf.units import Decibels, Floats, Hertz, Samples, Seconds, decibels

_FRAME: Seconds = 0.02
_STEP: Decibels = 0.25
_LEVELS = np.arange(-300, 200, _STEP)
_STARTS = (0.1, 0.5, 0.9)  # the quantiles at which the Gaussians begin
_ITERATIONS = 15
_SPEECH_SPREADS = 2.5  # how far above the noise peak speech begins


@dataclass
class LevelHistogram:
    """Of half-overlapping 20 ms frames."""

    counts: Floats = field(default_factory=lambda: np.zeros(len(_LEVELS)))

    def add(self, samples: Samples, sample_rate: Hertz) -> None:
        hop = round(_FRAME / 2 * sample_rate)
        halves = np.square(samples[: len(samples) // hop * hop], dtype=np.float64).reshape(-1, hop).mean(axis=1)
        bins = np.rint((decibels((halves[1:] + halves[:-1]) / 2) - _LEVELS[0]) / _STEP).astype(int)
        self.counts += np.bincount(bins.clip(0, len(_LEVELS) - 1), minlength=len(_LEVELS))

    @property
    def frames(self) -> float:
        return float(self.counts.sum())

    @property
    def mean_power(self) -> float:
        return float(self.counts @ 10 ** (_LEVELS / 10)) / self.frames

    def noise_and_activity(self) -> tuple[float, float]:
        """The power of the lowest of three fitted Gaussians, and the share of frames that stand clear of it."""
        levels, counts = _LEVELS[self.counts > 0], self.counts[self.counts > 0] / self.frames
        means = np.interp(_STARTS, np.cumsum(counts), levels)[:, None]
        variances = np.full_like(means, (np.ptp(means) / 4) ** 2 + _STEP**2)
        weights = np.ones_like(means)
        for _ in range(_ITERATIONS):
            densities = weights * np.exp(-0.5 * (levels - means) ** 2 / variances) / np.sqrt(variances) + 1e-300
            shares = counts * densities / densities.sum(axis=0)
            weights = shares.sum(axis=1, keepdims=True)
            means = (shares * levels).sum(axis=1, keepdims=True) / weights
            variances = (shares * (levels - means) ** 2).sum(axis=1, keepdims=True) / weights + _STEP**2
        lowest = means.argmin()
        peak, spread = float(means[lowest, 0]), float(np.sqrt(variances[lowest, 0]))
        return 10 ** (peak / 10), min(float(counts[levels > peak + _SPEECH_SPREADS * spread].sum()), 1.0)
