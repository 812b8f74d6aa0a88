"""The recent past of a stream of chunks."""

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import as_chunk, check_stream
from mmf.units import Hertz, Samples, Seconds

_PCM = np.dtype("<i2")


class StreamBuffer:
    """Holds the samples from `start` to `end`, which count seconds from the stream's beginning."""

    def __init__(self, sample_rate: Hertz, channels: int = 1) -> None:
        self.sample_rate, self.channels = check_stream(sample_rate, channels)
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
        if isinstance(chunk, bytes | bytearray):
            data = self._odd_bytes + chunk
            whole = len(data) - len(data) % (self.channels * _PCM.itemsize)
            chunk, self._odd_bytes = np.frombuffer(data[:whole], _PCM).reshape(-1, self.channels), data[whole:]
        self._chunks.append(as_chunk(chunk, self.channels))
        self._last += len(self._chunks[-1])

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
