"""How high a recording's sound really reaches, whatever its sample rate."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from mmf.audio.metering import MeteredSource
from mmf.audio.source import Source
from mmf.units import Floats, Samples

_SPACING_HZ = 62.5  # or finer
_FRAMES_A_BLOCK = 24
_RUMBLE_HZ = 200
# Sound counts while it is within 45 dB of the peak, and down to 70 dB while it stands 10 dB over the spectrum's floor.
_ALWAYS, _NEVER, _OVER_FLOOR = 10**-4.5, 10**-7, 10


class BandwidthSource(MeteredSource):
    """Also sums the spectra of a few frames of each block, on the first reading."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._size = 1 << math.ceil(math.log2(source.sample_rate / _SPACING_HZ))
        self._spectrum = np.zeros(self._size // 2 + 1)

    @property
    def bandwidth_hz(self) -> int:
        """To the nearest 100 Hz; 0 in digital silence."""
        spacing = self.sample_rate / self._size
        lowest = round(_RUMBLE_HZ / spacing)
        power = self._spectrum[lowest:]
        if not (peak := float(power.max())) > 0:
            return 0
        threshold = min(_ALWAYS * peak, max(_NEVER * peak, _OVER_FLOOR * power[:-1].min()))
        top = (lowest + int((power > threshold).nonzero()[0][-1])) * spacing
        return min(int(round(top, -2)), self.sample_rate // 2)

    def _blocks(self) -> Iterator[Samples]:
        first_reading = not self.seconds
        for block in super()._blocks():
            if first_reading and (count := len(block) // self._size):
                frames = block[: count * self._size].reshape(count, self._size, -1)[:: -(-count // _FRAMES_A_BLOCK)]
                spectra = np.fft.rfft(frames.transpose(0, 2, 1) * _window(self._size))
                self._spectrum += np.square(np.abs(spectra), dtype=np.float64).sum(axis=(0, 1))
            yield block


@cache
def _window(size: int) -> Floats:
    return np.kaiser(size, 10).astype(np.float32)  # its side lobes lie below all that counts
