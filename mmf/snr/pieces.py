"""Cuts a stream of audio into the pieces that an estimator looks at in one go."""

from collections.abc import Iterable, Iterator

import numpy as np

from mmf.audio.pieces import SHORTEST, cut_evenly
from mmf.runtime.compiled import compiled
from mmf.units import Hertz, Samples, Seconds

LONG_PIECE: Seconds = 40
_SHORTEST_SILENCE: Seconds = 0.02


class Pieces:
    """Iterates once over stretches of `seconds`; the last takes up to half as much again, so no stub stands alone.

    Digital silence and DC offset are neither speech nor noise, so both are removed. A piece with less than
    `SHORTEST` left is skipped.
    """

    def __init__(self, blocks: Iterable[Samples], sample_rate: Hertz, seconds: Seconds) -> None:
        self._blocks, self._sample_rate, self._length = blocks, sample_rate, round(seconds * sample_rate)
        self._read = self._sounding = 0

    @property
    def sounding_share(self) -> float:
        """Of the audio read so far, the share that the pieces hold."""
        return self._sounding / self._read

    def __iter__(self) -> Iterator[Samples]:
        for piece in cut_evenly(self._blocks, self._length):
            self._read += len(piece)
            sound = _sound(np.ascontiguousarray(piece), round(_SHORTEST_SILENCE * self._sample_rate))
            if len(sound) >= round(SHORTEST * self._sample_rate):
                self._sounding += len(sound)
                yield sound


@compiled(fastmath=True)
def _sound(samples: Samples, run: int) -> Samples:
    """Drop the stretches of `run` samples that hold one value, then the mean."""
    sound, kept, total = np.empty(len(samples), np.float32), 0, 0.0
    for first in range(0, len(samples), run):
        stretch, target = samples[first : first + run], sound[kept:]
        change = subtotal = np.float32(0)
        for index in range(len(stretch)):
            target[index] = stretch[index]
            change += abs(stretch[index] - stretch[0])
            subtotal += stretch[index]
        if change > 0:
            kept += len(stretch)
            total += float(subtotal)
    mean = np.float32(total / max(kept, 1))
    for index in range(kept):
        sound[index] -= mean
    return sound[:kept]
