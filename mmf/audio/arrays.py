"""Brings arrays of any depth, layout and rate to one form."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from mmf.errors import AudioError, SettingError
from mmf.units import Hertz, Samples

LOWEST_RATE: Hertz = 8_000
HIGHEST_RATE: Hertz = 768_000
MOST_CHANNELS = 64
BLOCK_VALUES = 1 << 20
NOT_FINITE = "holds NaN, infinite or absurdly large samples"
_LARGEST_SAMPLE = 2.0**32  # room for unscaled 32-bit samples stored as floats
_INVERTED_CORRELATION = -0.5
_CHANNEL_NAMES = {"a": 0, "b": 1, "left": 0, "right": 1} | {str(number): number for number in range(MOST_CHANNELS)}


def is_tensor(samples: object) -> bool:
    """Whether it is a PyTorch tensor, found out without importing PyTorch."""
    return hasattr(samples, "new_tensor")


def as_array(samples: Any) -> np.ndarray:
    """A NumPy array of anything array-like, or of a tensor with any gradient, precision and device."""
    if is_tensor(samples):
        return (samples.float() if samples.is_floating_point() else samples).numpy(force=True)
    try:
        return np.asarray(samples)
    except ValueError as error:
        raise AudioError(f"expected one array, got a {type(samples).__name__} of parts that differ in shape") from error


def is_bytes(data: Any) -> bool:
    """Sound cards' libraries give buffers of their own types, which NumPy would take for 8-bit samples."""
    try:
        return not isinstance(data, np.ndarray) and memoryview(data).format == "B"
    except TypeError:
        return False


