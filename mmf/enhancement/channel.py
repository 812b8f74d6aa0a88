"""Filters one channel of a stream: analyse, estimate the a priori SNR, apply the gain, overlap-add and limit."""

import numpy as np

from mmf.enhancement.classical import PriorEstimator
from mmf.enhancement.framing import Framing
from mmf.enhancement.gain import WienerGain
from mmf.enhancement.limiter import Limiter
from mmf.units import Samples

_BLOCK_FRAMES = 256  # keeps the work in the cache, and its memory small


class ChannelFilter:
    """The output is aligned with the input, and trails it by at most `latency` samples."""

    def __init__(self, framing: Framing, estimator: PriorEstimator, gain: WienerGain) -> None:
        self._framing, self._estimator, self._gain = framing, estimator, gain
        self._limiter = Limiter(framing.hop)
        self._reach = framing.overlap + estimator.lookahead * framing.hop
        self._pending = np.empty(0, np.float32)
        self._tail = np.zeros(framing.overlap, np.float32)
        self._lead_in = framing.overlap
        self.latency = self._reach + framing.hop - 1

    def __call__(self, samples: Samples, last: bool) -> Samples:
        """The samples that are ready; with `last`, all that remain."""
        # Both ends are padded by holding a sample, since zeros would turn a DC offset into a thump.
        before = self._pending if len(self._pending) else np.repeat(samples[:1], self._lead_in)
        signal = np.concatenate([before, samples])
        hop, length = self._framing.hop, len(signal)
        if last:
            signal = np.concatenate([signal, np.repeat(signal[-1:], self.latency)])
        ready = max(len(signal) - self._reach, 0) // hop * hop
        output = np.empty(ready, np.float32)
        for first in range(0, ready, _BLOCK_FRAMES * hop):
            end = min(first + _BLOCK_FRAMES * hop, ready)
            output[first:end] = self._filter(signal[first : end + self._reach])
        self._pending = signal[ready:].copy()
        dropped = min(self._lead_in, ready)
        self._lead_in -= dropped
        return output[dropped:length]

    def _filter(self, signal: Samples) -> Samples:
        spectra, power = self._framing.analyse(signal)
        gain = self._gain(self._estimator(power))
        return self._limiter(self._framing.synthesise(spectra[: len(gain)] * gain, self._tail), signal)
