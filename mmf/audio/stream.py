"""The recent past of a stream of chunks."""

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import MOST_CHANNELS, as_array, as_channels, check_rate
from mmf.errors import AudioError, SettingError
from mmf.units import Hertz, Samples, Seconds

_PCM = np.dtype("<i2")


class StreamBuffer:
    """Holds the samples from `start` to `end`, which count seconds from the stream's beginning."""

    def __init__(self, sample_rate: Hertz, channels: int = 1) -> None:
        if not 1 <= channels <= MOST_CHANNELS:
            raise SettingError(f"channels must lie between 1 and {MOST_CHANNELS}, got {channels}")
        self.sample_rate, self.channels = check_rate(sample_rate, "stream"), channels
        self._chunks = [np.empty((0, channels), np.float32)]
        self._first = self._last = 0
        self._odd_bytes = b""

    @property
    def start(self) -> Seconds:
        return self._first / self.sample_rate

    @property
    def end(self) -> Seconds:
        return self._last / self.sample_rate

    def append(self, chunk: ArrayLike | bytes) -> None:
        """The chunk is copied, since sound cards' libraries fill the same array again."""
        if isinstance(chunk, bytes | bytearray):
            data = self._odd_bytes + chunk
            whole = len(data) - len(data) % (self.channels * _PCM.itemsize)
            chunk, self._odd_bytes = np.frombuffer(data[:whole], _PCM).reshape(-1, self.channels), data[whole:]
        array = as_array(chunk)
        if array.ndim == 2 and array.shape[1] != self.channels and array.shape[0] == self.channels:
            array = array.T
        if array.shape[1:] != (self.channels,) and not (array.ndim == 1 and self.channels == 1):
            raise AudioError(f"chunk: its shape is {array.shape}, and the stream has channels={self.channels}")
        # Flattened, so that a chunk with fewer samples than channels is not taken to be transposed.
        self._chunks.append(as_channels(array.flatten(), "chunk").reshape(-1, self.channels))
        self._last += len(array)

    def between(self, start: Seconds, end: Seconds) -> Samples:
        """(samples, channels)"""
        return self._held()[self._index(start) : self._index(end)]

    def drop_before(self, time: Seconds) -> None:
        count = self._index(time)
        self._chunks, self._first = [self._held()[count:]], self._first + count

    def _index(self, time: Seconds) -> int:
        return min(max(round(time * self.sample_rate), self._first), self._last) - self._first

    def _held(self) -> Samples:
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]
