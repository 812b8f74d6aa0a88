"""Measures length and clipping while audio is read for something else."""

from collections.abc import Iterator

import numpy as np

from mmf.audio.source import Source
from mmf.units import Samples, Seconds

_FULL_SCALE = 0.98  # mu-law and 8-bit audio end just above this
_FLAT_TOP_SAMPLES = 5
_QUIETEST_CLIPPING = 0.003  # below this, equal peaks come from rounding


class MeteredSource(Source):
    """Clipped samples sit at the peak, if that is full scale or is reached too often to be chance."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name, self.sample_rate, self.channels = source.name, source.sample_rate, source.channels
        self.seconds: Seconds = 0.0
        self.clipped_fraction = 0.0

    def _blocks(self) -> Iterator[Samples]:
        if self.seconds:
            yield from self._source.blocks()
            return
        length, peak, at_peak = 0, 0.0, 0
        for block in self._source.blocks():
            if (largest := float(max(block.max(), -block.min()))) > peak * 1.001:
                peak, at_peak = largest, 0
            if largest >= (top := peak * (0.99 if _FULL_SCALE <= peak <= 1 else 0.9999)):
                at_peak += int(np.count_nonzero(np.abs(block) >= top))
            length += len(block)
            yield block
        clipped = (_FULL_SCALE <= peak <= 1 and at_peak > 1) or (
            peak > _QUIETEST_CLIPPING and at_peak >= _FLAT_TOP_SAMPLES
        )
        self.seconds = length / self.sample_rate
        self.clipped_fraction = clipped * at_peak / (length * self.channels)
