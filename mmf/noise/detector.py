"""An energy-based speech detector, and the SNR estimate that follows from it."""

import math
from dataclasses import dataclass

import numpy as np

from mmf.noise.peaks import local_mean
from mmf.runtime.compiled import compiled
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
        return bool(np.count_nonzero(self.speech))


def detect_speech(power: Floats) -> Activity:
    """Split frames by their power through G.712. Gain does not matter, and speech may begin at once."""
    power = power.astype(np.float64) + 1e-30
    smoothed = local_mean(power, _SMOOTHING_FRAMES)
    speech, noise, speech_power, noise_power, ratio = _detect(power, smoothed, np.sort(smoothed))
    return Activity(speech, noise, speech_power, noise_power, 10 * math.log10(ratio))


def global_snr(power: Floats, activity: Activity) -> Decibels:
    """All the speech energy over all the noise energy, from unweighted frame powers."""
    noise = power[activity.noise]
    ratio = float(power.sum()) / len(power) / (float(noise.sum()) / len(noise) + 1e-30) - 1
    return 10 * math.log10(min(max(ratio, _LOWEST_RATIO**2), _HIGHEST_RATIO))


@compiled()
def _detect(power: Floats, smoothed: Floats, ranked: Floats) -> tuple[Flags, Flags, float, float, float]:
    """Written as plain loops, since Numba takes seconds to compile array expressions and sorting."""
    frames = len(power)
    floor, peak = ranked[frames // 10], ranked[frames - 1 - frames // 50]
    threshold = floor * max(1.6, (peak / floor) ** 0.35)
    speech, noise = np.empty(frames, np.bool_), np.empty(frames, np.bool_)
    active, quiet, last_speech = 0, 0, -_HANGOVER_FRAMES - 1
    for frame in range(frames):
        speech[frame] = smoothed[frame] > threshold
        last_speech = frame if speech[frame] else last_speech
        noise[frame] = frame - last_speech > _GUARD_FRAMES
        active += frame - last_speech <= _HANGOVER_FRAMES
    next_speech = frames + _GUARD_FRAMES
    for frame in range(frames - 1, -1, -1):
        next_speech = frame if speech[frame] else next_speech
        noise[frame] &= next_speech - frame > _GUARD_FRAMES
        quiet += noise[frame]
    if quiet < _LEAST_NOISE_FRAMES:  # a trimmed file: its quietest frames have to do
        for frame in range(frames):
            noise[frame] = smoothed[frame] <= ranked[min(_LEAST_NOISE_FRAMES, frames // 5 + 1) - 1]
    total, noise_total, quiet = 0.0, 0.0, 0
    for frame in range(frames):
        total, noise_total, quiet = (
            total + power[frame],
            noise_total + power[frame] * noise[frame],
            quiet + noise[frame],
        )
    noise_power = noise_total / quiet
    ratio = max(total - frames * noise_power, 0.0) / max(active, 1) / noise_power
    # The louder frames alone give a level that pauses and trimming do not move.
    loud_total, loud = 0.0, 0
    for frame in range(frames):
        if smoothed[frame] > noise_power + 0.1 * (peak - noise_power):
            loud_total, loud = loud_total + power[frame], loud + 1
    level = max(loud_total / max(loud, 1) - noise_power, noise_power)
    return speech, noise, level, noise_power, min(max(ratio, _LOWEST_RATIO), _HIGHEST_RATIO)
