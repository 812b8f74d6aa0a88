"""What the learned estimator sees: 96 bands up to 7.5 kHz, as features that do not depend on the gain.

Below 1.5 kHz a band is one bin, so that pitch harmonics stay apart. Bands above the audio's range are empty.
"""

import numpy as np

from mmf.enhancement.framing import FRAME_SECONDS
from mmf.noise.tracking import PresenceTracker
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Seconds

BANDS = 96
BINS = 241  # resamplers and codecs disturb what lies between 7.5 and 8 kHz
FEATURES = 3
_SINGLE_BINS = 48

CENTRES = np.concatenate([np.arange(1.0, _SINGLE_BINS), np.geomspace(_SINGLE_BINS, BINS - 1, BANDS - _SINGLE_BINS + 1)])

# Each bin lies between two centres: the lower band's index, and the upper band's share.
_POSITION = np.interp(np.arange(BINS), CENTRES, np.arange(BANDS))
_LOWER = np.minimum(_POSITION.astype(np.int64), BANDS - 2)
_UPPER_SHARE = (_POSITION - _LOWER).astype(np.float32)

_HOP: Seconds = FRAME_SECONDS / 2
_LEVEL_FRAMES = 200
_RECENT_FRAMES = 16
_FAR_BELOW = 4e-3  # after a lull this far down, the level starts afresh, as it does in a new stream
_LULL_FRAMES = 10
_FLOOR = np.float32(1e-6)  # of the mean band power: an empty band and a nearly empty one look alike


class BandFeatures:
    """Turns successive blocks of (frames, bins) power into (frames, BANDS, FEATURES).

    The features are the logarithm of each band's power over the running level of the whole signal, over the tracked
    noise (the a posteriori SNR), and over the band's own last quarter of a second.
    """

    def __init__(self) -> None:
        self._tracker = PresenceTracker(BANDS, _HOP, from_mean=True)  # unequal bands have no common valley floor
        self._recent = np.zeros(BANDS, np.float32)
        self._level, self._heard = 0.0, 0
        self._lull = np.zeros(2, np.float32)  # the sum of the last frames far below the level, and their count

    def __call__(self, power: Floats) -> Floats:
        bands = to_bands(power)
        noise = self._tracker(bands)
        ratios, self._level, self._heard = _ratios(bands, noise, self._recent, self._lull, self._level, self._heard)
        return np.log(ratios, out=ratios)


@compiled()
def to_bands(values: Floats) -> Floats:
    """Sum (frames, bins) into (frames, BANDS) triangles."""
    bands = np.zeros((len(values), BANDS), np.float32)
    for index in range(len(values)):
        for k in range(min(values.shape[1], BINS)):
            upper = _UPPER_SHARE[k] * values[index, k]
            bands[index, _LOWER[k]] += values[index, k] - upper
            bands[index, _LOWER[k] + 1] += upper
    return bands


@compiled()
def to_bins(bands: Floats, bins: int) -> Floats:
    """Interpolate (frames, BANDS) to (frames, bins), for `bins` up to BINS."""
    values = np.empty((len(bands), bins), np.float32)
    for index in range(len(bands)):
        for k in range(bins):
            lower, upper = bands[index, _LOWER[k]], bands[index, _LOWER[k] + 1]
            values[index, k] = lower + _UPPER_SHARE[k] * (upper - lower)
    return values


@compiled(error_model="numpy")
def _ratios(
    bands: Floats, noise: Floats, recent: Floats, lull: Floats, level: float, heard: int
) -> tuple[Floats, float, int]:
    ratios = np.ones((len(bands), BANDS, FEATURES), np.float32)
    for index in range(len(bands)):
        frame = bands[index]
        mean = frame.sum() / BANDS
        if mean < 1e-24:  # digital silence, or so near it that the floor would underflow
            ratios[index, :, 0] = _FLOOR
            continue
        if mean < _FAR_BELOW * level:
            lull[0], lull[1] = lull[0] + mean, lull[1] + 1
        else:
            lull[0] = lull[1] = 0
        if lull[1] >= _LULL_FRAMES:
            level, heard = lull[0] / lull[1], 0
        heard += 1
        level += (mean - level) / min(heard, _LEVEL_FRAMES)
        floor, rate = np.float32(_FLOOR * level), np.float32(1 / min(heard, _RECENT_FRAMES))
        kept = np.float32(1) - rate  # adding the difference would cancel to zero after a very deep fall
        for band in range(BANDS):
            power = frame[band] + floor
            recent[band] = kept * recent[band] + rate * np.sqrt(power)
            ratios[index, band, 0] = power / np.float32(level)
            ratios[index, band, 1] = power / (noise[index, band] + floor)
            ratios[index, band, 2] = power / (recent[band] * recent[band])
    return ratios, level, heard
