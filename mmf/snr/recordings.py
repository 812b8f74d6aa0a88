"""Estimates for a whole recording, or for each window of it."""

import math
from collections.abc import Iterator
from itertools import starmap

from mmf.audio import AudioArray, AudioInput, Source, open_audio
from mmf.audio.channels import at_best_snr
from mmf.audio.pieces import at_least_shortest, cut_evenly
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
    return at_best_snr(source, lambda mono: chosen.estimate(at_least_shortest(mono), mono.sample_rate))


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
    rate, length = source.sample_rate, round(window * source.sample_rate)

    def measured(index: int, samples: Samples) -> SnrWindow:
        read = Source.mono_blocks if index else at_least_shortest
        estimate = at_best_snr(AudioArray.like(source, samples), lambda mono: chosen.estimate(read(mono), rate))
        return SnrWindow(index * length / rate, (index * length + len(samples)) / rate, estimate)

    return starmap(measured, enumerate(cut_evenly(source.blocks(), length, longest=1)))
