"""The regression paper's features, one value each 10 ms: energy, long-term signal variability, pitch and voicing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mmf.audio import resample
from mmf.features.spectrum import power_spectrum
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Hertz, Samples

SAMPLE_RATE: Hertz = 16_000
LTSV_SPANS = (10, 15, 20)  # frames
SUB_BANDS = 8

_WINDOW = np.hamming(400).astype(np.float32)
_HOP, _FFT_SIZE = 160, 512
_FLOOR = 1e-9  # of the mean power; empty bins would otherwise have the entropy of rounding errors

_PITCH_RATE: Hertz = 4_000  # the low harmonics carry the pitch
_PITCH_WINDOW = np.hanning(202)[1:-1].astype(np.float32)  # 50 ms
_PITCH_HOP, _PITCH_FFT_SIZE = 40, 288
_LAGS = np.arange(8, 67)  # 500 to 60 Hz
_OCTAVE_COST = 0.03  # breaks the tie between a period and its multiples
_VOICED = 0.55


@dataclass(frozen=True)
class Contours:
    """The last axis of each is frames."""

    energy: Floats
    ltsv: Floats  # one row for each of LTSV_SPANS
    pitch: Floats  # Hz, and 0 where unvoiced
    voicing: Floats
    band_energy: Floats  # one row a sub-band
    band_ltsv: Floats  # one row a sub-band, over the shortest span

    @classmethod
    def of(cls, samples: Samples) -> Self:
        """From audio at `SAMPLE_RATE`. Energies are relative to their mean, so gain does not matter."""
        samples = samples / (np.abs(samples).max() or 1)
        power = power_spectrum(samples, _WINDOW, _HOP, _FFT_SIZE)[:, :-1]
        power = power / (power.mean() or 1) + np.float32(_FLOOR)
        band_energy = _band_means(power)
        deviations = [entropy - entropy.mean(axis=1, keepdims=True) for entropy in bin_entropies(power, LTSV_SPANS)]
        ltsv = np.array([np.einsum("tk,tk->t", each, each) for each in deviations]) / power.shape[1]
        band_ltsv = np.maximum(_band_means(deviations[0] ** 2) - _band_means(deviations[0]) ** 2, 0)
        pitch, voicing = (_fit(contour, len(power)) for contour in pitch_and_voicing(samples))
        return cls(band_energy.mean(axis=0), ltsv, pitch, voicing, band_energy, band_ltsv)


def bin_entropies(power: Floats, spans: Iterable[int]) -> Iterator[Floats]:
    """For each span, (frames, bins): the entropy of each bin's power over its last `span` frames.

    The first frames repeat the first whole span's value.
    """
    weighted = power * np.log(power)
    for span in spans:
        totals, weighted_totals = (_running_sums(values, min(span, len(power))) for values in (power, weighted))
        yield np.log(totals) - weighted_totals / totals


def pitch_and_voicing(samples: Samples) -> tuple[Floats, Floats]:
    """By the autocorrelation of 50 ms frames over that of their window. Voicing is the height of its peak."""
    import scipy.fft  # slow to load, and the default estimator does without

    low = resample(samples, SAMPLE_RATE, _PITCH_RATE)
    emphasised = np.pad(low[1:] - np.float32(0.9) * low[:-1], len(_PITCH_WINDOW) // 4)  # rumble correlates at any lag
    correlation = scipy.fft.irfft(power_spectrum(emphasised, _PITCH_WINDOW, _PITCH_HOP, _PITCH_FFT_SIZE))
    taper = np.correlate(_PITCH_WINDOW, _PITCH_WINDOW, "full")[len(_PITCH_WINDOW) - 1 :]
    heights = correlation[:, _LAGS] / (correlation[:, :1] + np.float32(1e-20)) * (taper[0] / taper[_LAGS])
    best = (heights - _OCTAVE_COST * np.log2(_LAGS, dtype=np.float32)).argmax(axis=1)
    voicing = heights[np.arange(len(best)), best].clip(0, 1)
    return np.where(voicing > _VOICED, _PITCH_RATE / _LAGS[best], 0).astype(np.float32), voicing


def _band_means(values: Floats) -> Floats:
    width = values.shape[1] // SUB_BANDS
    return (values.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(-1, SUB_BANDS).T


def _fit(contour: Floats, frames: int) -> Floats:
    return contour[np.minimum(np.arange(frames), len(contour) - 1)]


@compiled()
def _running_sums(values: Floats, span: int) -> Floats:
    sums, running = np.empty_like(values), np.zeros(values.shape[1])
    for frame in range(len(values)):
        newest, oldest, target = values[frame], values[max(frame - span + 1, 0)], sums[frame]
        for index in range(len(running)):
            running[index] += newest[index]
            target[index] = running[index]
        if frame >= span - 1:
            for index in range(len(running)):
                running[index] -= oldest[index]
    sums[: span - 1] = sums[span - 1]
    return sums
