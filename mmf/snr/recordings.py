"""Estimates for a whole recording, or for each window of it."""

import math
from collections.abc import Iterator

from mmf.audio import AudioInput, open_audio
from mmf.audio.pieces import at_least_shortest, cut_evenly
from mmf.errors import SettingError
from mmf.snr.estimate import SnrEstimate, SnrWindow
from mmf.snr.loading import EstimatorChoice, load_estimator
from mmf.units import Hertz, Seconds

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
    rate, length = source.sample_rate, round(window * source.sample_rate)
    return (
        SnrWindow(index * length / rate, (index * length + len(part)) / rate, chosen.estimate([part], rate))
        for index, part in enumerate(cut_evenly(at_least_shortest(source), length, longest=1))
    )
