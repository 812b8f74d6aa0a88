"""Brings arrays of any depth, layout and rate to one form."""

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mmf.errors import AudioError
from mmf.units import Hertz, Samples

LOWEST_RATE: Hertz = 8_000
HIGHEST_RATE: Hertz = 768_000
MOST_CHANNELS = 64
_LARGEST_SAMPLE = 2.0**32  # room for unscaled 32-bit samples stored as floats
_INVERTED_CORRELATION = -0.5


def as_channels(samples: ArrayLike, name: str = "audio") -> Samples:
    """Return float32 (samples, channels), from one or two dimensions in either order, integer or float."""
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(f"{name}: expected a 1-D or 2-D array of samples, got {array.ndim}-D {array.dtype}")
    if array.ndim == 1:
        array = array[:, None]
    elif _channels_first(array):
        array = array.T
    if array.shape[1] > MOST_CHANNELS:
        raise AudioError(f"{name}: {array.shape[1]} channels, and the limit is {MOST_CHANNELS}")
    if array.dtype.kind == "f" or array.itemsize == 8:  # 64-bit integers come from lists and have no scale
        check_finite(array, name)
        return array.astype(np.float32, copy=False)
    scaled = array.astype(np.float32) * np.float32(2.0 ** (1 - 8 * array.itemsize))
    return scaled - 1 if array.dtype.kind == "u" else scaled


def like_input(channels: Samples, original: ArrayLike) -> Samples:
    """Give (samples, channels) the layout that `original` had before `as_channels`."""
    array = np.asarray(original)
    if array.ndim == 1:
        return channels[:, 0]
    return channels.T if _channels_first(array) else channels


def _channels_first(array: np.ndarray) -> bool:
    return 0 < array.shape[0] < array.shape[1]


def check_finite(samples: np.ndarray, name: str) -> None:
    if samples.size and not max(float(samples.max()), -float(samples.min())) <= _LARGEST_SAMPLE:
        raise AudioError(f"{name}: holds NaN, infinite or absurdly large samples")


def check_rate(sample_rate: object, name: str) -> Hertz:
    if not isinstance(sample_rate, int | float | np.number):
        raise AudioError(f"{name}: an array needs its sample rate in Hz")
    if not LOWEST_RATE <= float(sample_rate) <= HIGHEST_RATE:
        raise AudioError(f"{name}: sample rate {sample_rate} Hz is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    return round(float(sample_rate))


def to_mono(channels: Samples) -> Samples:
    """Average (samples, channels), first turning over any channel that would cancel the loudest."""
    if channels.shape[1] == 1:
        return channels[:, 0]
    products = (channels.T @ channels).astype(np.float64)
    energies = products.diagonal()
    loudest = energies.argmax()
    inverted = products[loudest] < _INVERTED_CORRELATION * np.sqrt(energies * energies[loudest])
    return channels @ (np.where(inverted, -1, 1) / len(energies)).astype(np.float32)


def resample(samples: Samples, sample_rate: float, new_rate: float) -> Samples:
    return samples if sample_rate == new_rate else soxr.resample(samples, sample_rate, new_rate)
