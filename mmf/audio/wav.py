"""Finds the samples in a plain WAV file, also where its header gives a wrong length, and reads them quickly."""

import io
import re
from functools import cache
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from mmf.audio.pipe import ENCODINGS, AudioPipe, Layout
from mmf.errors import AudioError
from mmf.units import Samples

_HEAD_BYTES = 4096
_STREAMING_BYTES = 1 << 30  # programs that cannot know the length write 0, or more than this
_SLACK_BYTES = 256  # some count their header in the length
_PADDING_BYTES = 4096  # some fill up the disk's last sector
_BITS = re.compile(rb"fmt .{18}(.)", re.DOTALL)
_TAGS = re.compile(rb"\0?(?:LIST|ID3|id3 |TAG|APETAGEX)")
_CHUNK = re.compile(rb"\0?[\w ]{4}(.{4})", re.DOTALL)


class WavSamples(NamedTuple):
    layout: Layout
    offset: int
    frame_bytes: int
    frames: int
    promised: int | None  # the frames that the header gives, if the file ends before them

    def decode(self, data: bytes) -> Samples:
        """Float32 (samples, channels), as libsndfile gives them, which takes twice as long over a short file."""
        _, channels, encoding = self.layout
        count, width = len(data) // self.frame_bytes * channels, self.frame_bytes // channels
        if width == 1:
            samples = _byte_values(encoding).take(np.frombuffer(data, np.uint8, count))
        elif encoding.startswith("f"):
            with np.errstate(all="ignore"):
                samples = np.frombuffer(data, f"<f{width}", count).astype(np.float32)
        else:
            if width == 3:  # as the top of overlapping 32-bit numbers
                samples = (np.ndarray(count, "<i4", b"\0" + data, strides=(3,)) >> 8).astype(np.float32)
            else:
                samples = np.frombuffer(data, f"<i{width}", count).astype(np.float32)
            samples *= 2.0 ** (1 - 8 * width)
        return samples.reshape(-1, channels)


def find_samples(file: BinaryIO, size: int) -> WavSamples | None:
    """None for any other kind of file, and for one whose oddities libsndfile had better judge."""
    start = file.read(_HEAD_BYTES)
    file.seek(0)
    try:
        layout = AudioPipe(file).layout  # type: ignore[arg-type]
    except AudioError:
        return None
    width, bits = ENCODINGS[layout.encoding][1], _BITS.search(start)
    if not (start.startswith(b"RIFF") and bits and bits[1][0] == 8 * width):
        return None
    offset = file.seek(-4, io.SEEK_CUR) + 4
    stated, present = int.from_bytes(file.read(4), "little"), size - offset
    length, frame_bytes = min(stated, present), layout.channels * width
    if present - stated > (_PADDING_BYTES if stated else 0):
        file.seek(offset + stated)
        if not _is_chunk(file.read(9), present - stated):  # the recorder stopped before it could correct the header
            length = present
    promised = stated // frame_bytes if present + _SLACK_BYTES < stated < _STREAMING_BYTES else None
    return WavSamples(layout, offset, frame_bytes, length // frame_bytes, promised)


@cache
def _byte_values(encoding: str) -> Samples:
    form = {"samplerate": 8000, "channels": 1, "subtype": ENCODINGS[encoding][0], "format": "RAW"}
    return soundfile.read(io.BytesIO(bytes(range(256))), dtype="float32", **form)[0]


def _is_chunk(start: bytes, room: int) -> bool:
    chunk = _CHUNK.match(start)
    return bool(_TAGS.match(start) or (chunk and int.from_bytes(chunk[1], "little") <= room))
