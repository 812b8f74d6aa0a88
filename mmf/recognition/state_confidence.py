"""How far to believe whole-word models, in a database that has no speech network to ask."""

import math
from collections.abc import Sequence

import numpy as np

from mmf.database.state_network import FRAMES_A_STEP
from mmf.hmm.model_set import SILENCE_STATES
from mmf.units import Decibels, Floats, Integers

_SURE_SILENCE = math.log(0.6)
_FEWEST_STEPS = 5
_CONTEXT_STEPS = 75  # on each side of a word
_SHARE_SLOPE, _OTHER_SLOPE, _OFFSET = 1.28, -0.88, -0.4  # a logistic fit on the development split
_FAINT: Decibels = 0
_CERTAIN, _SURE, _PLAUSIBLE = 0.99, 0.7, 0.4
_OTHER_SPEECH_POWER = 3
_USUAL_SHORTFALL, _SHORTFALL_SPREAD = 3.25, 0.25  # in nats a frame, of a word's own states below the best state
_SNR_SPREAD: Decibels = 1.5


def without_silence(log_posteriors: Floats, first: int, end: int) -> tuple[int, int]:
    """Narrow a word's frames: dividing by the priors lets its outer states spread over the pauses beside it."""
    steps = slice(first // FRAMES_A_STEP, (end - 1) // FRAMES_A_STEP + 1)
    sounding = np.flatnonzero(log_posteriors[-1 - SILENCE_STATES : -1, steps].max(axis=0) < _SURE_SILENCE)
    if len(sounding) < _FEWEST_STEPS:
        return first, end
    start, stop = ((steps.start + int(step)) * FRAMES_A_STEP for step in (sounding[0], sounding[-1] + 1))
    return max(first, start), min(end, stop)


def word_confidence(log_posteriors: Floats, states: range, first: int, end: int) -> float:
    """The chance that the word with these states, found from frame `first` to `end`, is right.

    Syllables of ordinary sentences can match a word well, so other speech nearby counts against it.
    """
    start, stop = first // FRAMES_A_STEP, (end - 1) // FRAMES_A_STEP + 1
    within = np.exp(log_posteriors[states.start : states.stop, start:stop])
    share = min(max(float(within.sum()) / within.shape[1], 1e-4), 1 - 1e-4)
    around = np.exp(log_posteriors[-1, max(start - _CONTEXT_STEPS, 0) : stop + _CONTEXT_STEPS])
    other = float(around.sum()) / len(around) + 0.01
    log_odds = _SHARE_SLOPE * math.log(share / (1 - share)) + _OTHER_SLOPE * math.log(other) + _OFFSET
    return _logistic(log_odds)


def credible(confidences: Sequence[float], snr_db: Decibels | None) -> bool:
    """Barks and voices in a crowd can pass for words, so the less speech stands out, the surer one word must be."""
    needed = _CERTAIN if snr_db is None else _SURE if snr_db < _FAINT else _PLAUSIBLE
    return max(confidences, default=0) >= needed


def network_likeness(
    log_posteriors: Floats, confidences: Sequence[float], frames: int, snr_db: Decibels | None
) -> float:
    """How like its words the audio is, from 0 to 1, where they last for so many `frames`."""
    other_speech = min(float(np.exp(log_posteriors[-1]).sum()) * FRAMES_A_STEP / frames, 1)
    sureness = math.sqrt(min(confidences) * sum(confidences) / len(confidences))  # one wrong word spoils a PIN
    return credible(confidences, snr_db) * sureness * (1 - other_speech) ** _OTHER_SPEECH_POWER


def gaussian_likeness(log_likelihoods: Floats, states: Integers) -> float:
    """The same, from the frames of the words and the state that each is in."""
    shortfall = float(np.mean(log_likelihoods.max(axis=1) - log_likelihoods[np.arange(len(states)), states]))
    return _logistic((_USUAL_SHORTFALL - shortfall) / _SHORTFALL_SPREAD)


def above_noise(snr_db: Decibels | None) -> float:
    return 0.0 if snr_db is None else _logistic(snr_db / _SNR_SPREAD)


def _logistic(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2
