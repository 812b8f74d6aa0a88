"""Mel filter outputs, cepstra and their deltas."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from mmf.audio.telephone import channel_gain
from mmf.features.band_powers import BandMeter
from mmf.features.etsi import etsi_filters, remove_offset
from mmf.features.settings import FeatureSettings
from mmf.features.spectrum import mel_filters
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Samples

_DEFAULTS = FeatureSettings()


@dataclass(frozen=True)
class Bands:
    """Each frame's mel filter outputs (frames, filters), and its power (frames,) through G.712 and unweighted."""

    mel: Floats
    telephone_power: Floats
    power: Floats

    def take(self, frames: np.ndarray | slice) -> "Bands":
        return Bands(self.mel[frames], self.telephone_power[frames], self.power[frames])

    def scaled(self, gain: float | Floats, exponent: int) -> "Bands":
        """Times a gain in power, or one for each frame. `exponent` is that of the features."""
        gains = np.asarray(gain, np.float32)
        return Bands(self.mel * gains[..., None] ** (exponent / 2), self.telephone_power * gains, self.power * gains)

    @staticmethod
    def join(parts: Iterable["Bands"]) -> "Bands":
        return Bands(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def mfcc(samples: Samples, settings: FeatureSettings = _DEFAULTS, level: float = 1) -> Floats:
    """(frames, 39) features of mono samples at the settings' rate, relative to a signal of power `level`."""
    return with_deltas(static_cepstra(measure_bands(samples, settings), level, settings), settings)


def measure_bands(samples: Samples, settings: FeatureSettings) -> Bands:
    if settings.etsi:
        samples = remove_offset(samples)
    meter, filters, _ = _tables(settings)
    measured = meter(samples)
    mel, telephone_power, unweighted = measured[:, :-2], measured[:, -2], measured[:, -1]
    if settings.log_energy:  # the standard measures it with no window
        frames = np.lib.stride_tricks.sliding_window_view(samples, settings.frame)[:: settings.hop]
        unweighted = np.square(frames).mean(axis=1)
    return Bands(np.sqrt(mel) @ filters if settings.etsi else mel, telephone_power, unweighted)


def log_mel(bands: Bands, level: float, settings: FeatureSettings) -> Floats:
    """Log filter outputs relative to a signal of power `level`, so that gain does not matter."""
    scaled = bands.mel * np.float32(level ** (-settings.exponent / 2))
    scaled += _tables(settings)[2]
    return np.log(scaled, out=scaled)


def static_cepstra(bands: Bands, level: float, settings: FeatureSettings) -> Floats:
    cepstra = (dct_matrix(settings.cepstra, settings.filters) @ log_mel(bands, level, settings).T).T
    if settings.log_energy:
        cepstra[:, 0] = np.log(bands.power / level + 10 ** (settings.floor_db / 10))
    return cepstra


def with_deltas(cepstra: Floats, settings: FeatureSettings) -> Floats:
    features = _with_slopes(np.ascontiguousarray(cepstra.T), settings.delta_window, settings.acceleration_window).T
    if settings.cmvn:
        features = (features - features.mean(axis=0)) / (features.std(axis=0) + np.float32(1e-5))
    return features


@cache
def dct_matrix(cepstra: int, filters: int) -> Floats:
    """Orthonormal rows, so that the pseudo-inverse is the transpose."""
    rows = np.cos(np.pi / filters * np.outer(np.arange(cepstra), np.arange(filters) + 0.5))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@cache
def _tables(settings: FeatureSettings) -> tuple[BandMeter, Floats, Floats]:
    """What measures the mel bands and the two powers; the mel filters; and the floor of each."""
    window = np.hamming(settings.frame)
    frequencies = np.fft.rfftfreq(settings.fft_size, 1 / settings.sample_rate)
    emphasis = np.abs(np.fft.rfft([1, -settings.pre_emphasis], settings.fft_size)) ** 2
    white = emphasis * (window @ window)  # the spectrum of white noise of power 1
    telephone = channel_gain("g712", frequencies) ** 2 * (frequencies > 100)  # the filter lets a DC offset through
    weights = np.stack([telephone, frequencies > 50])
    meters = weights * 2 / settings.fft_size / np.maximum(white, 1e-9)
    filters = (
        etsi_filters(settings)
        if settings.etsi
        else mel_filters(settings.filters, settings.low_hz, settings.high_hz, settings.fft_size, settings.sample_rate)
    )
    floor = (white * 10 ** (settings.floor_db / 10)) ** (settings.exponent / 2) @ filters
    bands = np.eye(len(filters)) if settings.etsi else filters  # its filters come after a square root
    meter = BandMeter.design(window, settings.hop, settings.fft_size, np.c_[bands, meters.T], settings.pre_emphasis)
    return meter, filters, floor.astype(np.float32)


@compiled()
def _with_slopes(tracks: Floats, delta_window: int, acceleration_window: int) -> Floats:
    """The rows, their regression slopes over time, and the slopes of those. The first and last frames are repeated."""
    count, frames = tracks.shape
    out = np.zeros((3 * count, frames), np.float32)
    padded = np.empty(frames + 2 * max(delta_window, acceleration_window), np.float32)
    for row in range(2 * count if frames else 0):
        values, slopes = out[row], out[row + count]
        half = delta_window if row < count else acceleration_window
        if row < count:
            for frame in range(frames):
                values[frame] = tracks[row, frame]
        for frame in range(half):
            padded[frame], padded[half + frames + frame] = values[0], values[-1]
        middle = padded[half:]
        for frame in range(frames):
            middle[frame] = values[frame]
        for lag in range(1, half + 1):
            weight = np.float32(3 * lag / (half * (half + 1) * (2 * half + 1)))
            later, earlier = padded[half + lag :], padded[half - lag :]
            for frame in range(frames):
                slopes[frame] += weight * (later[frame] - earlier[frame])
    return out
