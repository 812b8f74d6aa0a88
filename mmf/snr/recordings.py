"""Estimates for a whole recording, or for each window of it."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from mmf.audio import AudioInput, open_audio
from mmf.audio.pieces import at_least_shortest
from mmf.errors import SettingError
from mmf.snr.estimate import SnrEstimate, SnrWindow
from mmf.snr.loading import EstimatorChoice, load_estimator
from mmf.units import Hertz, Samples, Seconds

_SHORTEST_WINDOW: Seconds = 0.5


def estimate_snr(
    audio: AudioInput, sample_rate: Hertz | None = None, *, estimator: EstimatorChoice = "default"
) -> SnrEstimate:
    """Estimate the SNR of a file, or of an array with its rate. `load_estimator` lists the choices of `estimator`."""
    chosen, source = load_estimator(estimator), open_audio(audio, sample_rate)
    return chosen.estimate(at_least_shortest(source), source.sample_rate)


def estimate_snr_windows(
    audio: AudioInput,
    sample_rate: Hertz | None = None,
    *,
    window: Seconds = 10,
    estimator: EstimatorChoice = "default",
) -> Iterator[SnrWindow]:
    """Estimate each `window` seconds by itself, as the audio is read. The last window may be shorter."""
    if not _SHORTEST_WINDOW <= window < math.inf:
        raise SettingError(f"a window must last at least {_SHORTEST_WINDOW} s, got {window}")
    chosen, source = load_estimator(estimator), open_audio(audio, sample_rate)
    rate, length, position = source.sample_rate, round(window * source.sample_rate), 0

    def labelled(blocks: Iterable[Samples]) -> Iterator[tuple[int, Samples]]:
        nonlocal position
        for block in blocks:
            while len(block):
                index, used = divmod(position, length)
                part, block = block[: length - used], block[length - used :]
                position += len(part)
                yield index, part

    def windows() -> Iterator[SnrWindow]:
        for index, parts in groupby(labelled(at_least_shortest(source)), itemgetter(0)):
            estimate = chosen.estimate((part for _, part in parts), rate)
            yield SnrWindow(index * length / rate, min((index + 1) * length, position) / rate, estimate)

    return windows()
