"""The default estimator's view of audio: power in fixed bands, the same at every sample rate."""

from functools import lru_cache

import numpy as np

from mmf.audio import channel_gain
from mmf.features.band_powers import BandMeter
from mmf.features.settings import FeatureSettings
from mmf.features.spectrum import mel_filters
from mmf.noise.peaks import Peak, uneven_peaks
from mmf.units import Floats, Hertz, Samples, Seconds

HOP: Seconds = 0.016  # frames are two hops long
FRAMES_A_STEP = 2  # the network moves two frames at a time
BIN_HERTZ = 1 / (2 * HOP)
# In bins. Narrow low bands resolve rumble and the harmonics of a voice; an edge lies at 4 kHz.
EDGES = np.r_[0, 1:33:2, 33:51:3, 51:71:5, 71:95:6, 95, 103, 111, 120, 129, 145, 165, 190, 220, 257]
BANDS = len(EDGES) - 1
QUANTILES = np.array([0.05, 0.15, 0.3, 0.5, 0.75, 0.95])
FLOOR = 1e-6  # of the mean power through G.712

# The mean power gain of G.712 in each band.
TELEPHONE = (
    np.add.reduceat(channel_gain("g712", np.arange(EDGES[-1]) * BIN_HERTZ) ** 2, EDGES[:-1]) / np.diff(EDGES)
).astype(np.float32)


def window(sample_rate: Hertz) -> Floats:
    """Vorbis's window: its overlapping squares sum to 1, so a click counts the same wherever it falls."""
    length = 2 * round(HOP * sample_rate)
    return np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2).astype(np.float32)


def band_powers(samples: Samples, sample_rate: Hertz) -> Floats:
    """(frames, BANDS + 1), for whole steps. The last column holds all that lies above 8 kHz."""
    powers = _meter(sample_rate)(samples)
    return powers[: len(powers) - len(powers) % FRAMES_A_STEP]


def loudness_peaks(powers: Floats) -> list[Peak]:
    """From `band_powers`."""
    measured = (_peak_weights() @ powers.T).T  # in the bands' own order
    return uneven_peaks(measured[:, -1], measured[:, :-1], HOP)


def in_steps(powers: Floats) -> Floats:
    """(..., frames, bands) summed into (..., steps, bands)."""
    return powers[..., ::FRAMES_A_STEP, :] + powers[..., 1::FRAMES_A_STEP, :]


def network_inputs(powers: Floats) -> tuple[Floats, Floats]:
    """From (clips, frames, BANDS): the powers free of gain, and (clips, BANDS, QUANTILES) of their steps."""
    level = (powers @ TELEPHONE).sum(axis=1)[:, None, None]
    relative = powers * (powers.shape[1] / np.maximum(level, 1e-30))
    relative += FLOOR
    ranked = np.ascontiguousarray(in_steps(relative).transpose(0, 2, 1))
    ranked.sort()
    return np.ascontiguousarray(relative), ranked.take((QUANTILES * ranked.shape[-1]).astype(int), axis=2)


@lru_cache(maxsize=16)
def _meter(sample_rate: Hertz) -> BandMeter:
    taper = window(sample_rate)
    size = 1 << (len(taper) - 1).bit_length()
    return BandMeter.design(taper, len(taper) // 2, size, _band_weights(size, sample_rate))


@lru_cache
def _peak_weights() -> Floats:
    """(filters + 1, BANDS + 1): from the bands to the recognizer's mel spectrum, and to the power through G.712."""
    settings, size = FeatureSettings(), 2 * (EDGES[-1] - 1)
    filters = mel_filters(settings.filters, settings.low_hz, settings.high_hz, size, round(size * BIN_HERTZ))
    hertz = np.arange(EDGES[-1]) * BIN_HERTZ
    emphasis = np.abs(1 - settings.pre_emphasis * np.exp(-2j * np.pi * hertz / settings.sample_rate)) ** 2
    mel = np.add.reduceat(filters * emphasis[:, None], EDGES[:-1]) / np.diff(EDGES)[:, None]
    return np.pad(np.c_[mel, TELEPHONE], ((0, 1), (0, 0))).T.astype(np.float32, order="C")


def _band_weights(fft_size: int, sample_rate: Hertz) -> Floats:
    """(bins, BANDS + 1): how much of each bin lies in each band."""
    spacing = sample_rate / fft_size
    low = (np.arange(fft_size // 2 + 1)[:, None] - 0.5) * spacing
    edges = np.r_[-np.inf, (EDGES[1:] - 0.5) * BIN_HERTZ, np.inf]
    weights = np.diff(np.clip((edges - low) / spacing, 0, 1))
    weights[0] /= 2  # every other bin stands for two frequencies
    return weights.astype(np.float32)
