"""What the front end makes of a recording over time, in a size that does not grow with its length."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmf.audio import Source
from mmf.audio.pieces import LONGEST_PIECE, split_evenly
from mmf.database import Condition
from mmf.features.spectrum import power_spectrum
from mmf.frontend import Environment, FrontEnd
from mmf.observation import Observation, observe
from mmf.router import decide_route
from mmf.snr import load_estimator
from mmf.snr.neural import NetworkEstimator
from mmf.snr.stretches import speech_flags, step_seconds
from mmf.units import Floats, Hertz, Integers, Seconds, decibels

_COLUMNS = 1500
_WINDOWS, _SHORTEST_WINDOW, _LONGEST_WINDOW = 100, 10, 120


class Window(NamedTuple):
    start: Seconds
    environment: Environment
    model_set: Condition | None
    posteriors: Floats  # of each noise type, from its mean log-likelihood a frame; zeros in digital silence


@dataclass(frozen=True)
class Overview:
    seconds: Seconds
    top_hz: Hertz
    noises: tuple[str, ...]
    spectrogram: Floats  # (columns, bins), in dB
    speech: Floats  # the share of each column that is taken for speech
    windows: list[Window]


def survey(front_end: FrontEnd, source: Source, seconds: Seconds, window: Seconds | None = None) -> Overview:
    """`seconds` is the source's length. By default, an utterance is one window and a long recording about 100."""
    settings, classifier = front_end.database.features, front_end.database.classifier
    if window is None:
        suited = min(max(seconds / _WINDOWS, _SHORTEST_WINDOW), _LONGEST_WINDOW)
        window = seconds if seconds <= LONGEST_PIECE else suited
    columns = min(_COLUMNS, math.ceil(seconds / settings.hop_seconds))
    powers, speech, counts = np.zeros((columns, settings.fft_size // 2 + 1)), np.zeros(columns), np.zeros(columns)
    taper, windows = np.hanning(settings.frame).astype(np.float32), []
    for start, part in split_evenly(source, window):
        samples = part.mono(settings.sample_rate)
        # Padded, so that a frame is centred on every hop.
        padded = np.pad(samples, (settings.frame // 2 - settings.hop // 2, settings.frame // 2), "reflect")
        power = power_spectrum(padded, taper, settings.hop, settings.fft_size)
        centres = start + (np.arange(len(power)) + 0.5) * settings.hop_seconds
        places = np.minimum((centres / seconds * columns).astype(int), columns - 1)
        filled, firsts, sizes = np.unique(places, return_index=True, return_counts=True)
        powers[filled] += np.add.reduceat(power, firsts)
        counts[filled] += sizes
        posteriors = np.zeros(len(classifier.noises))
        if observation := observe(samples, settings):
            speech += np.bincount(
                places[_speech_frames(front_end, part, observation, centres - start)], minlength=columns
            )
            scores = classifier.classify(observation.bands, observation.activity.noise).scores
            posteriors = np.exp(scores - np.logaddexp.reduce(scores))
        environment = front_end.describe(observation, part.mono_blocks(), part.sample_rate)
        windows.append(Window(start, *decide_route(environment, front_end.database.conditions), posteriors))
    heard = counts > 0
    spectrogram, shares = decibels(powers[heard] / counts[heard, None]), speech[heard] / counts[heard]
    return Overview(seconds, settings.sample_rate // 2, classifier.noises, spectrogram, shares, windows)


def _speech_frames(front_end: FrontEnd, part: Source, observation: Observation, centres: Floats) -> Integers:
    """By the default estimator if the SNR is its own. The others mark no frames, so the detector stands in."""
    if not isinstance(estimator := front_end.estimator, NetworkEstimator) or estimator is not load_estimator():
        return observation.frames[observation.activity.speech] + 1
    flags = speech_flags(estimator, part.mono_blocks(), part.sample_rate)
    return np.flatnonzero(flags.take((centres / step_seconds(part.sample_rate)).astype(int), mode="clip"))
