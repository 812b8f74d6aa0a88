"""A baseline in the style of NIST's STNR: the noise level is the lowest peak in the histogram of frame levels.

NIST sets the speech's 95th percentile against it, which is neither of our SNRs and reads several decibels high.
Here the speech is the power that the noise leaves unexplained.
"""

from collections.abc import Iterable

from mmf.audio import through_channel
from mmf.snr.estimate import NO_SPEECH, Estimator, SnrEstimate, snr_of
from mmf.snr.histogram import LevelHistogram
from mmf.snr.pieces import LONG_PIECE, Pieces
from mmf.units import Hertz, Samples

_LEAST_ACTIVITY = 0.05


class NistEstimator(Estimator):
    def estimate(self, blocks: Iterable[Samples], sample_rate: Hertz) -> SnrEstimate:
        pieces, full, telephone = Pieces(blocks, sample_rate, LONG_PIECE), LevelHistogram(), LevelHistogram()
        for piece in pieces:
            full.add(piece, sample_rate)
            telephone.add(through_channel(piece, sample_rate, "g712"), sample_rate)
        if not full.frames:
            return NO_SPEECH
        noise, _ = full.noise_and_activity()
        telephone_noise, activity = telephone.noise_and_activity()
        return SnrEstimate(
            snr_of((telephone.mean_power - telephone_noise) / max(activity, _LEAST_ACTIVITY), telephone_noise),
            snr_of(full.mean_power - noise, noise),
            None,
            activity * pieces.sounding_share,
        )
