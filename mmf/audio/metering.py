"""Measures length, clipping and real bandwidth while audio is read for something else."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from mmf.audio.level import peak_of
from mmf.audio.source import Source
from mmf.units import Floats, Samples

_FULL_SCALE = 0.98  # mu-law and 8-bit audio end just above this
_FLAT_TOP_SAMPLES = 5
_QUIETEST_CLIPPING = 0.003  # below this, equal peaks come from rounding
_SPACING_HZ = 62.5  # or finer
_FRAMES_A_BLOCK = 24
_RUMBLE_HZ = 200
# Sound counts while it is within 45 dB of the peak, and down to 70 dB while it stands 10 dB over the spectrum's floor.
_ALWAYS, _NEVER, _OVER_FLOOR = 10**-4.5, 10**-7, 10


class MeteredSource(Source):
    """The measures are those of the first whole reading."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, source.channels
        self.seconds = self.clipped_fraction = 0.0
        self.bandwidth_hz = 0  # to the nearest 100 Hz; 0 in digital silence

    def _blocks(self) -> Iterator[Samples]:
        if self.seconds:
            yield from self._source.blocks()
            return
        length, peak, at_peak, window = 0, 0.0, 0, _window(self.sample_rate)
        spectrum = np.zeros(len(window) // 2 + 1)
        for block in self._source.blocks():
            if (largest := peak_of(block)) > peak * 1.001:
                peak, at_peak = largest, 0
            if largest >= (top := peak * (0.99 if _FULL_SCALE <= peak <= 1 else 0.9999)):
                at_peak += int(np.count_nonzero(np.abs(block) >= top))
            length += len(block)
            spectrum += _sampled_spectrum(block, window)
            yield block
        # Clipped samples sit at the peak, if that is full scale or is reached too often to be chance.
        flat_top = peak > _QUIETEST_CLIPPING and at_peak >= _FLAT_TOP_SAMPLES
        if flat_top or (_FULL_SCALE <= peak <= 1 and at_peak > 1):
            self.clipped_fraction = at_peak / (length * self.channels)
        self.seconds = length / self.sample_rate
        self.bandwidth_hz = min(_bandwidth(spectrum, self.sample_rate / len(window)), self.sample_rate // 2)


def _sampled_spectrum(block: Samples, window: Floats) -> Floats | float:
    """The power of a few frames, summed."""
    if not (count := len(block) // len(window)):
        return 0
    frames = block[: count * len(window)].reshape(count, len(window), -1)[:: -(-count // _FRAMES_A_BLOCK)]
    spectra = np.fft.rfft(frames.transpose(0, 2, 1) * window, norm="ortho")  # unscaled, NumPy works in float64
    bins = spectra.reshape(-1, spectra.shape[-1]).T
    return np.vecdot(bins, bins).real


def _bandwidth(spectrum: Floats, spacing: float) -> int:
    power = spectrum[(lowest := round(_RUMBLE_HZ / spacing)) :]
    if not (peak := float(power.max())) > 0:
        return 0
    threshold = min(_ALWAYS * peak, max(_NEVER * peak, _OVER_FLOOR * float(power[:-1].min())))
    return int(round((lowest + int((power > threshold).nonzero()[0][-1])) * spacing, -2))


@cache
def _window(sample_rate: int) -> Floats:
    size = 1 << math.ceil(math.log2(sample_rate / _SPACING_HZ))
    return np.kaiser(size, 10).astype(np.float32)  # its side lobes lie below all that counts
