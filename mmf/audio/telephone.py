"""Aurora's two telephone channels, G.712 and MIRS, at any sample rate."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from mmf.errors import check_choice
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Samples, Seconds

CHANNELS = ("none", "g712", "mirs")

# Hz, G.712 dB, MIRS dB, as measured through FaNT. The first and last rows extend them to the band's edges.
_RESPONSES = np.array([
    (0, -15.2, -70.0), (20, -15.2, -58.4), (50, -16.9, -49.3), (80, -21.7, -38.4), (100, -32.2, -31.7),
    (150, -13.8, -18.9), (200, -5.6, -13.3), (250, -1.9, -10.3), (300, -0.5, -8.6), (500, -0.1, -6.3),
    (1000, -0.4, -3.6), (1600, -0.5, -0.4), (2000, -0.5, -0.2), (2500, -0.4, 1.3), (3000, -0.1, 2.1),
    (3400, -0.5, 0.5), (3500, -2.0, -0.3), (3600, -5.8, -3.0), (3700, -14.2, -11.6), (3800, -31.2, -29.9),
    (3900, -16.9, -64.1), (4000, -70.0, -70.0),
])  # fmt: skip
FILTER_REACH: Seconds = 0.032  # on each side of a sample
_BLOCK_REACHES = 8
_PART_SAMPLES, _SIMD_ROWS = 1 << 16, 8


def channel_gain(channel: str, frequencies: Floats) -> Floats:
    """The channel's amplitude response."""
    check_choice("channel", channel, CHANNELS)
    if channel == "none":
        return np.ones_like(frequencies)
    level = np.interp(frequencies, _RESPONSES[:, 0], _RESPONSES[:, CHANNELS.index(channel)])
    return 10 ** (level / 20)


def through_channel(samples: Samples, sample_rate: Hertz, channel: str) -> Samples:
    """Filter mono samples, with no delay and no change of length. A DC offset does not pass."""
    if channel == "none":
        return samples
    filtered, done = np.empty(len(samples), np.float32), 0
    for part in filtered_parts(samples, sample_rate, channel):
        filtered[done : (done := done + len(part))] = part
    return filtered


def filtered_parts(samples: Samples, sample_rate: Hertz, channel: str) -> Iterator[Samples]:
    """Yield `through_channel`'s result in parts that stay in the cache."""
    import scipy.fft  # overlap-save is written out, since importing scipy.signal takes longer than filtering an hour

    samples, response = np.ascontiguousarray(samples, np.float32), _response(channel, sample_rate)
    size = 2 * (len(response) - 1)
    reach = size // _BLOCK_REACHES
    step = size - 2 * reach
    length = step * max(_PART_SAMPLES // size, _SIMD_ROWS)
    offset = np.float32(_mean(samples))  # it would be a step at each end
    for first in range(0, len(samples), length):
        count, before = min(length, len(samples) - first), min(first, reach)
        around, rows = samples[first - before : first + count + reach], -(-count // step)
        padded = np.zeros(rows * step + 2 * reach, np.float32)
        np.subtract(around, offset, padded[reach - before :][: len(around)])
        spectra = scipy.fft.rfft(np.ndarray((rows, size), np.float32, padded, strides=(4 * step, 4)))
        spectra *= response
        yield scipy.fft.irfft(spectra, overwrite_x=True)[:, reach:-reach].ravel()[:count]


@compiled(fastmath=True)
def _mean(samples: Samples) -> float:
    total = 0.0
    for index in range(len(samples)):
        total += samples[index]
    return total / max(len(samples), 1)


@cache
def _response(channel: str, sample_rate: Hertz) -> np.ndarray:
    """The spectrum of the filter's taps, centred on 0 in a block whose size is a power of two."""
    half = round(FILTER_REACH * sample_rate)
    window = np.kaiser(2 * half + 1, 3)
    impulse = np.fft.irfft(channel_gain(channel, np.fft.rfftfreq(16 * half, 1 / sample_rate)))
    taps = np.roll(impulse, half)[: 2 * half + 1] * window
    # The window fills in the notches, so add the least that puts the response through the measured points.
    points = _RESPONSES[:-1, 0]
    cosines = np.cos(2 * np.pi / sample_rate * np.outer(points, np.arange(-half, half + 1)))
    errors = channel_gain(channel, points) * (points > 0) - cosines @ taps
    taps += window * (np.linalg.solve(cosines * window @ cosines.T, errors) @ cosines)
    size = _BLOCK_REACHES << (half - 1).bit_length()
    return np.fft.rfft(np.roll(np.pad(taps, (0, size - len(taps))), -half)).real.astype(np.complex64)
