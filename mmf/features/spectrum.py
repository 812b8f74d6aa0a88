"""Short-time spectra and mel filters."""

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Samples


def frame_count(length: int, frame: int, hop: int) -> int:
    return max(0, (length - frame) // hop + 1)


def spectrum(samples: Samples, window: Floats, hop: int, fft_size: int) -> np.ndarray:
    """The complex64 (frames, fft_size / 2 + 1) spectra of the whole frames in mono samples."""
    import scipy.fft  # a fifth of a second, which recognition does without

    frames = _windowed_frames(
        np.ascontiguousarray(samples, np.float32),
        window.astype(np.float32, copy=False),
        hop,
        np.zeros((frame_count(len(samples), len(window), hop), fft_size), np.float32),
    )
    return scipy.fft.rfft(frames)


def power_spectrum(samples: Samples, window: Floats, hop: int, fft_size: int) -> Floats:
    """The squared magnitude of `spectrum`. `band_powers.BandMeter` is faster where only sums of it are needed."""
    return _squared_magnitude(spectrum(samples, window, hop, fft_size))


def mel_filters(count: int, low_hz: float, high_hz: float, fft_size: int, sample_rate: Hertz) -> Floats:
    """(bins, count) triangles of height 1, evenly spaced in mel."""
    edges = np.linspace(to_mel(low_hz), to_mel(high_hz), count + 2)
    bins = to_mel(np.fft.rfftfreq(fft_size, 1 / sample_rate))
    distance = np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.maximum(1 - distance, 0).astype(np.float32)


def to_mel(hertz: float | Floats) -> Floats:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def from_mel(mel: Floats) -> Floats:
    return 700 * np.expm1(mel / 1127)


@compiled()
def _windowed_frames(samples: Samples, window: Floats, hop: int, frames: Floats) -> Floats:
    for index in range(len(frames)):
        source, frame = samples[index * hop :], frames[index]
        for offset in range(len(window)):
            frame[offset] = source[offset] * window[offset]
    return frames


@compiled()
def _squared_magnitude(spectra: np.ndarray) -> Floats:
    power = np.empty(spectra.shape, np.float32)
    values, flat = spectra.ravel(), power.ravel()
    for index in range(len(flat)):
        flat[index] = values[index].real * values[index].real + values[index].imag * values[index].imag
    return power
