"""From samples to weighted sums of their power spectra in one compiled pass, for an FFT size that is a power of two.

Each vector lane holds one frame, so the transform needs no shuffles, and the spectra never leave the cache.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit

from mmf.features.spectrum import frame_count
from mmf.runtime.compiled import compiled
from mmf.runtime.lanes import WIDTH, load, spread, store
from mmf.units import Floats, Integers, Samples

_f = np.float32


class BandMeter(NamedTuple):
    """Made once by `design`; calling it gives `power_spectrum(samples, window, hop, fft_size) @ weights`."""

    window: Floats  # padded to the FFT's size
    frame: int
    hop: int
    pre_emphasis: np.float32
    turns: Floats  # (fft_size / 2, 2): the real and imaginary parts of exp(−2πik / fft_size)
    reversed_order: Integers
    weights: Floats  # (bands, bins)
    spans: Integers  # (bands, 2): each band's first bin with weight, and the bin after its last

    @classmethod
    def design(cls, window: Floats, hop: int, fft_size: int, weights: Floats, pre_emphasis: float = 0) -> Self:
        """`weights` is (fft_size / 2 + 1, bands)."""
        half, bins = fft_size // 2, fft_size // 2 + 1
        if fft_size < max(len(window), 8) or fft_size.bit_count() != 1 or len(weights) != bins:
            raise ValueError("the FFT size must be a power of two that fits the window and the weights")
        turns = np.exp(-2j * np.pi * np.arange(half) / fft_size).astype(np.complex64).view(_f).reshape(half, 2)
        order = np.array([int(f"{index:0{half.bit_length() - 1}b}"[::-1], 2) for index in range(half)])
        used = weights != 0
        spans = np.stack([used.argmax(axis=0), (bins - used[::-1].argmax(axis=0)) * used.any(axis=0)], axis=1)
        padded = np.pad(window, (0, fft_size - len(window))).astype(_f)
        return cls(padded, len(window), hop, _f(pre_emphasis), turns, order, np.array(weights.T, _f, order="C"), spans)

    def __call__(self, samples: Samples) -> Floats:
        """(frames, bands) of the whole frames in mono samples, in Fortran order."""
        frames = frame_count(len(samples), self.frame, self.hop)
        return _measure(np.require(samples, _f, ["C", "W"]), frames, *self)[:, :frames].T


@compiled()
def _measure(
    samples: Samples,
    frames: int,
    window: Floats,
    frame: int,
    hop: int,
    pre_emphasis: np.float32,
    turns: Floats,
    order: Integers,
    weights: Floats,
    spans: Integers,
) -> Floats:
    half, stride = len(order), WIDTH + len(window) // hop + 1
    out = np.empty((len(weights), -(-frames // WIDTH) * WIDTH), _f)
    phases, power = np.empty((hop, stride), _f), np.empty((half + 1, WIDTH), _f)
    points = np.empty((2 * half, WIDTH), _f)  # even samples are the real parts, and odd ones the imaginary
    for first in range(0, frames, WIDTH):
        _deal(samples, first * hop, pre_emphasis, phases)
        phase = later = 0
        for time in range(2 * half):
            place = (2 * order[time >> 1] + (time & 1)) * WIDTH
            store(points, place, load(phases, phase * stride + later) * window[time] if time < frame else spread(0))
            phase, later = (phase + 1, later) if phase + 1 < hop else (0, later + 1)
        _transform(points, turns)
        _real_power(points, turns, power)
        for band in range(len(weights)):
            total = spread(0)
            for bin_ in range(spans[band, 0], spans[band, 1]):
                total = total + load(power, bin_ * WIDTH) * weights[band, bin_]
            store(out, band * out.shape[1] + first, total)
    return out


@njit(inline="always")
def _deal(samples: Samples, start: int, pre_emphasis: np.float32, phases: Floats) -> None:
    """Row p gets sample p of each hop from `start` on, so that one load reads the same instant of many frames."""
    hop, columns = phases.shape
    before = samples[max(start - 1, 0)]
    for column in range(columns):
        stretch = samples[start + column * hop : start + (column + 1) * hop]
        for phase in range(len(stretch)):
            phases[phase, column], before = stretch[phase] - pre_emphasis * before, stretch[phase]
        for phase in range(len(stretch), hop):
            phases[phase, column] = 0


@njit(inline="always")
def _transform(points: Floats, turns: Floats) -> None:
    """A complex radix-2 FFT in place, from bit-reversed order."""
    half, span = len(turns), 1
    while span < half:
        for offset in range(span):
            cosine, sine = turns[offset * (half // span), 0], turns[offset * (half // span), 1]
            one = 2 * offset * WIDTH
            while one < 2 * half * WIDTH:
                other = one + 2 * span * WIDTH
                real, imaginary = load(points, other), load(points, other + WIDTH)
                real, imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
                kept_real, kept_imaginary = load(points, one), load(points, one + WIDTH)
                store(points, one, kept_real + real)
                store(points, one + WIDTH, kept_imaginary + imaginary)
                store(points, other, kept_real - real)
                store(points, other + WIDTH, kept_imaginary - imaginary)
                one += 4 * span * WIDTH
        span *= 2


@njit(inline="always")
def _real_power(points: Floats, turns: Floats, power: Floats) -> None:
    """Untangle the even and odd samples' spectra, two bins at a time."""
    half = len(turns)
    for low in range(half // 2 + 1):
        one, other = 2 * low * WIDTH, 2 * ((half - low) & (half - 1)) * WIDTH
        a, b, c, d = load(points, one), load(points, one + WIDTH), load(points, other), load(points, other + WIDTH)
        even_real, even_imaginary, odd_real, odd_imaginary = a + c, b - d, b + d, c - a
        real = odd_real * turns[low, 0] - odd_imaginary * turns[low, 1]
        imaginary = odd_real * turns[low, 1] + odd_imaginary * turns[low, 0]
        a, b, c, d = even_real + real, even_imaginary + imaginary, even_real - real, even_imaginary - imaginary
        store(power, low * WIDTH, (a * a + b * b) * _f(0.25))
        store(power, (half - low) * WIDTH, (c * c + d * d) * _f(0.25))