def as_channels(samples: ArrayLike, name: str = "audio") -> Samples:
    """Return float32 (samples, channels), from one or two dimensions in either order, integer or float."""
    array = as_array(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(f"{name}: expected a 1-D or 2-D array of samples, got {array.ndim}-D {array.dtype}")
    if array.ndim == 1:
        array = array[:, None]
    elif _channels_first(array.shape):
        array = array.T
    check_channels(array.shape[1] or 1, name)
    if array.dtype.kind == "f" or array.itemsize == 8:
        check_finite(array, name)
    return full_scale(array)


def full_scale(array: np.ndarray) -> Samples:
    """As float32, with an integer type's range from -1 to 1."""
    if array.dtype.kind == "f" or array.itemsize == 8:  # 64-bit integers come from lists and have no scale
        return array.astype(np.float32, copy=False)
    scaled = np.multiply(array, 2.0 ** (1 - 8 * array.itemsize), dtype=np.float32)
    return scaled - 1 if array.dtype.kind == "u" else scaled


def check_stream(sample_rate: Any, channels: int) -> tuple[Hertz, int]:
    if not 1 <= channels <= MOST_CHANNELS:
        raise SettingError(f"channels must lie between 1 and {MOST_CHANNELS}, got {channels}")
    return check_rate(sample_rate, "stream"), channels


def as_chunk(chunk: ArrayLike, channels: int) -> Samples:
    """A copy as (samples, channels), since sound cards' libraries fill the same array again."""
    if is_bytes(chunk):
        raise AudioError("chunk: is bytes: for 16-bit samples, give `numpy.frombuffer(chunk, '<i2')`")
    array = as_array(chunk)
    if array.ndim == 2 and array.shape[1] != channels and array.shape[0] == channels:
        array = array.T
    if array.shape[1:] != (channels,) and not (array.ndim == 1 and channels == 1):
        raise AudioError(f"chunk: its shape is {array.shape}, and the stream has channels={channels}")
    # Flattened, so that a chunk with fewer samples than channels is not taken to be transposed.
    return as_channels(array.flatten(), "chunk").reshape(-1, channels)


def like_input(channels: Samples, original: ArrayLike) -> Samples:
    """Give (samples, channels) the layout and kind that `original` had before `as_channels`."""
    shape = np.shape(original)
    if len(shape) == 1:
        return like_kind(channels[:, 0], original)
    return like_kind(channels.T if _channels_first(shape) else channels, original)


def like_kind(samples: Samples, original: Any) -> Samples:
    """If `original` is a tensor, a tensor on its device, and of its type if that is a float. Otherwise `samples`."""
    if not is_tensor(original):
        return samples
    model = original if original.is_floating_point() else original.new_empty(0).float()
    return model.new_tensor(np.ascontiguousarray(samples))


def _channels_first(shape: tuple[int, ...]) -> bool:
    return 0 < shape[0] < shape[1]


def is_finite(samples: np.ndarray) -> bool:
    return not samples.size or max(float(samples.max()), -float(samples.min())) <= _LARGEST_SAMPLE


def check_finite(samples: np.ndarray, name: str) -> None:
    if not is_finite(samples):
        raise AudioError(f"{name}: {NOT_FINITE}")


def check_channels(channels: int, name: str) -> int:
    if not 1 <= channels <= MOST_CHANNELS:
        raise AudioError(f"{name}: {channels} channels, and the limit is {MOST_CHANNELS}")
    return channels


def check_rate(sample_rate: Any, name: str) -> Hertz:
    if getattr(sample_rate, "shape", None) in ((), (1,), (1, 1)):  # as a DataLoader or a stored array hands it over
        sample_rate = sample_rate.item()
    if not isinstance(sample_rate, int | float | np.number):
        raise AudioError(f"{name}: an array needs its sample rate in Hz")
    if not LOWEST_RATE <= float(sample_rate) <= HIGHEST_RATE:
        raise AudioError(f"{name}: sample rate {sample_rate} Hz is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    return round(float(sample_rate))


def channel_number(channel: int | str) -> int:
    """Channels count from 0, as in Kaldi's `segments`. NIST's A and B, and left and right, are 0 and 1."""
    if (number := _CHANNEL_NAMES.get(str(channel).strip().lower().removesuffix(".0"))) is None:
        raise SettingError(f"a channel is a number from 0 to {MOST_CHANNELS - 1}, or A or B, got {str(channel)[:40]!r}")
    return number


def to_mono(channels: Samples) -> Samples:
    """Average (samples, channels), first turning over any channel that would cancel the loudest."""
    if channels.shape[1] == 1:
        return channels[:, 0]
    sums = np.ones(len(channels), np.float32) @ channels  # a DC offset that they share must not hide an inversion
    products = (channels.T @ channels).astype(np.float64) - np.outer(sums, sums / max(len(channels), 1))
    energies = np.maximum(products.diagonal(), 0)
    loudest = energies.argmax()
    inverted = products[loudest] < _INVERTED_CORRELATION * np.sqrt(energies * energies[loudest])
    return channels @ (np.where(inverted, -1, 1) / len(energies)).astype(np.float32)


def resample(samples: Samples, sample_rate: float, new_rate: float) -> Samples:
    return samples if sample_rate == new_rate else soxr.resample(samples, sample_rate, new_rate)


class Resampler:
    """Takes a stream's blocks in turn. Their results, and then `flush`, join to the whole."""

    def __init__(self, rate: Hertz, new_rate: Hertz, channels: int = 1) -> None:
        self._stream = None if rate == new_rate else soxr.ResampleStream(rate, new_rate, channels)
        self._empty = np.empty(0, np.float32)

    def __call__(self, block: Samples) -> Samples:
        self._empty = np.empty((0, *block.shape[1:]), np.float32)
        return self._stream.resample_chunk(np.ascontiguousarray(block)) if self._stream else block

    def flush(self) -> Samples:
        return self._stream.resample_chunk(self._empty, last=True) if self._stream else self._empty


def resample_blocks(blocks: Iterable[Samples], rate: Hertz, new_rate: Hertz, channels: int = 1) -> Iterator[Samples]:
    if rate == new_rate:
        yield from blocks
    else:
        yield from map(resampler := Resampler(rate, new_rate, channels), blocks)
        yield resampler.flush()
