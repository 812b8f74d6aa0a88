"""Analysis into 32 ms frames, and normalised overlap-add back to samples."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.fft

from mmf.features.spectrum import spectrum
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Samples, Seconds

FRAME_SECONDS: Seconds = 0.032
_PAPER_OVERLAP = 0.4
_ROUNDING = 1e-12  # of a frame's power, in float32


@dataclass(frozen=True, eq=False)
class Framing:
    """Bins are about 31.25 Hz apart at every sample rate."""

    window: Floats
    hop: int

    @property
    def frame(self) -> int:
        return len(self.window)

    @property
    def overlap(self) -> int:
        return self.frame - self.hop

    @property
    def bins(self) -> int:
        return self.frame // 2 + 1

    def analyse(self, samples: Samples) -> tuple[np.ndarray, Floats]:
        """The spectra of the whole frames, each without its DC offset, and their power."""
        spectra = spectrum(samples, self.window, self.hop, self.frame)
        return spectra, _remove_offset(spectra, self._offset_spectrum)

    def synthesise(self, spectra: np.ndarray, tail: Samples) -> Samples:
        """A hop of samples for each frame. `tail` carries the overlap from one call to the next."""
        return _overlap_add(scipy.fft.irfft(spectra), self._synthesis_window, self.hop, tail)

    @cached_property
    def _offset_spectrum(self) -> np.ndarray:
        response = np.fft.rfft(self.window.astype(np.float64))
        return (response / response[0]).astype(np.complex64)

    @cached_property
    def _synthesis_window(self) -> Floats:
        phase = np.arange(self.frame) % self.hop
        return (self.window / np.bincount(phase, self.window**2)[phase]).astype(np.float32)


@lru_cache(maxsize=16)
def paper_framing(sample_rate: Hertz) -> Framing:
    """Hamming frames that overlap by 40%: 256 samples every 154 at 8 kHz."""
    frame = _frame_length(sample_rate)
    return Framing(np.hamming(frame).astype(np.float32), round(frame * (1 - _PAPER_OVERLAP)))


@lru_cache(maxsize=16)
def sine_framing(sample_rate: Hertz) -> Framing:
    """Sine frames that overlap by half. They end at zero, so a deep gain leaves no clicks."""
    frame = _frame_length(sample_rate)
    return Framing(np.sin(np.pi * (np.arange(frame) + 0.5) / frame).astype(np.float32), frame // 2)


def _frame_length(sample_rate: Hertz) -> int:
    """The even length nearest to 32 ms that has a quick FFT."""
    half = round(FRAME_SECONDS * sample_rate / 2)
    candidates = (length for length in range(half * 9 // 10, 2 * half) if scipy.fft.next_fast_len(length) == length)
    return 2 * min(candidates, key=lambda length: abs(length - half))


@compiled()
def _remove_offset(spectra: np.ndarray, offset_spectrum: np.ndarray) -> Floats:
    power = np.empty(spectra.shape, np.float32)
    for index in range(len(spectra)):
        offset = spectra[index, 0]
        for k in range(spectra.shape[1]):
            value = spectra[index, k] - offset * offset_spectrum[k]
            spectra[index, k] = value
            power[index, k] = value.real * value.real + value.imag * value.imag
        if power[index].sum() < _ROUNDING * offset.real**2:  # a constant is digital silence
            spectra[index], power[index] = 0, 0
    return power


@compiled()
def _overlap_add(frames: Floats, window: Floats, hop: int, tail: Samples) -> Samples:
    length = len(frames) * hop
    total = np.zeros(length + len(tail), np.float32)
    for offset in range(len(tail)):
        total[offset] = tail[offset]
    for index in range(len(frames)):
        target, frame = total[index * hop :], frames[index]
        for offset in range(len(window)):
            target[offset] += frame[offset] * window[offset]
    for offset in range(len(tail)):
        tail[offset] = total[length + offset]
    return total[:length]
