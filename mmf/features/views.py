"""What the speech network sees: 40 mel bands up to 7.6 kHz, in two views that ignore gain and rest on the past alone.

One view is a frame's shape. The other is its contrast with the recent mean, which hides the channel and steady noise.
"""

from functools import cache

import numpy as np

from mmf.features.band_powers import BandMeter
from mmf.features.spectrum import mel_filters
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Seconds

WIDE_RATE, NARROW_RATE = 16_000, 8000
BANDS, FRAMES_A_STEP, VIEWS = 40, 3, 2
STEP: Seconds = 0.03
FIRST_STEP: Seconds = 0.0075  # where the first step begins, since a frame stands for the 10 ms at its centre
_FLOOR = 1e-6  # of the frame's power
_SILENT_POWER = 1e-22
_MEMORY_FRAMES = 120
_LARGEST_MOVE, _LARGEST_CONTRAST = 7.0, 10.0  # in nats, so that one loud sound is soon forgotten


@cache
def band_meter(sample_rate: Hertz, hop: int | None = None) -> BandMeter:
    """For `WIDE_RATE` or `NARROW_RATE`, which needs no resampling. Another `hop` changes the tempo, for training."""
    size, emphasis = sample_rate * 32 // 1000, 0.97 ** (WIDE_RATE / sample_rate)
    bins = size // 2 + 1
    tilt = np.abs(np.fft.rfft([1, -0.97], 512)[:bins] / np.fft.rfft([1, -emphasis], size)) ** 2
    weights = mel_filters(BANDS, 80, 7600, 512, WIDE_RATE)[:bins] * tilt[:, None]
    return BandMeter.design(np.hanning(sample_rate // 40), hop or sample_rate // 100, size, weights, emphasis)


class Viewer:
    """One recording's running mean. Digital silence is all zeros, and leaves the mean alone."""

    def __init__(self) -> None:
        self._state = np.zeros(BANDS + 1, np.float32)  # the mean, then how many frames it holds

    def __call__(self, bands: Floats) -> Floats:
        """From the next (frames, bands) powers to (steps, bands, frames a step × views). A part step is filled out."""
        power = bands.sum(axis=1, keepdims=True)
        logs = np.log(np.add(bands, _FLOOR * power + np.float32(1e-37), order="C"))
        return _views(logs, np.log(np.maximum(power[:, 0], np.float32(1e-37))), self._state)


@compiled(fastmath=True)
def _views(logs: Floats, log_powers: Floats, state: Floats) -> Floats:
    views = np.zeros((-(-len(logs) // FRAMES_A_STEP), BANDS, FRAMES_A_STEP * VIEWS), np.float32)
    for frame in range(len(logs)):
        if log_powers[frame] < np.log(_SILENT_POWER):
            continue
        step, place = views[frame // FRAMES_A_STEP], frame % FRAMES_A_STEP * VIEWS
        state[BANDS] = min(state[BANDS] + 1, _MEMORY_FRAMES)
        if state[BANDS] == 1:
            for band in range(BANDS):
                state[band] = logs[frame, band]
        for band in range(BANDS):
            contrast = logs[frame, band] - state[band]
            state[band] += min(max(contrast, -_LARGEST_MOVE), _LARGEST_MOVE) / state[BANDS]
            step[band, place] = (logs[frame, band] - log_powers[frame] + 5) * 0.4
            step[band, place + 1] = min(max(contrast, -_LARGEST_CONTRAST), _LARGEST_CONTRAST) * 0.4
    return views
