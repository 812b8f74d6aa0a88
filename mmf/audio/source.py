"""One interface over files and arrays, read in blocks so that length costs no memory."""

import io
import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import (
    BLOCK_VALUES,
    as_channels,
    channel_number,
    check_channels,
    check_rate,
    is_bytes,
    resample_blocks,
    to_mono,
)
from mmf.audio.containers import Extent, wav_at
from mmf.audio.decoders import open_decoder
from mmf.errors import AudioError
from mmf.files.storage import PathLike
from mmf.units import Hertz, Samples, Seconds

_MOST_HELD_VALUES = 1 << 29  # 2 GiB, or three hours of mono at 48 kHz
_MOST_KEPT_VALUES = 1 << 21
_MOST_OVERSHOOT: Seconds = 1  # of a segment whose end was rounded up


class Source(ABC):
    """Audio that can be read any number of times."""

    name: str
    sample_rate: Hertz
    channels: int
    _frames = 0  # as far as is known before reading
    _room = _MOST_KEPT_VALUES

    @abstractmethod
    def _blocks(self) -> Iterator[Samples]: ...

    def blocks(self) -> Iterator[Samples]:
        """Yield finite float32 (samples, channels) blocks; audio with no samples is an error."""
        empty = True
        for block in self._blocks():
            empty = False
            yield block
        if empty:
            raise AudioError(f"{self.name}: holds no samples")

    def mono_blocks(self, sample_rate: Hertz | None = None) -> Iterator[Samples]:
        """Yield one channel, at `sample_rate` if given."""
        return resample_blocks(map(to_mono, self.blocks()), self.sample_rate, sample_rate or self.sample_rate)

    def channel(self, channel: int | str | None) -> "Source":
        """One channel, as `channel_number` names it, or with None all of them."""
        if channel is None:
            return self
        if (number := channel_number(channel)) >= self.channels:
            raise AudioError(f"{self.name}: has no channel {channel}: it has {self.channels}, counted from 0 or A")
        return self if self.channels == 1 else _Channel(self, number)

    def keep(self) -> None:
        """Hold whatever is decoded, for a caller that reads it several times and needs that much memory anyway."""
        self._room = _MOST_HELD_VALUES

    def read(self) -> Samples:
        """All of it, as (samples, channels)."""
        return self._joined(self.blocks(), self._frames, (self.channels,))

    def mono(self, sample_rate: Hertz | None = None) -> Samples:
        expected = math.ceil(self._frames * (sample_rate or self.sample_rate) / self.sample_rate)
        return self._joined(self.mono_blocks(sample_rate), expected, ())

    def _joined(self, blocks: Iterator[Samples], expected: int, width: tuple[int, ...]) -> Samples:
        """Blocks of a known total go straight into the result, so that they are never held beside it."""
        most = _MOST_HELD_VALUES // math.prod(width)
        whole, done = np.empty((expected if expected <= most else 0, *width), np.float32), 0
        more: list[Samples] = []
        while max(expected, done) <= most:
            if (block := next(blocks, None)) is None:
                return np.concatenate([whole[: done - sum(map(len, more))], *more]) if more else whole[:done]
            if more or done + len(block) > len(whole):
                more.append(block)
            else:
                whole[done : done + len(block)] = block
            done += len(block)
        raise AudioError(f"{self.name}: too long to hold whole (the limit is {_MOST_HELD_VALUES:,} samples): cut it up")


class _Channel(Source):
    def __init__(self, source: Source, number: int) -> None:
        self._source, self._number, self._frames = source, number, source._frames
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, 1

    def keep(self) -> None:
        self._source.keep()

    def _blocks(self) -> Iterator[Samples]:
        return (block[:, self._number, None].copy() for block in self._source.blocks())


class AudioArray(Source):
    def __init__(self, samples: ArrayLike, sample_rate: Hertz | None, name: str = "audio") -> None:
        self.name = name
        self.samples = as_channels(samples, name)
        self.sample_rate = check_rate(sample_rate, name)
        self.channels = self.samples.shape[1]

    @classmethod
    def like(cls, source: Source, samples: Samples) -> "AudioArray":
        """Samples that were read from `source`, and so need no checks."""
        array = cls.__new__(cls)
        array.name, array.sample_rate, array.channels = source.name, source.sample_rate, samples.shape[1]
        array.samples = samples
        return array

    def _blocks(self) -> Iterator[Samples]:
        step = BLOCK_VALUES // max(self.channels, 1)
        for first in range(0, len(self.samples), step):
            yield self.samples[first : first + step]


