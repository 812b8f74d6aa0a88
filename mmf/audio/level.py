"""Signal levels in dBov: 0 dB is a full-scale square wave."""

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Decibels, Floats, Hertz, Samples, decibels

_SMOOTHING_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_THRESHOLDS = 15
_MARGIN: Decibels = 15.9


def rms_level(samples: Samples) -> Decibels:
    return float(decibels(np.mean(np.square(samples), dtype=np.float64)))


def active_level(samples: Samples, sample_rate: Hertz) -> Decibels:
    """The level of mono speech while it is active, by ITU-T P.56 method B."""
    peak = float(np.abs(samples).max())
    if peak == 0:
        return rms_level(samples)
    # Whole octaves keep the standard's thresholds, and follow audio stored at any scale.
    thresholds = 2.0 ** (np.ceil(np.log2(peak)) + np.arange(-_THRESHOLDS, 0))
    decay = np.exp(-1 / (_SMOOTHING_SECONDS * sample_rate))
    counts = _active_counts(samples, thresholds, decay, round(_HANGOVER_SECONDS * sample_rate))
    levels = rms_level(samples) + decibels(len(samples) / counts[counts > 0])
    excess = levels - 20 * np.log10(thresholds[counts > 0]) - _MARGIN
    crossed = np.flatnonzero(excess <= 0)
    if len(crossed) == 0 or crossed[0] == 0:  # clicks, not speech
        return rms_level(samples)
    around = [crossed[0], crossed[0] - 1]
    return float(np.interp(0, excess[around], levels[around]))


@compiled(fastmath={"contract"})
def _active_counts(samples: Samples, thresholds: Floats, decay: float, hangover: int) -> np.ndarray:
    """The envelope seldom crosses a threshold, so the counting is done only when it does."""
    counts, counted_until = np.zeros(len(thresholds), np.int64), np.zeros(len(thresholds), np.int64)
    since = np.zeros(len(thresholds), np.int64)
    smoothed = envelope = lower = 0.0
    passed, upper = 0, thresholds[0]
    for time in range(len(samples) + 1):
        if time < len(samples):
            smoothed = decay * smoothed + ((1 - decay) * abs(samples[time]) + 1e-30)  # no denormals in silence
            envelope = decay * envelope + (1 - decay) * smoothed
            if lower <= envelope < upper:
                continue
        else:
            envelope = 0
        while passed < len(thresholds) and envelope >= thresholds[passed]:
            since[passed] = max(time, counted_until[passed])
            passed += 1
        while passed and envelope < thresholds[passed - 1]:
            passed -= 1
            counted_until[passed] = min(time + hangover, len(samples))
            counts[passed] += counted_until[passed] - since[passed]
        lower = thresholds[passed - 1] if passed else 0
        upper = thresholds[passed] if passed < len(thresholds) else np.inf
    return counts
