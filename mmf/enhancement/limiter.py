"""Keeps the output from clipping. Filtering can raise a peak, most of all where the input was clipped."""

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Samples

_CEILING = 0.99  # samples at full scale would be counted as clipped
_RELEASE_HOPS = 8


class Limiter:
    """Turns the gain down around any peak that nears full scale, or passes the input's peak if that is higher.

    It looks ahead only within each hop, so it adds no latency.
    """

    def __init__(self, hop: int) -> None:
        self._hop = hop
        self._ceiling, self._gain = _CEILING, 1.0

    def __call__(self, output: Samples, original: Samples) -> Samples:
        """Limit whole hops in place."""
        self._ceiling, self._gain = _limit(output, original, self._hop, self._ceiling, self._gain)
        return output


@compiled()
def _limit(output: Samples, original: Samples, hop: int, ceiling: float, gain: float) -> tuple[float, float]:
    allowed = np.empty(hop)
    for first in range(0, len(output), hop):
        block, source = output[first : first + hop], original[first : first + hop]
        if _exceeds(source, max(ceiling, 1.0)):
            ceiling = np.abs(source).max()
        if gain == 1 and not _exceeds(block, ceiling):
            continue
        bound = 1.0
        for time in range(hop - 1, -1, -1):
            bound = allowed[time] = min(bound + 1 / hop, ceiling / max(abs(block[time]), ceiling))
        for time in range(hop):
            gain = min(gain + 1 / (_RELEASE_HOPS * hop), allowed[time])
            block[time] *= gain
    return ceiling, gain


@compiled()
def _exceeds(samples: Samples, ceiling: float) -> bool:
    found, bound = False, np.float32(ceiling)
    for time in range(len(samples)):
        found |= abs(samples[time]) > bound
    return found
