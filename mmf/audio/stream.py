"""The recent past of a stream of chunks."""

from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import as_chunk, check_stream, full_scale, is_bytes
from mmf.units import Hertz, Samples, Seconds

_PCM = np.dtype("<i2")
_PLAIN_ENERGY = 1e18  # NaN and absurd samples do not stay below it


class StreamBuffer:
    """Holds the samples up to `end` that have not been dropped. Times count from the stream's beginning."""

    def __init__(self, sample_rate: Hertz, channels: int = 1) -> None:
        self.sample_rate, self.channels = check_stream(sample_rate, channels)
        self._chunks = [np.empty((0, channels), np.float32)]
        self._first = self._read = self._last = 0  # the samples after `_read` are still bytes
        self._unread, self._frame_bytes = bytearray(), channels * _PCM.itemsize

    @property
    def end(self) -> Seconds:
        return self._last / self.sample_rate

    def append(self, chunk: ArrayLike | bytes) -> None:
        """Chunks come 50 times a second, so the usual ones are only checked and copied."""
        if is_bytes(chunk):
            self._unread += memoryview(chunk)  # type: ignore[arg-type]
            self._last = self._read + len(self._unread) // self._frame_bytes
            return
        self._read_bytes()
        self._chunks.append(chunk[:, None].copy() if self._is_plain(chunk) else as_chunk(chunk, self.channels))
        self._read = self._last = self._read + len(self._chunks[-1])

    def between(self, start: Seconds, end: Seconds) -> Samples:
        """(samples, channels)"""
        return self._held()[self._index(start) : self._index(end)]

    def drop_before(self, time: Seconds) -> None:
        count = self._index(time)
        self._chunks, self._first = [self._held()[count:]], self._first + count

    def _index(self, time: Seconds) -> int:
        return min(max(round(time * self.sample_rate), self._first), self._last) - self._first

    def _is_plain(self, chunk: object) -> TypeGuard[Samples]:
        if type(chunk) is not np.ndarray or chunk.dtype != np.float32:
            return False
        return chunk.ndim == self.channels == 1 and float(np.vdot(chunk, chunk)) < _PLAIN_ENERGY

    def _read_bytes(self) -> None:
        if size := (self._last - self._read) * self._frame_bytes:
            self._chunks.append(full_scale(np.frombuffer(self._unread[:size], _PCM)).reshape(-1, self.channels))
            self._unread, self._read = self._unread[size:], self._last

    def _held(self) -> Samples:
        self._read_bytes()
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]
