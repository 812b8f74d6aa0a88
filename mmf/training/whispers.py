"""Synthetic whispers, made from voiced speech: the training corpora hold almost no real ones."""

import numpy as np
import scipy.fft
from numpy.random import Generator

from mmf.audio import rms_level, through_channel
from mmf.enhancement.framing import sine_framing
from mmf.training.augmentation import log_uniform, white
from mmf.units import Hertz, Samples, Seconds, amplitude

_FORMANT_DETAIL: tuple[Seconds, Seconds] = (0.002, 0.004)  # of the cepstrum: longer lags hold the pitch
_CORNERS: tuple[Hertz, Hertz] = (300, 1500)  # below which a whisper is weak


def whispered(samples: Samples, sample_rate: Hertz, rng: Generator) -> Samples:
    """Noise in place of the voice, under the same formants, and as loud through G.712."""
    framing = sine_framing(sample_rate)
    padded = np.pad(samples, (0, 2 * framing.frame))
    power = framing.analyse(padded)[1]
    cepstra = scipy.fft.irfft(np.log(power + power.mean(axis=1, keepdims=True) * 1e-5 + 1e-20))
    lags = np.abs(scipy.fft.fftfreq(framing.frame)) * framing.frame / sample_rate
    kept = (2 - 2 * lags / rng.uniform(*_FORMANT_DETAIL)).clip(0, 1)
    envelopes = np.exp(scipy.fft.rfft(cepstra * kept).real)
    envelopes *= (power.sum(axis=1) / envelopes.sum(axis=1))[:, None]
    rise = (scipy.fft.rfftfreq(framing.frame, 1 / sample_rate) / log_uniform(rng, *_CORNERS)) ** rng.uniform(2, 5)
    breath = framing.analyse(white(len(padded), rng))[0] * np.sqrt(envelopes * rise / (1 + rise)).astype(np.float32)
    whisper = framing.synthesise(breath, np.zeros(framing.overlap, np.float32))[: len(samples)]
    before, after = (rms_level(through_channel(each, sample_rate, "g712")) for each in (samples, whisper))
    return whisper * np.float32(amplitude(before - after))
