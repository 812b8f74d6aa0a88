"""Chooses the decoder: libsndfile where it reads to the real end, seeks exactly and keeps quiet, or else FFmpeg."""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import soundfile

from mmf.audio.arrays import BLOCK_VALUES, NOT_FINITE, full_scale, is_finite
from mmf.audio.containers import Extent, WavHeader, joined_parts, wav_header
from mmf.units import Hertz, Samples, Seconds

_UNKNOWN_LENGTH = 1 << 62  # libsndfile gives more frames than this where a header gives none
# By suffix, as Aurora-2, Asterisk and SoX save them.
_HEADERLESS = {
    ".08": (8000, "PCM_16", "BIG"),
    ".sln": (8000, "PCM_16", "LITTLE"),
    ".sln16": (16000, "PCM_16", "LITTLE"),
    **dict.fromkeys((".ulaw", ".mulaw", ".ul"), (8000, "ULAW", "FILE")),
    **dict.fromkeys((".alaw", ".al"), (8000, "ALAW", "FILE")),
}
AUDIO_SUFFIXES = frozenset({
    *(".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist"),
    *(".flac", ".wv", ".ape", ".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".spx", ".aac", ".ac3", ".wma"),
    *(".m4a", ".m4b", ".mp4", ".mov", ".3gp", ".3ga", ".3gpp", ".webm", ".weba", ".mka", ".mkv"),
    *(".amr", ".awb", ".gsm", ".g722", ".g729", ".vox", *_HEADERLESS),
})  # fmt: skip
_SHORT_SUBTYPES = ("PCM_16", "ULAW", "ALAW")  # NumPy makes floats of them three times as fast
_MPEG_MARKS = re.compile(rb"ID3|\xff[\xe0-\xff]")
_SNDFILE_MARKS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b"NIST")
_FFMPEG_SUFFIXES = (".mp3", ".gsm")
_FFMPEG_WAV_TAGS = (0x31, 0x50, 0x55)  # GSM, in which libsndfile cannot seek, and MPEG


class AudioDecoder(Protocol):
    """Its faults are `OSError` and `ValueError`, which do not name the file."""

    sample_rate: Hertz
    channels: int
    seconds: Seconds | None  # as the header has it
    exact: bool  # whether reading bears that out

    def blocks(self, start: Seconds, seconds: Seconds | None) -> Iterator[tuple[Hertz, Samples]]:
        """Yield at least `seconds` if there are so many, as float32 (samples, channels) with their rate."""


def open_decoder(extent: Extent, name: str) -> tuple[AudioDecoder, float]:
    """Also the share of its stated length that the file holds."""
    if not (head := extent.read()):
        raise ValueError("the file is empty")
    wav = wav_header(extent, head)
    if wav and wav.is_16_bit_pcm and wav.channels and wav.start + wav.size == extent.size:
        return _PlainWav(extent, wav), 1
    marked, suffix = head.startswith(_SNDFILE_MARKS), extent.suffix
    share, complaint = wav.present_share if wav else 1, "damaged"
    if suffix in _HEADERLESS and not marked:
        rate, subtype, endian = _HEADERLESS[suffix]
        return _Sndfile(extent, samplerate=rate, channels=1, format="RAW", subtype=subtype, endian=endian), 1
    if suffix in (".raw", ".pcm") and not marked:
        raise ValueError(f"has no header: convert it with `ffmpeg -f s16le -ar RATE -i IN{suffix} OUT.wav`")
    if _suits_libsndfile(head, wav, marked, suffix):
        try:
            parts = joined_parts(extent, head, wav)
            return _Sndfile(extent) if len(parts) == 1 else _Joined(parts), share
        except (soundfile.SoundFileError, TypeError) as error:
            complaint = _reason(error)
    from mmf.audio.ffmpeg import Ffmpeg

    try:
        return Ffmpeg(extent, name, ignore_length=bool(wav and wav.overrun)), share
    except ValueError as error:
        raise ValueError(f"not audio that can be read ({complaint})") from error


def _suits_libsndfile(head: bytes, wav: WavHeader | None, marked: bool, suffix: str) -> bool:
    if wav:
        return not wav.overrun and wav.format_tag not in _FFMPEG_WAV_TAGS
    return marked or suffix == ".vox" or not (suffix in _FFMPEG_SUFFIXES or _MPEG_MARKS.match(head))


