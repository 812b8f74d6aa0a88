"""Measures of how near processed speech is to the clean speech. Each takes two aligned mono arrays and their rate.

The first three average over the 32 ms frames in which the clean speech is within 40 dB of its loudest.
PESQ and STOI come from their own libraries, which the `quality` extra installs.
"""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from mmf.audio import AudioArray, resample
from mmf.audio.arrays import check_rate
from mmf.enhancement.framing import paper_framing
from mmf.errors import AudioError, require
from mmf.units import Decibels, Floats, Hertz, Samples, decibels

_SPEECH_RANGE = 1e-4
_SEGMENT_LIMITS = (-10, 35)
_SPECTRAL_RANGE = 1e-5
_WORST_LIKELIHOOD_RATIO = 2


def segmental_snr(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> Decibels:
    """The mean SNR of the frames, each limited to between −10 and 35 dB. Higher is better."""
    reference, other = _speech_frames(clean, processed, sample_rate)
    snr = decibels(np.square(reference).sum(axis=1)) - decibels(np.square(reference - other).sum(axis=1))
    return float(np.clip(snr, *_SEGMENT_LIMITS).mean())


def log_spectral_distance(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> Decibels:
    """The mean RMS difference of the log spectra, floored 50 dB below the clean speech's peak. Lower is better."""
    reference, other = (np.abs(scipy.fft.rfft(each)) ** 2 for each in _speech_frames(clean, processed, sample_rate))
    floor = _SPECTRAL_RANGE * reference.max()
    difference = decibels(np.maximum(reference, floor) / np.maximum(other, floor))
    return float(np.sqrt(np.square(difference).mean(axis=1)).mean())


def log_likelihood_ratio(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> float:
    """How much worse the processed frames' linear predictors fit the clean frames than their own do. Lower is better.

    It is the mean natural logarithm of the ratio of residual energies, each at most 2. The order is 10 below
    10 kHz, and 16 from there.
    """
    order = 10 if sample_rate < 10_000 else 16
    reference, other = (_autocorrelation(each, order) for each in _speech_frames(clean, processed, sample_rate))
    own, foreign = (np.einsum("fi,fij,fj->f", a, reference, a) for a in map(_predictor, (reference, other)))
    return float(np.clip(np.log(foreign / own), 0, _WORST_LIKELIHOOD_RATIO).mean())


def pesq(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz, wide_band: bool = False) -> float:
    """ITU-T P.862 as a mean opinion score: narrow-band, from 1 to 4.55, or wide-band, to 4.64."""
    library = require("pesq", "quality")
    sample_rate = check_rate(sample_rate, "the speech")
    rate = 8_000 if sample_rate == 8_000 and not wide_band else 16_000
    reference, other = (resample(each, sample_rate, rate) for each in _checked(clean, processed, sample_rate))
    try:
        return float(library.pesq(rate, reference, other, "wb" if wide_band else "nb"))
    except (library.PesqError, ValueError) as error:
        raise AudioError("PESQ needs a quarter of a second of speech, and sound in the processed audio") from error


def stoi(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> float:
    """Short-time objective intelligibility, up to 1. It needs 0.4 s of speech."""
    sample_rate = check_rate(sample_rate, "the speech")
    return float(require("pystoi", "quality").stoi(*_checked(clean, processed, sample_rate), sample_rate))


def _checked(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> tuple[Samples, Samples]:
    reference = AudioArray(clean, sample_rate, "the clean speech").mono()
    other = AudioArray(processed, sample_rate, "the processed speech").mono()
    if len(reference) != len(other):
        raise AudioError(f"the clean speech has {len(reference)} samples, and the processed speech {len(other)}")
    if not reference.any():
        raise AudioError("the clean speech is digital silence, so no quality can be measured")
    return reference, other


def _speech_frames(clean: ArrayLike, processed: ArrayLike, sample_rate: Hertz) -> tuple[Floats, Floats]:
    pair = np.stack(_checked(clean, processed, sample_rate)).astype(np.float64)
    framing = paper_framing(check_rate(sample_rate, "the speech"))
    padded = np.pad(
        pair, ((0, 0), (0, max(framing.frame - pair.shape[1], (framing.frame - pair.shape[1]) % framing.hop)))
    )
    reference, other = sliding_window_view(padded, framing.frame, axis=1)[:, :: framing.hop] * framing.window
    energy = np.square(reference).sum(axis=1)
    spoken = energy >= _SPEECH_RANGE * energy.max()
    return reference[spoken], other[spoken]


def _autocorrelation(frames: Floats, order: int) -> Floats:
    """A Toeplitz matrix for each frame, loaded a little so that silence and pure tones can be solved."""
    lags = np.arange(order + 1)
    values = np.stack([np.vecdot(frames[:, lag:], frames[:, : frames.shape[1] - lag]) for lag in lags], axis=1)
    values[:, 0] = values[:, 0] * (1 + 1e-9) + 1e-100
    return values[:, np.abs(lags[:, None] - lags)]


def _predictor(autocorrelation: Floats) -> Floats:
    """The prediction-error filters [1, −a1, −a2, ...]."""
    weights = np.linalg.solve(autocorrelation[:, 1:, 1:], autocorrelation[:, 1:, :1])[:, :, 0]
    return np.insert(-weights, 0, 1, axis=1)