class AudioFile(Source):
    """A file, or a file's bytes, from `start` to `end`. At an `offset` lies a WAV file within it, as in an ark.

    A short one is decoded only once.
    """

    def __init__(
        self,
        file: PathLike | bytes,
        start: Seconds = 0,
        end: Seconds | None = None,
        name: str | None = None,
        *,
        offset: int | None = None,
    ) -> None:
        file = file if isinstance(file, bytes) else os.fspath(file)
        self.name = name or ("audio" if isinstance(file, bytes) else file)
        try:
            extent = Extent.of(file) if offset is None else wav_at(Extent.of(file), offset)
            self._decoder, share = open_decoder(extent, self.name)
        except (OSError, ValueError) as error:
            raise AudioError(f"{self.name}: {_cause(error)}") from error
        self.sample_rate = rate = check_rate(self._decoder.sample_rate, self.name)
        self.channels = check_channels(self._decoder.channels, self.name)
        self.stated_seconds = seconds = math.inf if self._decoder.seconds is None else self._decoder.seconds
        self._start, self._end = start, end
        self._kept: list[Samples] | None = None
        self._count = None if end is None else round(end * rate) - round(start * rate)
        if self._decoder.exact:
            self._check_span(seconds)
            self._frames = round((min(seconds, end or seconds) - start) * rate)
        if 0 < share < 1 and (end is None or end > seconds):
            logging.getLogger(__name__).warning(
                "%s: truncated, or its header is wrong: it holds %.2f s of %.2f s", self.name, seconds, seconds / share
            )

    def _check_span(self, seconds: Seconds) -> None:
        if self._start and self._start >= seconds:
            raise AudioError(f"{self.name}: the segment starts at {self._start} s, after the recording ends")
        if self._end is not None and self._end > seconds + _MOST_OVERSHOOT:
            raise AudioError(
                f"{self.name}: the segment ends at {self._end} s, and the recording at {seconds:.2f} s: "
                "are its times in seconds?"
            )

    def _blocks(self) -> Iterator[Samples]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[Samples] = []
        values = 0
        for block in self._decoded():
            values += block.size
            kept = [*kept, block] if values <= self._room else []
            yield block
        self._kept = kept or None

    def _decoded(self) -> Iterator[Samples]:
        rate, count, done = self.sample_rate, self._count, 0
        start = round(self._start * rate) / rate
        try:
            decoded = self._decoder.blocks(start, None if count is None else count / rate)
            for part_rate, part in groupby(decoded, itemgetter(0)):  # joined files may differ in rate and channels
                blocks = (_with_channels(block, self.channels) for _, block in part)
                for block in resample_blocks(blocks, part_rate, rate, self.channels):
                    if len(block := block if count is None else block[: count - done]):
                        done += len(block)
                        yield block
        except (OSError, ValueError) as error:
            raise AudioError(f"{self.name}: {_cause(error)}") from error
        if not self._decoder.exact:
            self._check_span(self._start + done / rate)


def _with_channels(block: Samples, channels: int) -> Samples:
    return block if block.shape[1] == channels else np.repeat(to_mono(block)[:, None], channels, axis=1)


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "no such file"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


AudioInput: TypeAlias = Source | PathLike | bytes | BinaryIO | ArrayLike


def holds_samples(audio: object) -> bool:
    """Whether it is an array of some kind, and no file."""
    return not (isinstance(audio, Source | str | os.PathLike) or hasattr(audio, "read") or is_bytes(audio))


def open_audio(audio: AudioInput, sample_rate: Hertz | None = None, *, channel: int | str | None = None) -> Source:
    """From what the public functions take: a path, an open file or its bytes, or an array with its rate."""
    return _as_source(audio, sample_rate).channel(channel)


def _as_source(audio: Any, sample_rate: Hertz | None) -> Source:
    if isinstance(audio, Source):
        return audio
    if isinstance(audio, str | os.PathLike):
        return AudioFile(audio)
    if holds_samples(audio):
        return AudioArray(audio, sample_rate)
    name = str(getattr(audio, "name", "audio"))
    if isinstance(audio, io.TextIOBase):
        raise AudioError(f"{name}: give its path, or open it with the mode 'rb'")
    try:
        return AudioFile(bytes(audio.read() if hasattr(audio, "read") else audio), name=name)
    except AudioError as error:
        if sample_rate is None:
            raise
        raise AudioError(f"{error}: for raw 16-bit samples, give `numpy.frombuffer(data, '<i2')`") from error
