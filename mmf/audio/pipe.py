"""WAV or raw samples from a pipe, handed on as they arrive."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import soundfile

from mmf.audio.arrays import check_channels, check_finite, check_rate
from mmf.errors import AudioError, check_choice
from mmf.units import Hertz, Samples

# By FFmpeg's names: libsndfile's subtype, and the bytes in a sample.
ENCODINGS = {
    "s16le": ("PCM_16", 2),
    "s16be": ("PCM_16", 2),
    "s24le": ("PCM_24", 3),
    "s32le": ("PCM_32", 4),
    "f32le": ("FLOAT", 4),
    "f64le": ("DOUBLE", 8),
    "u8": ("PCM_U8", 1),
    "mulaw": ("ULAW", 1),
    "alaw": ("ALAW", 1),
}
# By a WAV header's format tag and the bytes in a sample.
_WAV_ENCODINGS = {
    (1, 1): "u8",
    (1, 2): "s16le",
    (1, 3): "s24le",
    (1, 4): "s32le",
    (3, 4): "f32le",
    (3, 8): "f64le",
    (6, 1): "alaw",
    (7, 1): "mulaw",
}
_EXTENSIBLE = 0xFFFE
_WAV_MARKS = (b"RIFF", b"RF64")
_OTHER_MARKS = (b"fLaC", b"OggS", b"ID3\x02", b"ID3\x03", b"ID3\x04", b"FORM", b"RIFX", b".snd", b"NIST", b"caff")
_ADVICE = "convert it with `ffmpeg -i IN -f wav -`"
_BLOCK_BYTES = 1 << 16


class Layout(NamedTuple):
    sample_rate: Hertz
    channels: int = 1
    encoding: str = "s16le"


class AudioPipe:
    """`raw` describes the samples if they have no WAV header.

    A program that writes to a pipe cannot know the length, so the samples run to the end of the stream whatever
    the header says. Only a chunk of tags or another header, just where the samples should end, is passed over.
    """

    def __init__(self, file: io.BufferedIOBase, raw: Layout | None = None, name: str = "standard input") -> None:
        self._file, self.name = file, name
        self._unread = file.read(4)
        self._samples_left: int | None = None  # in bytes, as the header has it
        self._trailer = 0
        if not self._unread:
            raise AudioError(f"{name}: is empty")
        if self._unread in _WAV_MARKS:
            raw = self._read_header()
        elif self._unread in _OTHER_MARKS:
            raise AudioError(f"{name}: is neither WAV nor raw samples: {_ADVICE}")
        elif raw is None:
            raise AudioError(f"{name}: has no WAV header: give raw samples' --rate, or {_ADVICE}")
        check_choice("encoding", raw.encoding, ENCODINGS)
        check_rate(raw.sample_rate, name)
        check_channels(raw.channels, name)
        self.layout = raw

    def blocks(self) -> Iterator[Samples]:
        """Yield float32 (samples, channels), without waiting for more than the pipe holds."""
        (rate, channels, encoding), data = self.layout, b""
        subtype, width = ENCODINGS[encoding]
        form = {"format": "RAW", "subtype": subtype, "endian": "BIG" if encoding.endswith("be") else "LITTLE"}
        while more := self._next_bytes():
            data += more
            if whole := len(data) - len(data) % (width * channels):
                with soundfile.SoundFile(io.BytesIO(data[:whole]), "r", rate, channels, **form) as sound:
                    block, data = sound.read(dtype="float32", always_2d=True), data[whole:]
                check_finite(block, self.name)
                yield block

    def _next_bytes(self) -> bytes:
        while self._samples_left == 0:
            self._pass_trailer()
        size = min(self._samples_left or _BLOCK_BYTES, _BLOCK_BYTES)
        data = self._take(min(size, len(self._unread))) if self._unread else self._file.read1(size)
        if self._samples_left:
            self._samples_left -= len(data)
        return data

    def _pass_trailer(self) -> None:
        self._samples_left = None
        self._unread = self._take(5)  # a chunk's name, perhaps after a byte of padding
        name = self._unread.removeprefix(b"\0")[:4]
        if self._trailer == 1 or (self._trailer > 1 and name.replace(b" ", b"").isalnum()):
            self._skip(self._trailer)
            self._unread = self._take(4) + self._unread
        if self._unread[:4] in _WAV_MARKS and self._read_header() != self.layout:
            raise AudioError(f"{self.name}: a second WAV header changes the rate, channels or encoding")

    def _read_header(self) -> Layout:
        _, left, kind = struct.unpack("<4sI4s", self._exactly(12))
        layout, left = None, left - 4
        while kind == b"WAVE":
            name, size = struct.unpack("<4sI", self._exactly(8))
            left -= 8 + size
            if name == b"data":
                self._samples_left, self._trailer = size, left
                break
            if name == b"fmt " and 16 <= size <= _BLOCK_BYTES:
                layout = self._read_layout(self._exactly(size))
            else:
                self._skip(size)
            self._skip(size % 2)
            left -= size % 2
        if layout is None:
            raise AudioError(f"{self.name}: its header is not that of a WAV stream: {_ADVICE}")
        return layout

    def _read_layout(self, chunk: bytes) -> Layout:
        tag, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", chunk)
        if tag == _EXTENSIBLE:
            tag = int.from_bytes(chunk[24:26], "little")
        if (encoding := _WAV_ENCODINGS.get((tag, frame_bytes // max(channels, 1)))) is None:
            raise AudioError(f"{self.name}: its samples are compressed (WAV format {tag:#x}): {_ADVICE}")
        return Layout(rate, channels, encoding)

    def _take(self, size: int) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        return data + self._file.read(size - len(data))

    def _exactly(self, size: int) -> bytes:
        if len(data := self._take(size)) < size:
            raise AudioError(f"{self.name}: ends inside its WAV header")
        return data

    def _skip(self, size: int) -> None:
        while size and (data := self._take(min(size, _BLOCK_BYTES))):
            size -= len(data)
