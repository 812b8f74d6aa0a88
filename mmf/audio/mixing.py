"""Aurora-style mixing: the SNR is the active speech level over the noise level, both through G.712.

`Speech` and `Noise` hold the filtering and measuring, so that many mixtures pay for them once.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mmf.audio.level import active_level, rms_level
from mmf.audio.source import AudioInput, open_audio
from mmf.audio.telephone import FILTER_REACH, through_channel
from mmf.errors import AudioError, SettingError
from mmf.units import Decibels, Hertz, Samples, amplitude

_FULL_SCALE = 32767 / 32768
_SILENT: Decibels = -200
_WIDEST_SNR: Decibels = 200
_CROSS_FADE_SECONDS = 0.05
_SEGMENT_DRAWS = 100
_ROUGH_STRIDE = 37
_GAP: Decibels = 50  # a segment this far below its recording is a gap in it, not the noise


@dataclass(frozen=True)
class Speech:
    """Mono speech through the output channel, and its active level through G.712."""

    samples: Samples
    level: Decibels

    @classmethod
    def prepare(cls, samples: Samples, sample_rate: Hertz, channel: str = "none", name: str = "speech") -> Self:
        heard, weighted = _heard_and_weighted(samples, sample_rate, channel, name)
        return cls(heard, active_level(weighted, sample_rate))


@dataclass(frozen=True)
class Noise:
    """A mono noise recording through the output channel, and through G.712 for measuring."""

    samples: Samples
    weighted: Samples
    level: Decibels
    sample_rate: Hertz

    @classmethod
    def prepare(cls, samples: Samples, sample_rate: Hertz, channel: str = "none", name: str = "noise") -> Self:
        heard, weighted = _heard_and_weighted(samples, sample_rate, channel, name)
        return cls(heard, weighted, rms_level(weighted), sample_rate)

    @classmethod
    def prepare_part(
        cls, samples: Samples, length: int, sample_rate: Hertz, channel: str, name: str, rng: np.random.Generator
    ) -> Self:
        """For one mixture, which should not pay for filtering the whole of a long recording."""
        margin = round(FILTER_REACH * sample_rate)
        if len(samples) <= length + 2 * margin or (usual := rms_level(samples[::_ROUGH_STRIDE])) < _SILENT:
            return cls.prepare(samples, sample_rate, channel, name)
        first, _ = _audible_stretch(samples, length + 2 * margin, usual, rng)
        part = _heard_and_weighted(samples[first : first + length + 2 * margin], sample_rate, channel, name)
        heard, weighted = (each[margin:-margin] for each in part)
        return cls(heard, weighted, rms_level(weighted), sample_rate)

    def segment(self, length: int, rng: np.random.Generator) -> tuple[Samples, Decibels]:
        """A random stretch and its G.712 level. A short recording is looped with a cross-fade."""
        heard, weighted = self.samples, self.weighted
        if len(heard) < length:
            fade = min(round(_CROSS_FADE_SECONDS * self.sample_rate), len(heard) // 4)
            heard, weighted = (_loop(part, length + len(part), fade) for part in (heard, weighted))
        first, level = _audible_stretch(weighted, length, self.level, rng)
        return heard[first : first + length], level


@dataclass(frozen=True)
class Mixture:
    """The two parts of a mixture, as they stand in it."""

    speech: Samples
    noise: Samples

    @property
    def samples(self) -> Samples:
        return self.speech + self.noise

    @property
    def global_snr_db(self) -> Decibels:
        return rms_level(self.speech) - rms_level(self.noise)


def add_noise(speech: Speech, noise: Noise, snr_db: Decibels, rng: np.random.Generator) -> Mixture:
    """Add a random segment of the noise. On overflow both parts are scaled, never clipped."""
    check_snr(snr_db)
    segment, level = noise.segment(len(speech.samples), rng)
    segment = segment * np.float32(amplitude(speech.level - snr_db - level))
    scale = np.float32(min(1, _FULL_SCALE / np.abs(speech.samples + segment).max()))
    return Mixture(speech.samples * scale, segment * scale)


def check_snr(snr_db: Decibels) -> None:
    if not abs(snr_db) <= _WIDEST_SNR:
        raise SettingError(f"the SNR must lie between -{_WIDEST_SNR} and {_WIDEST_SNR} dB, got {snr_db}")


def mix(
    speech: AudioInput,
    noise: AudioInput,
    snr_db: Decibels,
    sample_rate: Hertz | None = None,
    *,
    noise_rate: Hertz | None = None,
    channel: str = "none",
    seed: int | np.random.Generator = 0,
) -> Samples:
    """Return mono noisy speech at the speech's rate and length.

    Each input is a path or an array; `noise_rate` defaults to the speech's rate.
    `channel` filters the output: "none", "g712" or "mirs".
    """
    voice = open_audio(speech, sample_rate)
    rate = voice.sample_rate
    background = open_audio(noise, noise_rate or rate)
    prepared, rng = Speech.prepare(voice.mono(), rate, channel, voice.name), np.random.default_rng(seed)
    part = Noise.prepare_part(background.mono(rate), len(prepared.samples), rate, channel, background.name, rng)
    return add_noise(prepared, part, snr_db, rng).samples


def _heard_and_weighted(samples: Samples, sample_rate: Hertz, channel: str, name: str) -> tuple[Samples, Samples]:
    if len(samples) == 0 or rms_level(weighted := through_channel(samples, sample_rate, "g712")) < _SILENT:
        raise AudioError(f"{name}: is digital silence, so no SNR can be set")
    return weighted if channel == "g712" else through_channel(samples, sample_rate, channel), weighted


def _audible_stretch(samples: Samples, length: int, usual: Decibels, rng: np.random.Generator) -> tuple[int, Decibels]:
    """Its start and its level."""
    for _ in range(_SEGMENT_DRAWS):
        first = int(rng.integers(len(samples) - length + 1))
        if (level := rms_level(samples[first : first + length])) > usual - _GAP:
            return first, level
    raise AudioError("the noise recording is almost all silence")


def _loop(samples: Samples, length: int, fade: int) -> Samples:
    period = samples[: len(samples) - fade].copy()
    angle = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    period[:fade] = period[:fade] * np.sin(angle) + samples[len(period) :] * np.cos(angle)
    return np.resize(period, length)
