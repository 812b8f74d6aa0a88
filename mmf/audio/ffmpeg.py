"""Decodes through FFmpeg's libraries, which take 40 ms to import.

Their timestamps may be rounded, or start again where files were joined, so time here is the count of decoded samples.
Decoding notes a landmark every second, and a later segment starts from the nearest.
"""

import logging
import math
import os
import threading
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import av
import numpy as np

from mmf.audio.arrays import BLOCK_VALUES, NOT_FINITE, full_scale, is_finite
from mmf.audio.containers import REMEMBERED_FILES, Extent
from mmf.units import Hertz, Samples, Seconds

# No playlists, which would have other files and addresses opened.
_FORMATS = (
    "mp3,aac,loas,mov,matroska,ogg,wav,w64,flac,caf,aiff,au,nistsphere,asf,wv,ape,ac3,eac3,avi,flv,mpeg,mpegts,"
    "amr,gsm,g722,g723_1,g729,ilbc"
)
_SOUGHT_BY_BYTE = ("mp3", "aac")  # by time, they are read from their start
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_LANDMARK_SPACING: Seconds = 1  # also what a decoder gets to settle in
_MOST_PADDING: Seconds = 0.15
_MOST_IDLE = 8
_idle: dict[tuple, Any] = {}  # a container that has served a segment keeps its index for the next
_log = logging.getLogger(__name__)


class Ffmpeg:
    exact = False

    def __init__(self, extent: Extent, name: str, ignore_length: bool) -> None:
        self._extent, self._name, self._key = extent, name, (os.getpid(), extent.identity)
        self._options = {"format_whitelist": _FORMATS, **({"ignore_length": "1"} if ignore_length else {})}
        self._notes = notes = _notes(extent.identity)
        self._unread = []
        if not notes.channels:
            self._unread.append(container := self._open())
            notes.describe(container)
            if (tracks := len(container.streams.audio)) > 1:
                _log.warning("%s: has %d sound tracks, and only the first is read", name, tracks)
        self.sample_rate, self.channels, self.seconds = notes.sample_rate, notes.channels, notes.seconds

    def blocks(self, start: Seconds, seconds: Seconds | None) -> Iterator[tuple[Hertz, Samples]]:
        container, time, packets = self._packets_before(start)
        end = math.inf if seconds is None else start + seconds
        try:
            yield from _gathered(self._frames(time, packets), start, end, self._notes.padding_from)
        except av.FFmpegError as error:
            raise ValueError(f"damaged or truncated ({error.strerror})") from error
        if time:
            _idle[self._key] = container
            for key in list(_idle)[:-_MOST_IDLE]:
                _idle.pop(key, None)

    def _open(self) -> Any:
        if self._unread:
            return self._unread.pop()
        file = self._extent.file
        named = isinstance(file, str) and self._extent.whole and file.isprintable()
        try:
            return av.open(f"file:{file!s}" if named else self._extent.open(), container_options=self._options)
        except av.FFmpegError as error:
            raise ValueError(error.strerror) from error

    def _packets_before(self, start: Seconds) -> tuple[Any, Seconds, Iterator[Any]]:
        """A container, the time of the last landmark before `start`, and the packets from there."""
        notes = self._notes
        if (index := bisect_right(notes.times, start) - 1) > 0:
            container = _idle.pop(self._key, None) or self._open()
            stream, places = container.streams.audio[0], notes.bytes if notes.by_byte else notes.stamps
            with suppress(av.FFmpegError):
                container.seek(places[index - 1], stream=stream, unsupported_byte_offset=notes.by_byte)
                for packet in (packets := container.demux(stream)):
                    if packet.pos == notes.bytes[index] and (notes.by_byte or packet.pts == notes.stamps[index]):
                        return container, notes.times[index], chain([packet], packets)
                    if (place := packet.pos or 0) > notes.bytes[index]:
                        break
                    if place >= notes.bytes[index - 1]:
                        _decoded(packet)
        return (container := self._open()), 0.0, container.demux(audio=0)

    def _frames(self, time: Seconds, packets: Iterator[Any]) -> Iterator[tuple[Seconds, Any]]:
        """Each with its start. Silence stands for a damaged one, so that later times hold."""
        frame, warned, due = None, False, 0.0
        for packet in packets:
            if time >= due:
                due = self._notes.mark(time, packet)
            if (frames := _decoded(packet)) is None:
                if packet.size < 2 or any(tag in bytes(packet) for tag in _TAGS):  # padding, or between joined files
                    continue
                if not warned:
                    _log.warning("%s: damaged at %.2f s", self._name, time)
                frames, warned = [_silence_like(frame)] if frame else [], True
            for frame in frames:
                yield time, frame
                time += frame.samples / frame.sample_rate


