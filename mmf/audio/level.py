"""Signal levels in dBov: 0 dB is a full-scale square wave."""

from collections.abc import Iterable

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Decibels, Floats, Hertz, Samples, decibels

_SMOOTHING_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_THRESHOLDS = 15
# The standard's thresholds are those below the peak. Whole octaves keep them, and follow audio stored at any scale.
_OCTAVES = 2.0 ** np.arange(-64, 34)
_MARGIN: Decibels = 15.9


def rms_level(samples: Samples) -> Decibels:
    return float(decibels(np.mean(np.square(samples), dtype=np.float64)))


def level_of_parts(parts: Iterable[Samples]) -> Decibels:
    """`rms_level` of mono float32 audio that is never held whole."""
    energy, length = 0.0, 0
    for part in parts:
        energy, length = energy + _energy(np.ascontiguousarray(part, np.float32)), length + len(part)
    return float(decibels(energy / max(length, 1)))


def peak_of(samples: Samples) -> float:
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def active_level(samples: Samples, sample_rate: Hertz) -> Decibels:
    """The level of mono speech while it is active, by ITU-T P.56 method B."""
    return active_level_of_parts([samples], sample_rate)


def active_level_of_parts(parts: Iterable[Samples], sample_rate: Hertz) -> Decibels:
    decay, hangover = np.exp(-1 / (_SMOOTHING_SECONDS * sample_rate)), round(_HANGOVER_SECONDS * sample_rate)
    smoothers, tallies = np.zeros(2), np.zeros((3, len(_OCTAVES)), np.int64)
    energy, peak, length, passed = 0.0, 0.0, 0, 0
    for part in parts:
        part = np.ascontiguousarray(part, np.float32)
        passed = _count_active(part, length, _OCTAVES, decay, hangover, smoothers, passed, tallies)
        energy, peak, length = energy + _energy(part), max(peak, peak_of(part)), length + len(part)
    overall = float(decibels(energy / max(length, 1)))
    counts, counted_until, since = tallies
    # The stretches still above a threshold end with the audio, and so do the hangovers.
    counts += np.where(np.arange(len(counts)) < passed, length - since, np.minimum(length - counted_until, 0))
    used = (counts > 0) & (peak > _OCTAVES) & (peak <= _OCTAVES * 2**_THRESHOLDS)
    levels = overall + decibels(length / counts[used])
    excess = levels - 20 * np.log10(_OCTAVES[used]) - _MARGIN
    crossed = np.flatnonzero(excess <= 0)
    if len(crossed) == 0 or crossed[0] == 0:  # silence or clicks, not speech
        return overall
    around = [crossed[0], crossed[0] - 1]
    return float(np.interp(0, excess[around], levels[around]))


@compiled(fastmath=True)
def _energy(samples: Samples) -> float:
    total = 0.0
    for index in range(len(samples)):
        total += float(samples[index]) ** 2
    return total


@compiled(fastmath={"contract"})
def _count_active(
    samples: Samples,
    first: int,
    thresholds: Floats,
    decay: float,
    hangover: int,
    smoothers: Floats,
    passed: int,
    tallies: np.ndarray,
) -> int:
    """The envelope seldom crosses a threshold, so the counting is done only when it does."""
    counts, counted_until, since = tallies[0], tallies[1], tallies[2]
    smoothed, envelope, lower, upper = smoothers[0], smoothers[1], 0.0, 0.0
    for index in range(len(samples)):
        smoothed = decay * smoothed + ((1 - decay) * abs(samples[index]) + 1e-30)  # no denormals in silence
        envelope = decay * envelope + (1 - decay) * smoothed
        if lower <= envelope < upper:
            continue
        while passed < len(thresholds) and envelope >= thresholds[passed]:
            since[passed] = max(first + index, counted_until[passed])
            passed += 1
        while passed and envelope < thresholds[passed - 1]:
            passed -= 1
            counted_until[passed] = first + index + hangover
            counts[passed] += counted_until[passed] - since[passed]
        lower = thresholds[passed - 1] if passed else 0
        upper = thresholds[passed] if passed < len(thresholds) else np.inf
    smoothers[0], smoothers[1] = smoothed, envelope
    return passed
