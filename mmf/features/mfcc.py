"""Mel filter outputs, cepstra and their deltas."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from mmf.audio.telephone import channel_gain
from mmf.features.etsi import etsi_filters, remove_offset
from mmf.features.settings import FeatureSettings
from mmf.features.spectrum import mel_filters, power_spectrum
from mmf.units import Floats, Samples

_DEFAULTS = FeatureSettings()


@dataclass(frozen=True)
class Bands:
    """Each frame's mel filter outputs (frames, filters), and its power (frames,) through G.712 and unweighted."""

    mel: Floats
    telephone_power: Floats
    power: Floats

    def take(self, frames: np.ndarray) -> "Bands":
        return Bands(self.mel[frames], self.telephone_power[frames], self.power[frames])


def mfcc(samples: Samples, settings: FeatureSettings = _DEFAULTS, level: float = 1) -> Floats:
    """(frames, 39) features of mono samples at the settings' rate, relative to a signal of power `level`."""
    return with_deltas(static_cepstra(measure_bands(samples, settings), level, settings), settings)


def measure_bands(samples: Samples, settings: FeatureSettings) -> Bands:
    if settings.etsi:
        samples = remove_offset(samples)
    window, filters, meters, _ = _tables(settings)
    emphasised = _emphasise(np.ascontiguousarray(samples, np.float32), np.float32(settings.pre_emphasis))
    power = power_spectrum(emphasised, window, settings.hop, settings.fft_size)
    telephone_power, unweighted = meters @ power.T
    if settings.log_energy:  # the standard measures it with no window
        frames = np.lib.stride_tricks.sliding_window_view(samples, settings.frame)[:: settings.hop]
        unweighted = np.square(frames).mean(axis=1)
    return Bands((np.sqrt(power) if settings.etsi else power) @ filters, telephone_power, unweighted)


def log_mel(bands: Bands, level: float, settings: FeatureSettings) -> Floats:
    """Log filter outputs relative to a signal of power `level`, so that gain does not matter."""
    scaled = bands.mel * np.float32(level ** (-settings.exponent / 2))
    scaled += _tables(settings)[3]
    return np.log(scaled, out=scaled)


def static_cepstra(bands: Bands, level: float, settings: FeatureSettings) -> Floats:
    cepstra = log_mel(bands, level, settings) @ dct_matrix(settings.cepstra, settings.filters).T
    if settings.log_energy:
        cepstra[:, 0] = np.log(bands.power / level + 10 ** (settings.floor_db / 10))
    return cepstra


def with_deltas(cepstra: Floats, settings: FeatureSettings) -> Floats:
    deltas = _slopes(cepstra, settings.delta_window)
    features = np.concatenate((cepstra, deltas, _slopes(deltas, settings.acceleration_window)), axis=1)
    if settings.cmvn:
        features = (features - features.mean(axis=0)) / (features.std(axis=0) + np.float32(1e-5))
    return features


@cache
def dct_matrix(cepstra: int, filters: int) -> Floats:
    """Orthonormal rows, so that the pseudo-inverse is the transpose."""
    rows = np.cos(np.pi / filters * np.outer(np.arange(cepstra), np.arange(filters) + 0.5))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@cache
def _tables(settings: FeatureSettings) -> tuple[Floats, Floats, Floats, Floats]:
    """The window, the mel filters, the two power meters, and the floor of each filter."""
    window = np.hamming(settings.frame)
    frequencies = np.fft.rfftfreq(settings.fft_size, 1 / settings.sample_rate)
    emphasis = np.abs(np.fft.rfft([1, -settings.pre_emphasis], settings.fft_size)) ** 2
    white = emphasis * (window @ window)  # the spectrum of white noise of power 1
    weights = np.stack([channel_gain("g712", frequencies) ** 2, frequencies > 50])
    meters = weights * 2 / settings.fft_size / np.maximum(white, 1e-9)
    filters = (
        etsi_filters(settings)
        if settings.etsi
        else mel_filters(settings.filters, settings.low_hz, settings.high_hz, settings.fft_size, settings.sample_rate)
    )
    floor = (white * 10 ** (settings.floor_db / 10)) ** (settings.exponent / 2) @ filters
    return window.astype(np.float32), filters, meters.astype(np.float32), floor.astype(np.float32)


@njit(cache=True, nogil=True)
def _emphasise(samples: Samples, factor: np.float32) -> Samples:
    emphasised = np.empty_like(samples)
    emphasised[:1] = samples[:1] * (1 - factor)
    later, earlier, out = samples[1:], samples[:-1], emphasised[1:]
    for time in range(len(out)):
        out[time] = later[time] - factor * earlier[time]
    return emphasised


@njit(cache=True, nogil=True)
def _slopes(values: Floats, half_window: int) -> Floats:
    """Regression slopes over time, repeating the first and last frames."""
    frames, width = values.shape
    padded = np.empty((frames + 2 * half_window, width), np.float32)
    for row in range(len(padded) if frames else 0):
        for column in range(width):
            padded[row, column] = values[min(max(row - half_window, 0), frames - 1), column]
    slopes = np.zeros(frames * width, np.float32)
    for lag in range(1, half_window + 1):
        weight = np.float32(3 * lag / (half_window * (half_window + 1) * (2 * half_window + 1)))
        later, earlier = padded[half_window + lag :].ravel(), padded[half_window - lag :].ravel()
        for index in range(len(slopes)):
            slopes[index] += weight * (later[index] - earlier[index])
    return slopes.reshape(frames, width)
