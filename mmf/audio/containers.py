"""Finds where the recordings in a file lie, also where files were joined or a header gives a wrong length."""

import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO, NamedTuple

_HEAD_BYTES = 4096
_SCAN_BYTES = 1 << 20
_LARGEST_PIPED_BYTES = 1 << 30
_STREAMING_BYTES = 1 << 30  # programs that cannot know the length write 0, or more than this
_SLACK_BYTES = 256  # some count their header in the length
_PADDING_BYTES = 4096  # some fill up the disk's last sector
_MOST_CHUNKS = 1000
_TAGS = re.compile(rb"\0?(?:LIST|ID3|id3 |TAG|APETAGEX)")
_CHUNK = re.compile(rb"\0?[\w ]{4}(.{4})", re.DOTALL)
_OPENINGS = {b"OggS": re.compile(rb"OggS\0\x02\0{8}"), b"fLaC": re.compile(rb"fLaC[\0\x80]\0\0\x22")}
_LONGEST_OPENING = 14
_SHORTEST_STREAM_BYTES = 400  # an Ogg file's streams for picture and sound open side by side
REMEMBERED_FILES = 512


class Extent(NamedTuple):
    """Some of the bytes of a file on disk or in memory."""

    file: str | bytes
    offset: int
    size: int
    whole: bool
    changed: int  # so that nothing remembered outlives the file's content

    @classmethod
    def of(cls, file: str | bytes) -> "Extent":
        """Raises `OSError` or `ValueError`."""
        if isinstance(file, bytes):
            return cls(file, 0, len(file), True, 0)
        status = os.stat(file)  # noqa: PTH116 (a Path costs as much as the call)
        if stat.S_ISFIFO(status.st_mode):  # a pipe can be read only once
            with open(file, "rb") as pipe:  # noqa: PTH123
                if len(content := pipe.read(_LARGEST_PIPED_BYTES + 1)) > _LARGEST_PIPED_BYTES:
                    raise ValueError("more than the limit of 1 GiB from a pipe: save it as a file")
            return cls.of(content)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"is a {'folder' if stat.S_ISDIR(status.st_mode) else 'device'}, not an audio file")
        return cls(file, 0, status.st_size, True, status.st_ctime_ns)

    @property
    def identity(self) -> tuple:
        """A key for caches, which does not keep a file in memory alive."""
        return hash(self.file) if isinstance(self.file, bytes) else self.file, *self[1:]

    @property
    def suffix(self) -> str:
        return "" if isinstance(self.file, bytes) else os.path.splitext(self.file)[1].lower()  # noqa: PTH122

    def part(self, offset: int, size: int | None = None) -> "Extent":
        left = max(self.size - offset, 0)
        size = left if size is None else min(size, left)
        return self if size == self.size else self._replace(offset=self.offset + offset, size=size, whole=False)

    def open(self) -> BinaryIO:
        file = io.BytesIO(self.file) if isinstance(self.file, bytes) else open(self.file, "rb", 0)  # noqa: PTH123, SIM115
        return file if self.whole else _Window(file, self.offset, self.size)  # type: ignore[return-value]

    def read(self, offset: int = 0, size: int = _HEAD_BYTES) -> bytes:
        with self.open() as file:
            if offset:
                file.seek(offset)
            return file.read(size)


class _Window(io.RawIOBase):
    def __init__(self, file: io.IOBase, offset: int, size: int) -> None:
        self._file, self._offset, self._size = file, offset, size
        file.seek(offset)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        position += (0, self._file.tell() - self._offset, self._size)[whence]
        return self._file.seek(self._offset + max(position, 0)) - self._offset

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._file.readinto(memoryview(buffer)[: max(self._size - self.tell(), 0)])  # type: ignore[attr-defined]

    def close(self) -> None:
        self._file.close()
        super().close()


class WavHeader(NamedTuple):
    format_tag: int
    channels: int
    sample_rate: int
    frame_bytes: int
    bits: int
    start: int  # of the samples
    size: int  # as stated
    overrun: bool  # samples follow the stated end: the recorder stopped before it could correct the header
    present_share: float  # of the stated length
    end: int  # where another WAV file may follow

    @property
    def is_16_bit_pcm(self) -> bool:
        return (self.format_tag, self.bits, self.frame_bytes) == (1, 16, 2 * self.channels) and self.sample_rate > 0


def wav_header(extent: Extent, head: bytes) -> WavHeader | None:
    """None for any other kind of file, and for one whose oddities a decoder had better judge."""
    if head[:4] not in (b"RIFF", b"RF64") or head[8:12] != b"WAVE":
        return None
    place, layout, long_length = 12, (0, 0, 0, 0, 0), None
    for _ in range(_MOST_CHUNKS):
        if len(chunk := head[place : place + 24] if place + 24 <= len(head) else extent.read(place, 24)) < 8:
            return None
        (name, stated), place = struct.unpack_from("<4sI", chunk), place + 8
        if name == b"fmt " and len(chunk) == 24:
            layout = struct.unpack_from("<HHI4xHH", chunk, 8)
        elif name == b"ds64":
            long_length = int.from_bytes(chunk[16:24], "little")
        elif name == b"data":
            stated, present = stated if long_length is None else long_length, extent.size - place
            spare = present - stated
            overrun = spare > (_PADDING_BYTES if stated else 0) and not _is_chunk(extent.read(place + stated, 9), spare)
            truncated = present + _SLACK_BYTES < stated < _STREAMING_BYTES
            end = max(place + stated, 8 + int.from_bytes(head[4:8], "little"))
            return WavHeader(*layout, place, stated, overrun, present / stated if truncated else 1, end)
        place += stated + stated % 2
    return None


def wav_at(extent: Extent, offset: int) -> Extent:
    if not (wav := wav_header(rest := extent.part(offset), rest.read())):
        raise ValueError(f"holds no WAV file at byte {offset}")
    return rest.part(0, wav.end)


def _is_chunk(start: bytes, room: int) -> bool:
    chunk = _CHUNK.match(start)
    return bool(_TAGS.match(start) or (chunk and int.from_bytes(chunk[1], "little") <= room))


def joined_parts(extent: Extent, head: bytes, wav: WavHeader | None) -> list[Extent]:
    """The files that were joined into this one, or the links of an Ogg chain. libsndfile stops after the first."""
    if wav:
        return list(_wav_parts(extent, wav))
    if head[:4] not in _OPENINGS:
        return [extent]
    if not (starts := _remembered_starts(extent.identity)):
        starts += _stream_starts(extent, _OPENINGS[head[:4]])
    return [extent.part(start, end - start) for start, end in pairwise([*starts, extent.size])]


def _wav_parts(extent: Extent, wav: WavHeader) -> Iterator[Extent]:
    while wav.end < extent.size and (following := wav_header(rest := extent.part(wav.end), rest.read())):
        yield extent.part(0, wav.end)
        extent, wav = rest, following
    yield extent


@lru_cache(maxsize=REMEMBERED_FILES)
def _remembered_starts(_identity: tuple) -> list[int]:
    return []


def _stream_starts(extent: Extent, opening: re.Pattern[bytes]) -> list[int]:
    starts = [0]
    for offset in range(0, extent.size, _SCAN_BYTES):
        for found in opening.finditer(extent.read(offset, min(_SCAN_BYTES + _LONGEST_OPENING, extent.size))):
            if offset + found.start() > starts[-1] + _SHORTEST_STREAM_BYTES:
                starts.append(offset + found.start())
    return starts
