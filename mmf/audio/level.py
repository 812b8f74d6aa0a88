"""Signal levels in dBov: 0 dB is a full-scale square wave."""

import math
from collections.abc import Iterable

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Decibels, Floats, Hertz, Samples, decibels

_SMOOTHING_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_STEPS_A_SECOND = 1000  # at least; the envelope is too smooth to need one for each sample
_THRESHOLDS = 15
_MARGIN: Decibels = 15.9


def rms_level(samples: Samples) -> Decibels:
    return float(decibels(np.mean(np.square(samples), dtype=np.float64)))


def level_of_parts(parts: Iterable[Samples]) -> Decibels:
    """`rms_level` of mono float32 audio that is never held whole."""
    energy, length = 0.0, 0
    for part in parts:
        energy, length = energy + _energy(np.ascontiguousarray(part, np.float32)), length + len(part)
    return _mean_level(energy, length)


def peak_of(samples: Samples) -> float:
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def active_level(samples: Samples, sample_rate: Hertz) -> Decibels:
    """The level of mono speech while it is active, by ITU-T P.56 method B."""
    return active_level_of_parts([samples], sample_rate)


def active_level_of_parts(parts: Iterable[Samples], sample_rate: Hertz) -> Decibels:
    stride = 1 << max(int(math.log2(sample_rate / _STEPS_A_SECOND)), 0)
    means, rest, energy, peak, length = [np.empty(0, np.float32)], np.empty(0, np.float32), 0.0, 0.0, 0
    for part in parts:
        part = np.ascontiguousarray(part, np.float32)
        energy, length = energy + _energy(part), length + len(part)
        sizes = np.abs(np.concatenate([rest, part]) if len(rest) else part)
        whole, peak = len(sizes) - len(sizes) % stride, max(peak, float(sizes.max(initial=0)))
        means.append(sizes[:whole].reshape(-1, stride) @ np.full(stride, 1 / stride, np.float32))
        rest = sizes[whole:]
    return _method_b(np.concatenate(means), sample_rate / stride, _mean_level(energy, length), peak)


def _mean_level(energy: float, length: int) -> Decibels:
    return 10 * math.log10(max(energy / max(length, 1), 1e-30))


@compiled(fastmath=True)
def _energy(samples: Samples) -> float:
    total = 0.0
    for index in range(len(samples)):
        total += float(samples[index]) ** 2
    return total


@compiled()
def _method_b(rectified: Floats, rate: float, overall: Decibels, peak: float) -> Decibels:
    # The standard's thresholds are those below the peak. Whole octaves keep them, and follow audio stored at any scale.
    lowest = 2.0 ** (np.ceil(np.log2(max(peak, 1e-19))) - _THRESHOLDS)
    counts = _count_active(rectified, lowest, math.exp(-1 / (_SMOOTHING_SECONDS * rate)), _HANGOVER_SECONDS * rate)
    level_below = excess_below = 0.0
    for octave, count in enumerate(counts):
        if count <= 0:
            break
        level = overall + 10 * math.log10(len(rectified) / count)
        excess = level - 20 * math.log10(lowest * 2**octave) - _MARGIN
        if excess <= 0:
            return level + (level_below - level) * excess / (excess - excess_below) if octave else overall
        level_below, excess_below = level, excess
    return overall  # silence or clicks, not speech


@compiled()
def _count_active(rectified: Floats, lowest: float, decay: float, hangover: float) -> Floats:
    """For each threshold, the steps in which the envelope is above it or lately was."""
    counts, counted_until = np.zeros(_THRESHOLDS), np.zeros(_THRESHOLDS)
    smoothed = envelope = 0.0
    passed, threshold = 0, lowest  # how many lie below the envelope, and the next one up
    for step, value in enumerate(rectified):
        smoothed = decay * smoothed + ((1 - decay) * value + 1e-30)  # no denormals in silence
        envelope = decay * envelope + (1 - decay) * smoothed
        while passed < _THRESHOLDS and envelope >= threshold:
            counts[passed] -= max(step, counted_until[passed])
            passed, threshold = passed + 1, 2 * threshold
        while passed and (2 * envelope < threshold or step == len(rectified) - 1):
            passed, threshold = passed - 1, threshold / 2
            counted_until[passed] = min(step + hangover, len(rectified))
            counts[passed] += counted_until[passed]
    return counts
