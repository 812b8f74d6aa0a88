"""The default estimator's view of audio: power in fixed bands, the same at every sample rate."""

from functools import lru_cache

import numpy as np
import scipy.fft

from mmf.audio import channel_gain
from mmf.features.spectrum import frame_count, power_spectrum
from mmf.units import Floats, Hertz, Samples, Seconds

HOP: Seconds = 0.016  # frames are two hops long
FRAMES_A_STEP = 2  # the network moves two frames at a time
BIN_HERTZ = 1 / (2 * HOP)
# In bins. Narrow low bands resolve rumble and the harmonics of a voice; an edge lies at 4 kHz.
EDGES = np.r_[0, 1:33:2, 33:51:3, 51:71:5, 71:95:6, 95, 103, 111, 120, 129, 145, 165, 190, 220, 257]
BANDS = len(EDGES) - 1
QUANTILES = np.array([0.05, 0.15, 0.3, 0.5, 0.75, 0.95])
FLOOR = 1e-6  # of the mean power through G.712
_BATCH_VALUES = 1 << 16  # spectra that stay in the cache take a third of the time

# The mean power gain of G.712 in each band.
TELEPHONE = (
    np.add.reduceat(channel_gain("g712", np.arange(EDGES[-1]) * BIN_HERTZ) ** 2, EDGES[:-1]) / np.diff(EDGES)
).astype(np.float32)


@lru_cache(maxsize=16)
def window(sample_rate: Hertz) -> Floats:
    """Vorbis's window: its overlapping squares sum to 1, so a click counts the same wherever it falls."""
    length = 2 * round(HOP * sample_rate)
    return np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2).astype(np.float32)


def band_powers(samples: Samples, sample_rate: Hertz) -> Floats:
    """(frames, BANDS + 1), for whole steps. The last column holds all that lies above 8 kHz."""
    taper = window(sample_rate)
    size = scipy.fft.next_fast_len(len(taper), real=True)
    hop, batch, weights = len(taper) // 2, max(_BATCH_VALUES // size, 1), _band_weights(size, sample_rate)
    frames = frame_count(len(samples), len(taper), hop)
    powers = np.empty((frames, BANDS + 1), np.float32)
    for first in range(0, frames, batch):
        stretch = samples[first * hop : (first + batch + 1) * hop]
        np.matmul(power_spectrum(stretch, taper, hop, size), weights, out=powers[first : first + batch])
    return powers[: frames - frames % FRAMES_A_STEP]


def in_steps(powers: Floats) -> Floats:
    """(..., frames, bands) summed into (..., steps, bands)."""
    return powers[..., ::FRAMES_A_STEP, :] + powers[..., 1::FRAMES_A_STEP, :]


def network_inputs(powers: Floats) -> tuple[Floats, Floats]:
    """From (clips, frames, BANDS): the powers free of gain, and (clips, BANDS, QUANTILES) of their steps."""
    level = (powers @ TELEPHONE).mean(axis=1)[:, None, None]
    relative = powers / np.maximum(level, 1e-30) + np.float32(FLOOR)
    ranked = np.ascontiguousarray(in_steps(relative).transpose(0, 2, 1))
    ranked.sort()
    return relative, ranked[..., (QUANTILES * ranked.shape[-1]).astype(int)]


@lru_cache(maxsize=16)
def _band_weights(fft_size: int, sample_rate: Hertz) -> Floats:
    """(bins, BANDS + 1): how much of each bin lies in each band."""
    spacing = sample_rate / fft_size
    low = (np.arange(fft_size // 2 + 1)[:, None] - 0.5) * spacing
    edges = np.r_[-np.inf, (EDGES[1:] - 0.5) * BIN_HERTZ, np.inf]
    weights = np.diff(np.clip((edges - low) / spacing, 0, 1))
    weights[0] /= 2  # every other bin stands for two frequencies
    return weights.astype(np.float32)
