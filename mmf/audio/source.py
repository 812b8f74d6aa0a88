"""One interface over files and arrays, read in blocks so that length costs no memory."""

import io
import logging
import os
import re
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from mmf.audio.arrays import MOST_CHANNELS, as_channels, channel_number, check_finite, check_rate, to_mono
from mmf.audio.wav import WavSamples, find_samples
from mmf.errors import AudioError
from mmf.files.storage import PathLike
from mmf.units import Hertz, Samples, Seconds

_BLOCK_VALUES = 1 << 20
_MOST_HELD_VALUES = 1 << 29  # 2 GiB, or three hours of mono at 48 kHz
_SHORT_FILE_BYTES = 1 << 18  # kept in memory, since opening it again costs more
_LARGEST_PIPED_BYTES = 1 << 30
_UNKNOWN_LENGTH = 1 << 62  # libsndfile gives more frames than this where a header gives none
_WAV_SUFFIXES = (".wav", ".wave")
_AURORA_SUFFIX = ".08"
_AURORA_LAYOUT = {"samplerate": 8000, "channels": 1, "format": "RAW", "subtype": "PCM_16", "endian": "BIG"}
# MP4, WebM, AMR and WMA. Browsers and phones often save them under the name .wav.
_FOREIGN_MARKS = re.compile(rb"....ftyp|\x1aE\xdf\xa3|#!AMR|0&\xb2u", re.DOTALL)
FOREIGN_SUFFIXES = frozenset({".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr", ".3gp"})
AUDIO_SUFFIXES = FOREIGN_SUFFIXES | {
    *(*_WAV_SUFFIXES, ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist"),
    *(".aif", ".aiff", ".au", ".caf", _AURORA_SUFFIX),
}


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every block, which corrupts the next MP3 frames."""
        return False


class Source(ABC):
    """Audio that can be read any number of times."""

    name: str
    sample_rate: Hertz
    channels: int
    _frames = 0  # as far as is known before reading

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
        if sample_rate in (None, self.sample_rate):
            yield from map(to_mono, self.blocks())
            return
        resampler = soxr.ResampleStream(self.sample_rate, sample_rate, 1)
        for block in self.blocks():
            yield resampler.resample_chunk(np.ascontiguousarray(to_mono(block)))
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)

    def channel(self, channel: int | str | None) -> "Source":
        """One channel, as `channel_number` names it, or with None all of them."""
        if channel is None:
            return self
        if (number := channel_number(channel)) >= self.channels:
            raise AudioError(f"{self.name}: has no channel {channel}: it has {self.channels}, counted from 0 or A")
        return self if self.channels == 1 else _Channel(self, number)

    def read(self) -> Samples:
        """All of it, as (samples, channels)."""
        return self._joined(self.blocks(), self._frames * self.channels)

    def mono(self, sample_rate: Hertz | None = None) -> Samples:
        return self._joined(
            self.mono_blocks(sample_rate), self._frames * (sample_rate or self.sample_rate) / self.sample_rate
        )

    def _joined(self, blocks: Iterator[Samples], expected: float) -> Samples:
        held: list[Samples] = []
        values = 0
        while max(expected, values) <= _MOST_HELD_VALUES:
            if (block := next(blocks, None)) is None:
                return np.concatenate(held)
            held.append(block)
            values += block.size
        raise AudioError(f"{self.name}: too long to hold whole (the limit is {_MOST_HELD_VALUES:,} samples): cut it up")


class _Channel(Source):
    def __init__(self, source: Source, number: int) -> None:
        self._source, self._number, self._frames = source, number, source._frames
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, 1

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
        step = _BLOCK_VALUES // max(self.channels, 1)
        for first in range(0, len(self.samples), step):
            yield self.samples[first : first + step]


class AudioFile(Source):
    """A file, or a file's bytes, from `start` to `end`. A `headerless` or `.08` file is read as Aurora-2's are."""

    def __init__(
        self,
        file: PathLike | bytes,
        start: Seconds = 0,
        end: Seconds | None = None,
        name: str | None = None,
        *,
        headerless: bool = False,
    ) -> None:
        self._file = file if isinstance(file, bytes) else os.fspath(file)
        self.name = name or ("audio" if isinstance(self._file, bytes) else self._file)
        self._headerless = headerless or (isinstance(self._file, str) and self._file.endswith(_AURORA_SUFFIX))
        try:
            self._wav = wav = self._inspect(whole=not start and end is None)
        except (OSError, ValueError) as error:
            raise AudioError(f"{self.name}: {_why_unopened(error)}") from error
        if wav:
            rate, self.channels, frames = wav.layout.sample_rate, wav.layout.channels, wav.frames
        else:
            # Opening costs as much as reading a short file, so the first read reuses this handle.
            self._unread = [sound := self._open()]
            rate, self.channels, frames = sound.samplerate, sound.channels, sound.frames
        self.sample_rate = check_rate(rate, self.name)
        if self.channels > MOST_CHANNELS:
            raise AudioError(f"{self.name}: {self.channels} channels, and the limit is {MOST_CHANNELS}")
        self._first = round(start * rate)
        last = frames if end is None else round(end * rate)
        self._count = min(last, frames) - self._first
        self._frames = self._count if frames < _UNKNOWN_LENGTH else 0
        self.stated_seconds = frames / rate
        if start and self._first >= frames:
            raise AudioError(f"{self.name}: the segment starts at {start} s, after the recording ends")
        if wav and wav.promised and frames and (end is None or last > frames):
            logging.getLogger(__name__).warning(
                "%s: truncated, or its header is wrong: it holds %.2f s of %.2f s",
                *(self.name, frames / rate, wav.promised / rate),
            )

    def _inspect(self, *, whole: bool) -> WavSamples | None:
        if isinstance(self._file, bytes):
            size = len(self._file)
        else:
            status = os.stat(self._file)  # noqa: PTH116 (a Path costs as much as the call)
            size = status.st_size
            if stat.S_ISFIFO(status.st_mode):  # a pipe can be read only once
                with self._bytes() as pipe:
                    self._file = pipe.read(_LARGEST_PIPED_BYTES + 1)
                if (size := len(self._file)) > _LARGEST_PIPED_BYTES:
                    raise ValueError("more than the limit of 1 GiB from a pipe: save it as a file")
            elif not stat.S_ISREG(status.st_mode):
                raise ValueError(f"is a {'folder' if stat.S_ISDIR(status.st_mode) else 'device'}, not an audio file")
        if size == 0:
            raise ValueError("the file is empty")
        if self._headerless or not (isinstance(self._file, bytes) or self._file.lower().endswith(_WAV_SUFFIXES)):
            return None
        with self._bytes() as file:
            if not whole or size > _SHORT_FILE_BYTES:
                return find_samples(file, size)
            content = file.read(size)
        if wav := find_samples(io.BytesIO(content), len(content)):
            self._file = content
        return wav

    def _bytes(self) -> BinaryIO:
        return io.BytesIO(self._file) if isinstance(self._file, bytes) else open(self._file, "rb")  # noqa: PTH123

    def _open(self) -> soundfile.SoundFile:
        layout = _AURORA_LAYOUT if self._headerless else {}
        try:
            if isinstance(self._file, bytes):
                return _ForwardFile(io.BytesIO(self._file), **layout)
            # As bytes, a name need not be valid UTF-8.
            return _ForwardFile(self._file if sys.platform == "win32" else os.fsencode(self._file), **layout)
        except (soundfile.SoundFileError, TypeError, ValueError) as error:
            raise AudioError(f"{self.name}: {self._why_unreadable(error)}") from error

    def _why_unreadable(self, error: Exception) -> str:
        suffix = "" if isinstance(self._file, bytes) else Path(self._file).suffix
        try:
            with self._bytes() as file:
                foreign = _FOREIGN_MARKS.match(file.read(8))
        except OSError as denied:
            return _why_unopened(denied)
        if foreign or suffix.lower() in FOREIGN_SUFFIXES:
            return f"this format cannot be read: convert it with `ffmpeg -i IN{suffix} OUT.wav`"
        if suffix.lower() in (".raw", ".pcm"):
            return f"has no header: convert it with `ffmpeg -f s16le -ar RATE -i IN{suffix} OUT.wav`"
        return f"not audio that can be read ({'damaged' if suffix.lower() == '.mp3' else _reason(error)})"

    def _blocks(self) -> Iterator[Samples]:
        try:
            yield from self._wav_blocks(self._wav) if self._wav else self._decoded_blocks()
        except soundfile.SoundFileError as error:
            raise AudioError(f"{self.name}: damaged or truncated ({_reason(error)})") from error
        except OSError as error:
            raise AudioError(f"{self.name}: {_why_unopened(error)}") from error

    def _wav_blocks(self, wav: WavSamples) -> Iterator[Samples]:
        step, left = _BLOCK_VALUES // self.channels, self._count
        with self._bytes() as file:
            file.seek(wav.offset + self._first * wav.frame_bytes)
            while left > 0 and len(block := wav.decode(file.read(min(step, left) * wav.frame_bytes))):
                if wav.layout.encoding.startswith("f"):
                    check_finite(block, self.name)
                left -= len(block)
                yield block

    def _decoded_blocks(self) -> Iterator[Samples]:
        step, left = _BLOCK_VALUES // self.channels, self._count
        with self._unread.pop() if self._unread else self._open() as sound:
            if self._first:
                sound.seek(self._first)
            while left > 0 and len(block := sound.read(min(step, left), "float32", always_2d=True)):
                check_finite(block, self.name)
                left -= len(block)
                yield block


def _why_unopened(error: Exception) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "no such file"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def _reason(error: Exception) -> str:
    return str(getattr(error, "error_string", error)).rstrip(".")


AudioInput: TypeAlias = Source | PathLike | ArrayLike


def open_audio(audio: AudioInput, sample_rate: Hertz | None = None, *, channel: int | str | None = None) -> Source:
    """Accept what the public functions accept: a path, an array with its rate, or a `Source`."""
    if not isinstance(audio, Source):
        audio = AudioFile(audio) if isinstance(audio, str | os.PathLike) else AudioArray(audio, sample_rate)
    return audio.channel(channel)
