"""An energy-based speech detector, and the SNR estimate that follows from it."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from mmf.units import Decibels, Flags, Floats

_SMOOTHING_FRAMES = 3  # on each side
_GUARD_FRAMES = 6  # weak onsets and endings lie beside the frames that pass the threshold
_HANGOVER_FRAMES = 20  # as in P.56, whose active level the SNR is defined by
_LEAST_NOISE_FRAMES = 10
_LOWEST_RATIO, _HIGHEST_RATIO = 0.1, 1e8


@dataclass(frozen=True)
class Activity:
    """Flags for frames 10 ms apart. Some frames are neither speech nor noise; noise is never empty."""

    speech: Flags
    noise: Flags
    speech_power: float  # of the speech frames, less the noise
    noise_power: float
    snr_db: Decibels  # active speech level over noise level

    @property
    def has_speech(self) -> bool:
        return bool(self.speech.any())


def detect_speech(power: Floats) -> Activity:
    """Split frames by their power through G.712. Gain does not matter, and speech may begin at once."""
    speech, noise, speech_power, noise_power, ratio = _detect(power.astype(np.float64) + 1e-30)
    return Activity(speech, noise, speech_power, noise_power, float(10 * np.log10(ratio)))


def global_snr(power: Floats, activity: Activity) -> Decibels:
    """All the speech energy over all the noise energy, from unweighted frame powers."""
    ratio = float(power.mean()) / (float(power[activity.noise].mean()) + 1e-30) - 1
    return float(10 * np.log10(min(max(ratio, _LOWEST_RATIO**2), _HIGHEST_RATIO)))


@njit(cache=True, nogil=True)
def _detect(power: Floats) -> tuple[Flags, Flags, float, float, float]:
    frames = len(power)
    smoothed = _local_mean(power, _SMOOTHING_FRAMES, _SMOOTHING_FRAMES)
    ranked = np.sort(smoothed)
    floor, peak = ranked[frames // 10], ranked[frames - 1 - frames // 50]
    speech = smoothed > floor * max(1.6, (peak / floor) ** 0.35)
    flags = speech.astype(np.float64)
    noise = _local_mean(flags, _GUARD_FRAMES, _GUARD_FRAMES) == 0
    if noise.sum() < _LEAST_NOISE_FRAMES:  # a trimmed file: its quietest frames have to do
        noise = smoothed <= ranked[min(_LEAST_NOISE_FRAMES, frames // 5 + 1) - 1]
    noise_power = (power * noise).sum() / noise.sum()
    energy = max(power.sum() - frames * noise_power, 0.0)
    active = (_local_mean(flags, _HANGOVER_FRAMES, 0) > 0).sum()
    ratio = min(max(energy / max(active, 1) / noise_power, _LOWEST_RATIO), _HIGHEST_RATIO)
    # The louder frames alone give a level that pauses and trimming do not move.
    loud = smoothed > noise_power + 0.1 * (peak - noise_power)
    level = (power * loud).sum() / max(loud.sum(), 1) - noise_power
    return speech, noise, max(level, noise_power), noise_power, ratio


@njit(cache=True, nogil=True)
def _local_mean(values: Floats, before: int, after: int) -> Floats:
    means = np.empty(len(values))
    for index in range(len(values)):
        first, last = max(index - before, 0), min(index + after + 1, len(values))
        total = 0.0
        for other in range(first, last):
            total += values[other]
        means[index] = total / (last - first)
    return means
