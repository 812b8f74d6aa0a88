"""The paper's two figures, for one noisy utterance."""

from itertools import cycle
from typing import Any

import numpy as np

from mmf.audio import Mixture
from mmf.corpora.digits import SAMPLE_RATE
from mmf.enhancement import METHODS, Settings, enhance
from mmf.enhancement.classical import ESTIMATORS
from mmf.enhancement.framing import paper_framing
from mmf.experiments.figures import DASHES
from mmf.noise.tracking import TRACKERS
from mmf.units import decibels

_FRAMING = paper_framing(SAMPLE_RATE)
_HOP_SECONDS = _FRAMING.hop / SAMPLE_RATE
_TRACE_SECONDS = 1.3
_SHOWN_RANGE_DB = 65


def draw_traces(figure: Any, mixture: Mixture, tracker: str) -> None:
    """The clean signal, and the SNRs in the bin where the speech is strongest."""
    length = round(_TRACE_SECONDS * SAMPLE_RATE)
    speech = mixture.speech[:length]
    _, power = _FRAMING.analyse(mixture.samples[:length])
    strongest = _FRAMING.analyse(speech)[1].sum(axis=0).argmax()
    times = np.arange(len(power)) * _HOP_SECONDS + _FRAMING.frame / 2 / SAMPLE_RATE
    above, below = figure.subplots(2, sharex=True, height_ratios=(1, 3))
    above.plot(np.arange(len(speech)) / SAMPLE_RATE, speech, "k", linewidth=0.5)
    above.set(ylabel="clean speech")
    posterior = power / TRACKERS[tracker](_FRAMING.bins, _HOP_SECONDS)(power)
    below.plot(times, decibels(posterior[:, strongest]), color="0.75", linewidth=4, label="a posteriori")
    for method, dashes in zip(ESTIMATORS, cycle(DASHES)):
        prior = Settings(method=method, tracker=tracker).estimator(SAMPLE_RATE)(power)
        below.plot(times[: len(prior)], decibels(prior[:, strongest]), linestyle=dashes, linewidth=1.2, label=method)
    hertz = strongest * SAMPLE_RATE / _FRAMING.frame
    below.set(xlabel="seconds", ylabel=f"SNR at {hertz:.0f} Hz, dB", ylim=(-50, None), xlim=(0, _TRACE_SECONDS))
    figure.legend(loc="outside lower center", ncols=5, frameon=False)


def draw_spectrograms(figure: Any, mixture: Mixture, tracker: str) -> None:
    signals = {"clean": mixture.speech, "noisy": mixture.samples}
    for method in METHODS:
        options = {} if method == "best" else {"tracker": tracker}
        signals[method] = enhance(mixture.samples, SAMPLE_RATE, method=method, **options)
    peak = _FRAMING.analyse(mixture.speech)[1].max()
    extent = (0, len(mixture.speech) / SAMPLE_RATE, 0, SAMPLE_RATE / 2000)
    panels = figure.subplots(len(signals), sharex=True)
    for axes, (name, samples) in zip(panels, signals.items(), strict=True):
        levels = decibels(_FRAMING.analyse(samples)[1] / peak).T
        image = axes.imshow(
            levels, "magma", origin="lower", aspect="auto", extent=extent, vmin=-_SHOWN_RANGE_DB, vmax=0
        )
        axes.set(ylabel=f"{name}\nkHz")
    panels[-1].set(xlabel="seconds")
    figure.colorbar(image, ax=panels, label="dB from the clean peak", shrink=0.4)
