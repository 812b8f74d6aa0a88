"""A baseline: waveform amplitude distribution analysis (Kim and Stern, Interspeech 2008).

Speech amplitudes are taken as Gamma-distributed and noise as Gaussian. Then log(mean |x|) − mean(log |x|) rises
with the SNR alone.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from mmf.audio import through_channel
from mmf.snr.estimate import NO_SPEECH, Estimator, SnrEstimate
from mmf.snr.histogram import LevelHistogram
from mmf.snr.pieces import LONG_PIECE, Pieces
from mmf.units import Decibels, Floats, Hertz, Samples

SPEECH_SHAPE = 0.4
TABLE_SNRS = np.arange(-20.0, 101.0)


class WadaEstimator(Estimator):
    """`snr_db` is the same analysis through G.712."""

    def estimate(self, blocks: Iterable[Samples], sample_rate: Hertz) -> SnrEstimate:
        pieces, levels = Pieces(blocks, sample_rate, LONG_PIECE), LevelHistogram()
        full, telephone = np.zeros(3), np.zeros(3)
        for piece in pieces:
            filtered = through_channel(piece, sample_rate, "g712")
            full += _amplitude_sums(piece)
            telephone += _amplitude_sums(filtered)
            levels.add(filtered, sample_rate)
        if not telephone.any():
            return NO_SPEECH
        _, activity = levels.noise_and_activity()
        return SnrEstimate(_look_up(*telephone), _look_up(*full), None, activity * pieces.sounding_share)


@cache
def table() -> Floats:
    """The statistic at each of `TABLE_SNRS`, by integration over the speech amplitude, with noise of variance 1."""
    from scipy.special import dawsn, erf

    logs = np.linspace(-40, 16, 5601)
    speech = np.exp(logs)
    mean_magnitude = np.sqrt(2 / np.pi) * np.exp(-(speech**2) / 2) + speech * erf(speech / np.sqrt(2))
    # The derivative of E log|s + noise| in s is Dawson's integral.
    slope = np.sqrt(2) * dawsn(speech / np.sqrt(2)) * speech * (logs[1] - logs[0])
    mean_log = np.cumsum(slope) - slope / 2 - (np.euler_gamma + np.log(2)) / 2
    scales = np.sqrt(10 ** (TABLE_SNRS[:, None] / 10) / (SPEECH_SHAPE * (SPEECH_SHAPE + 1)))
    weights = speech**SPEECH_SHAPE * np.exp(-speech / scales)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.log(weights @ mean_magnitude) - weights @ mean_log


def _amplitude_sums(samples: Samples) -> Floats:
    magnitudes = np.abs(samples[samples != 0])
    return np.array([len(magnitudes), magnitudes.sum(dtype=np.float64), np.log(magnitudes).sum(dtype=np.float64)])


def _look_up(count: float, magnitudes: float, logs: float) -> Decibels:
    return float(np.interp(np.log(magnitudes / count) - logs / count, table(), TABLE_SNRS))