class _PlainWav:
    """The usual file. Through libsndfile, thousands of short ones would take `mmf features` an eighth longer."""

    exact = True

    def __init__(self, extent: Extent, wav: WavHeader) -> None:
        self._extent, self._wav, self._frames = extent, wav, wav.size // wav.frame_bytes
        self.sample_rate, self.channels = wav.sample_rate, wav.channels
        self.seconds: Seconds | None = self._frames / wav.sample_rate

    def blocks(self, start: Seconds, seconds: Seconds | None) -> Iterator[tuple[Hertz, Samples]]:
        first, step, width = round(start * self.sample_rate), BLOCK_VALUES // self.channels, self._wav.frame_bytes
        last = self._frames if seconds is None else min(first + round(seconds * self.sample_rate), self._frames)
        for place in range(first, last, step):
            content = self._extent.read(self._wav.start + place * width, min(step, last - place) * width)
            yield self.sample_rate, full_scale(np.frombuffer(content, "<i2").reshape(-1, self.channels))


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every block, which costs as much as decoding a short one."""
        return False


class _Sndfile:
    def __init__(self, extent: Extent, **layout: Any) -> None:
        self._extent, self._layout = extent, layout
        # Opening costs as much as reading a short file, so the first read reuses this handle.
        self._unread = [sound := self._open()]
        self.sample_rate, self.channels = sound.samplerate, sound.channels
        self.exact = sound.frames < _UNKNOWN_LENGTH
        self.seconds = sound.frames / sound.samplerate if self.exact else None

    def _open(self) -> soundfile.SoundFile:
        file = self._extent.file
        if isinstance(file, bytes) or not self._extent.whole:
            return _ForwardFile(self._extent.open(), **self._layout)
        # As bytes, a name need not be valid UTF-8.
        return _ForwardFile(file if sys.platform == "win32" else os.fsencode(file), **self._layout)

    def close(self) -> None:
        self._unread.clear()

    def blocks(self, start: Seconds, seconds: Seconds | None) -> Iterator[tuple[Hertz, Samples]]:
        first = round(start * self.sample_rate)
        try:
            with self._unread.pop() if self._unread else self._open() as sound:
                last = sound.frames if seconds is None else min(first + round(seconds * self.sample_rate), sound.frames)
                for block in _stretch(sound, first, last) if first < last else ():
                    if block.dtype.kind == "f" and not is_finite(block):
                        raise ValueError(NOT_FINITE)
                    yield self.sample_rate, full_scale(block)
        except soundfile.SoundFileError as error:
            raise ValueError(f"damaged or truncated ({_reason(error)})") from error


def _stretch(sound: soundfile.SoundFile, first: int, last: int) -> Iterator[np.ndarray]:
    step, kind = BLOCK_VALUES // sound.channels, "int16" if sound.subtype in _SHORT_SUBTYPES else "float32"
    pairs = sound.subtype == "VOX_ADPCM"  # libsndfile overruns a buffer of odd length
    position = sound.seek(first) if first and soundfile.SoundFile.seekable(sound) else 0
    while position < last and len(block := sound.read(step if pairs else min(step, last - position), kind, True)):
        if position + len(block) > first:
            yield block[max(first - position, 0) : last - position]
        position += len(block)


class _Joined:
    """A radio stream has a part for each song, so only those that are needed stay open."""

    exact = True

    def __init__(self, parts: list[Extent]) -> None:
        self._parts = []
        for extent in parts:
            self._parts.append(part := _Sndfile(extent))
            part.close()
            if not part.exact:
                raise soundfile.SoundFileError("a part of it has no length")
        self.sample_rate, self.channels = self._parts[0].sample_rate, max(part.channels for part in self._parts)
        self.seconds: Seconds | None = sum(part.seconds or 0 for part in self._parts)

    def blocks(self, start: Seconds, seconds: Seconds | None) -> Iterator[tuple[Hertz, Samples]]:
        for part in self._parts:
            yield from part.blocks(max(start, 0), None if seconds is None else seconds + min(start, 0))
            start -= part.seconds or 0


def _reason(error: Exception) -> str:
    return str(getattr(error, "error_string", error)).rstrip(".")