class _Notes:
    """What has been learnt of a file: its header, and the times, bytes and timestamps of its landmarks."""

    def __init__(self) -> None:
        self.channels = 0
        self.times, self.bytes, self.stamps = array("d"), array("q"), array("q")
        self._lock = threading.Lock()

    def describe(self, container: Any) -> None:
        codec = container.streams.audio[0].codec_context if container.streams.audio else None
        if not (codec and codec.sample_rate and codec.layout.nb_channels):
            raise ValueError("has no sound")
        self.seconds = container.duration / av.time_base if container.duration else None
        self.by_byte = container.format.name in _SOUGHT_BY_BYTE
        # After a seek by byte, FFmpeg no longer drops the padding that a LAME header tells of.
        self.padding_from = self.seconds if self.by_byte and container.start_time and self.seconds else math.inf
        self.sample_rate, self.channels = codec.sample_rate, codec.layout.nb_channels

    def mark(self, time: Seconds, packet: Any) -> Seconds:
        """Note the packet if a landmark is due, and tell when the next is."""
        with self._lock:
            due = self.times[-1] + _LANDMARK_SPACING if self.times else _LANDMARK_SPACING
            if time >= due and packet.pos is not None and (self.by_byte or packet.pts is not None):
                self.bytes.append(packet.pos)
                self.stamps.append(packet.pts or 0)
                self.times.append(time)
        return due


@lru_cache(maxsize=REMEMBERED_FILES)
def _notes(_identity: tuple) -> _Notes:
    return _Notes()


def _decoded(packet: Any) -> list[Any] | None:
    try:
        return packet.decode()
    except av.FFmpegError:
        return None


def _silence_like(frame: Any) -> Any:
    silence = av.AudioFrame(frame.format, frame.layout, frame.samples)
    silence.sample_rate = frame.sample_rate
    for plane in silence.planes:
        plane.update(bytes(plane.buffer_size))
    return silence


def _gathered(
    frames: Iterator[tuple[Seconds, Any]], start: Seconds, end: Seconds, padding_from: Seconds
) -> Iterator[tuple[Hertz, Samples]]:
    """Frames are tiny, so FFmpeg's queue joins them. It refuses one of another rate or layout."""
    queue, skipped, padding = av.AudioFifo(), None, 0
    for time, frame in frames:
        if time >= end:
            break
        if skipped is None:
            if (skip := round((start - time) * frame.sample_rate)) >= frame.samples:
                continue
            skipped, step = max(skip, 0), BLOCK_VALUES // frame.layout.nb_channels
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:
            yield from _emptied(queue, skipped)
            queue, skipped = av.AudioFifo(), 0
            queue.write(frame)
        if queue.samples >= step:
            yield from _emptied(queue, skipped)
            skipped = 0
    else:
        if queue.samples and 0 < (excess := time + frame.samples / frame.sample_rate - padding_from) < _MOST_PADDING:
            padding = round(excess * frame.sample_rate)
    yield from _emptied(queue, skipped or 0, padding)


def _emptied(queue: Any, skipped: int, padding: int = 0) -> Iterator[tuple[Hertz, Samples]]:
    if frame := queue.read():
        values = frame.to_ndarray()
        block = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
        if not is_finite(block):
            raise ValueError(NOT_FINITE)
        yield frame.sample_rate, np.ascontiguousarray(full_scale(block[skipped : max(len(block) - padding, 0)]))
