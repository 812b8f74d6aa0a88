"""One interface over files and arrays, read in blocks so that length costs no memory."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from mmf.audio.arrays import MOST_CHANNELS, as_channels, check_finite, check_rate, to_mono
from mmf.errors import AudioError
from mmf.storage import PathLike
from mmf.units import Hertz, Samples, Seconds

_BLOCK_VALUES = 1 << 20
_AURORA_SUFFIX = ".08"
_AURORA_LAYOUT = {"samplerate": 8000, "channels": 1, "format": "RAW", "subtype": "PCM_16", "endian": "BIG"}
FOREIGN_SUFFIXES = frozenset({".m4a", ".mp4", ".aac", ".webm", ".wma", ".amr", ".3gp"})
AUDIO_SUFFIXES = FOREIGN_SUFFIXES | {
    *(".wav", ".wave", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist"),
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

    def read(self) -> Samples:
        """All of it, as (samples, channels)."""
        return np.concatenate(list(self.blocks()))

    def mono(self, sample_rate: Hertz | None = None) -> Samples:
        return np.concatenate(list(self.mono_blocks(sample_rate)))


class AudioArray(Source):
    def __init__(self, samples: ArrayLike, sample_rate: Hertz | None, name: str = "audio") -> None:
        self.name = name
        self.samples = as_channels(samples, name)
        self.sample_rate = check_rate(sample_rate, name)
        self.channels = self.samples.shape[1]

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
        self._file, self._headerless = file, headerless
        self.name = name or ("audio" if isinstance(file, bytes) else os.fspath(file))
        # Opening costs as much as reading a short file, so the first read reuses this handle.
        self._unread = [sound := self._open()]
        self.sample_rate = check_rate(sound.samplerate, self.name)
        self.channels = sound.channels
        if self.channels > MOST_CHANNELS:
            raise AudioError(f"{self.name}: {self.channels} channels, and the limit is {MOST_CHANNELS}")
        self._first = round(start * self.sample_rate)
        self._count = sound.frames if end is None else round(end * self.sample_rate) - self._first
        if start and self._first >= sound.frames:
            raise AudioError(f"{self.name}: the segment starts at {start} s, after the recording ends")

    def _open(self) -> soundfile.SoundFile:
        try:
            if isinstance(self._file, bytes):
                return _ForwardFile(io.BytesIO(self._file))
            path = os.fspath(self._file)
            layout = _AURORA_LAYOUT if self._headerless or path.endswith(_AURORA_SUFFIX) else {}
            return _ForwardFile(path, **layout)
        except (soundfile.SoundFileError, TypeError, ValueError) as error:
            raise AudioError(f"{self.name}: {self._why_unreadable(error)}") from error

    def _why_unreadable(self, error: Exception) -> str:
        if not isinstance(self._file, bytes):
            path = Path(self._file)
            if not path.exists():
                return "no such file"
            if path.is_dir():
                return "is a folder, not an audio file"
            if not os.access(path, os.R_OK):
                return "permission denied"
            if path.stat().st_size == 0:
                return "the file is empty"
            if path.suffix.lower() in FOREIGN_SUFFIXES:
                return f"this format cannot be read: convert it with `ffmpeg -i IN{path.suffix} OUT.wav`"
        return f"not audio that can be read ({_reason(error)})"

    def _blocks(self) -> Iterator[Samples]:
        step, left = _BLOCK_VALUES // self.channels, self._count
        try:
            with self._unread.pop() if self._unread else self._open() as sound:
                if self._first:
                    sound.seek(self._first)
                while left > 0 and len(block := sound.read(min(step, left), "float32", always_2d=True)):
                    check_finite(block, self.name)
                    left -= len(block)
                    yield block
        except soundfile.SoundFileError as error:
            raise AudioError(f"{self.name}: damaged or truncated ({_reason(error)})") from error


def _reason(error: Exception) -> str:
    return str(getattr(error, "error_string", error)).rstrip(".")


AudioInput: TypeAlias = Source | PathLike | ArrayLike


def open_audio(audio: AudioInput, sample_rate: Hertz | None = None) -> Source:
    """Accept what the public functions accept: a path, an array with its rate, or a `Source`."""
    if isinstance(audio, Source):
        return audio
    if isinstance(audio, str | os.PathLike):
        return AudioFile(audio)
    return AudioArray(audio, sample_rate)
