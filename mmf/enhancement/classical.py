"""The four classical estimators of the a priori SNR ξ.

Y is the noisy spectrum, N the noise power and γ = |Y|² / N. The recursions feed back the plain Wiener gain
ξ / (1 + ξ), as their equations are published, so μ, β and a floor shape the output and leave ξ as it is.
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from mmf.runtime.compiled import compiled
from mmf.units import Floats

Tracker: TypeAlias = Callable[[Floats], Floats]

_ALPHA = np.float32(0.98)
_LOWEST_SNR = np.float32(10**-2.5)
_ETA = np.float32(0.8)  # η and η′
_OVER_SUBTRACTION = np.float32(2)
_LOOKAHEAD = 3
_CENTRE, _SIDE = np.float32(0.5), np.float32(0.25)  # the window b
_ZERO, _ONE = np.float32(0), np.float32(1)


class PriorEstimator(Protocol):
    """Takes (frames + lookahead, bins) power and returns (frames, bins) ξ. The next call starts `frames` later."""

    lookahead: int

    def __call__(self, power: Floats) -> Floats: ...


class DecisionDirected:
    """ξ = max(α |H Y|²_previous / N + (1 − α) max(γ − 1, 0), ξ_min), after Ephraim and Malah."""

    lookahead = 0
    _feeds_back_refined = False

    def __init__(self, bins: int, tracker: Tracker) -> None:
        self._tracker = tracker
        self._speech = np.zeros(bins, np.float32)

    def __call__(self, power: Floats) -> Floats:
        return _decision_directed(power, self._tracker(power), self._speech, self._feeds_back_refined)


class TwoStep(DecisionDirected):
    """TSNR: ξ = H_DD² γ, which undoes the decision-directed estimate's delay of one frame."""

    def __call__(self, power: Floats) -> Floats:
        noise = self._tracker(power)
        first_step = _decision_directed(power, noise, self._speech, self._feeds_back_refined)
        return np.square(first_step / (1 + first_step)) * (power / noise)


class ModifiedTwoStep(DecisionDirected):
    """M-TSNR: ξ = H_DD (1 + H_DD γ), where the first step feeds back the gain of the second."""

    _feeds_back_refined = True


class Noncausal:
    """The expected speech power given the past, the neighbouring bins and the next three frames, after Cohen."""

    lookahead = _LOOKAHEAD

    def __init__(self, bins: int, tracker: Tracker) -> None:
        self._tracker = tracker
        self._speech, self._variance = np.zeros((2, bins), np.float32)

    def __call__(self, power: Floats) -> Floats:
        return _noncausal(power, self._tracker(power[:-_LOOKAHEAD]), self._speech, self._variance)


ESTIMATORS: dict[str, Callable[[int, Tracker], PriorEstimator]] = {
    "dd": DecisionDirected,
    "tsnr": TwoStep,
    "mtsnr": ModifiedTwoStep,
    "noncausal": Noncausal,
}


@compiled(error_model="numpy")
def _decision_directed(power: Floats, noise: Floats, speech: Floats, refine: bool) -> Floats:
    """`speech` holds the previous frame's enhanced power."""
    prior = np.empty_like(power)
    for m in range(len(power)):
        for k in range(len(speech)):
            posterior = power[m, k] / noise[m, k]
            snr = _ALPHA * speech[k] / noise[m, k] + (_ONE - _ALPHA) * max(posterior - _ONE, _ZERO)
            snr = _bounded(max(snr, _LOWEST_SNR))
            if refine:
                snr = _expected_speech(snr, posterior)
            prior[m, k] = snr
            speech[k] = _wiener(snr) ** 2 * power[m, k]
    return prior


@compiled(error_model="numpy")
def _noncausal(power: Floats, noise: Floats, speech: Floats, variance: Floats) -> Floats:
    """`variance` holds the previous frame's Γ. The window b is cut and renormalised at the spectrum's ends."""
    prior = np.empty_like(noise)
    bins = len(speech)
    past, ahead, inside = np.zeros((3, bins + 2), np.float32)
    inside[1:-1] = 1
    later = np.empty(bins, np.float32)
    for m in range(len(noise)):
        for k in range(bins):
            later[k] = power[m + 1, k] + power[m + 2, k] + power[m + 3, k]
            ahead[k + 1] = power[m, k] + later[k]
            past[k + 1] = variance[k]
        for k in range(bins):
            weight = _CENTRE + _SIDE * (inside[k] + inside[k + 2])
            around = _CENTRE * later[k] + _SIDE * (ahead[k] + ahead[k + 2])
            around /= np.float32(_LOOKAHEAD + 1) * weight - _CENTRE
            future = max(around - _OVER_SUBTRACTION * noise[m, k], _ZERO)
            smoothed = (_CENTRE * past[k + 1] + _SIDE * (past[k] + past[k + 2])) / weight
            predicted = _ETA * speech[k] + (_ONE - _ETA) * (_ETA * smoothed + (_ONE - _ETA) * future)
            snr = _expected_speech(_bounded(max(predicted / noise[m, k], _LOWEST_SNR)), power[m, k] / noise[m, k])
            prior[m, k] = snr
            variance[k] = snr * noise[m, k]
            speech[k] = _wiener(snr) ** 2 * power[m, k]
    return prior


@compiled(error_model="numpy", inline="always")
def _wiener(snr: np.float32) -> np.float32:
    return snr / (_ONE + snr)


@compiled(error_model="numpy", inline="always")
def _expected_speech(snr: np.float32, posterior: np.float32) -> np.float32:
    """E[|X|² | Y] / N for Gaussian speech and noise."""
    gain = _wiener(snr)
    return gain * (_ONE + gain * posterior)


@compiled(inline="always")
def _bounded(snr: np.float32) -> np.float32:
    """Loud speech beside a bin with no noise at all would overflow."""
    return min(snr, np.float32(1e20))
