"""Noisy speech at a set global SNR, with the truth that an estimator should find."""

from dataclasses import dataclass

import numpy as np

from mmf.audio import Noise, Speech, rms_level, through_channel
from mmf.units import Decibels, Samples, Seconds, amplitude

PAPER_SNRS = (-5, 0, 5, 10, 15, 20)
PAPER_SILENCE = (3.0, 10.0)

_SETTLED: Seconds = 0.6  # more silence than this changes neither P.56's level nor a filter's output
_TRIM_FRAME: Seconds = 0.02
_TRIM_DEPTH: Decibels = 25


@dataclass(frozen=True)
class Labelled:
    samples: Samples
    global_snr_db: Decibels
    snr_db: Decibels
    speech_fraction: float

    @property
    def targets(self) -> tuple[float, float, float]:
        return self.global_snr_db, self.snr_db, self.speech_fraction


def mix_globally(
    speech: Samples, noise: Noise, channel: str, global_snr_db: Decibels, silence: Seconds, rng: np.random.Generator
) -> Labelled:
    """Share `silence` at random between the ends, and add noise over it all. `noise` is prepared for `channel`."""
    rate, share = noise.sample_rate, rng.random()
    padding = np.rint(np.array([share, 1 - share]) * silence * rate).astype(int)
    near = np.minimum(padding, round(_SETTLED * rate))
    padded = np.pad(speech, near)
    weighted = Speech.prepare(padded, rate, "g712")
    heard = np.pad(weighted.samples if channel == "g712" else through_channel(padded, rate, channel), padding - near)
    segment, noise_level = noise.segment(len(heard), rng)
    gain = rms_level(heard) - rms_level(segment) - global_snr_db
    fraction = 10 ** ((rms_level(weighted.samples) - weighted.level) / 10) * len(padded) / len(heard)
    samples = heard + segment * np.float32(amplitude(gain))
    return Labelled(samples, global_snr_db, weighted.level - noise_level - gain, fraction)


def trim(speech: Samples, sample_rate: int) -> Samples:
    """Cut away the ends of clean speech that lie far below its loudest frame."""
    frame = round(_TRIM_FRAME * sample_rate)
    powers = speech[: len(speech) // frame * frame].reshape(-1, frame).var(axis=1)
    loud = np.flatnonzero(powers >= powers.max() * 10 ** (-_TRIM_DEPTH / 10))
    return speech[loud[0] * frame : (loud[-1] + 1) * frame]
