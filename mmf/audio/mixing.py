"""Aurora-style mixing: the SNR is the active speech level over the noise level, both through G.712.

`Speech` and `Noise` hold the filtering and measuring, so that many mixtures pay for them once.
"""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from mmf.audio.containers import Extent
from mmf.audio.level import active_level_of_parts, level_of_parts, peak_of, rms_level
from mmf.audio.source import AudioArray, AudioFile, AudioInput, Source, open_audio
from mmf.audio.telephone import FILTER_REACH, filtered_parts, through_channel
from mmf.errors import AudioError, SettingError
from mmf.runtime.compiled import compiled
from mmf.units import Decibels, Hertz, Samples, amplitude

_FULL_SCALE = 32767 / 32768
_SILENT: Decibels = -200
_WIDEST_SNR: Decibels = 200
_CROSS_FADE_SECONDS = 0.05
_SEGMENT_DRAWS = 100
_ROUGH_STRIDE = 37
_MOST_REMEMBERED_SAMPLES = 1 << 20
_GAP: Decibels = 50  # a segment this far below its recording is a gap in it, not the noise


@dataclass(frozen=True)
class Speech:
    """Mono speech through the output channel, and its active level through G.712."""

    samples: Samples
    level: Decibels

    @classmethod
    def prepare(cls, samples: Samples, sample_rate: Hertz, channel: str = "none", name: str = "speech") -> Self:
        heard = through_channel(samples, sample_rate, channel)
        weighted = [heard] if channel == "g712" else filtered_parts(samples, sample_rate, "g712")
        return cls(heard, _check_audible(active_level_of_parts(weighted, sample_rate), name))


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

    def segment(self, length: int, rng: np.random.Generator) -> tuple[Samples, Decibels]:
        """A random stretch and its G.712 level. A short recording is looped with a cross-fade."""
        parts, level = self._draw(length, rng)
        return parts[0] if len(parts) == 1 else np.concatenate(parts), level

    def _draw(self, length: int, rng: np.random.Generator) -> tuple[list[Samples], Decibels]:
        heard, weighted, starts = self.samples, self.weighted, len(self.samples) - length + 1
        if starts < 1:
            fade, starts = min(round(_CROSS_FADE_SECONDS * self.sample_rate), len(heard) // 4), len(heard) + 1
            heard, weighted = _period(heard, fade), _period(weighted, fade)
        first, level = _audible_stretch(weighted, starts, length, self.level, rng)
        return _looped(heard, first, length), level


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
    scale = np.float32(min(1, _FULL_SCALE / peak_of(speech.samples + segment)))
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
    check_snr(snr_db)
    voice = open_audio(speech, sample_rate)
    rate, rng = voice.sample_rate, np.random.default_rng(seed)
    prepared = Speech.prepare(voice.mono(), rate, channel, voice.name)
    if remembered := _remembered_noise(noise, rate, channel):
        parts, level = remembered._draw(len(prepared.samples), rng)
    else:
        parts, level = _one_stretch(open_audio(noise, noise_rate or rate), len(prepared.samples), rate, channel, rng)
    return _overlaid(prepared, parts, level, snr_db)


def add_noise_in_place(speech: Speech, noise: Noise, snr_db: Decibels, rng: np.random.Generator) -> Samples:
    """The samples of `add_noise`, written over the speech's own."""
    return _overlaid(speech, *noise._draw(len(speech.samples), rng), snr_db)


def _overlaid(speech: Speech, parts: list[Samples], level: Decibels, snr_db: Decibels) -> Samples:
    """In place, since an hour's copies would be most of the memory."""
    mixed, gain, done = speech.samples, np.float32(amplitude(speech.level - snr_db - level)), 0
    for part in parts:
        _add(mixed[done : (done := done + len(part))], np.ascontiguousarray(part), gain)
    if (peak := peak_of(mixed)) > _FULL_SCALE:
        mixed *= np.float32(_FULL_SCALE / peak)
    return mixed


def _remembered_noise(noise: AudioInput, rate: Hertz, channel: str) -> Noise | None:
    """A short file is prepared once for as long as it stays unchanged, since it mostly serves many mixtures."""
    if not (isinstance(noise, str | os.PathLike) and os.path.isfile(noise)):  # noqa: PTH113 (a Path would cost more)
        return None
    return _prepared_file(Extent.of(os.fspath(noise)), rate, channel)


@lru_cache(maxsize=8)
def _prepared_file(extent: Extent, rate: Hertz, channel: str) -> Noise | None:
    source = AudioFile(extent.file)
    is_short = source.stated_seconds * rate <= _MOST_REMEMBERED_SAMPLES
    return Noise.prepare(source.mono(rate), rate, channel, source.name) if is_short else None


def _one_stretch(
    noise: Source, length: int, rate: Hertz, channel: str, rng: np.random.Generator
) -> tuple[list[Samples], Decibels]:
    """As `Noise` draws it, but one mixture should not pay for copying and filtering the whole of a long recording."""
    if isinstance(noise, AudioArray) and (noise.channels, noise.sample_rate) == (1, rate):
        samples = noise.samples[:, 0]
    else:
        samples = noise.mono(rate)
    if len(samples) <= length or (usual := level_of_parts([samples[::_ROUGH_STRIDE]])) < _SILENT:
        return Noise.prepare(samples, rate, channel, noise.name)._draw(length, rng)
    first, _ = _audible_stretch(samples, len(samples) - length + 1, length, usual, rng)
    before = min(first, margin := round(FILTER_REACH * rate))
    heard, weighted = _heard_and_weighted(samples[first - before : first + length + margin], rate, channel, noise.name)
    return [heard[before : before + length]], level_of_parts([weighted[before : before + length]])


@compiled()
def _add(total: Samples, part: Samples, gain: np.float32) -> None:
    for index in range(len(total)):
        total[index] += gain * part[index]


def _heard_and_weighted(samples: Samples, sample_rate: Hertz, channel: str, name: str) -> tuple[Samples, Samples]:
    weighted = through_channel(samples, sample_rate, "g712")
    _check_audible(level_of_parts([weighted]), name)
    return weighted if channel == "g712" else through_channel(samples, sample_rate, channel), weighted


def _check_audible(level: Decibels, name: str) -> Decibels:
    if level < _SILENT:
        raise AudioError(f"{name}: is digital silence, so no SNR can be set")
    return level


def _audible_stretch(
    samples: Samples, starts: int, length: int, usual: Decibels, rng: np.random.Generator
) -> tuple[int, Decibels]:
    """Its start and its level."""
    for _ in range(_SEGMENT_DRAWS):
        first = int(rng.integers(starts))
        if (level := level_of_parts(_looped(samples, first, length))) > usual - _GAP:
            return first, level
    raise AudioError("the noise recording is almost all silence")


def _period(samples: Samples, fade: int) -> Samples:
    """The recording with its end faded into its start."""
    period = samples[: len(samples) - fade].copy()
    angle = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    period[:fade] = period[:fade] * np.sin(angle) + samples[len(period) :] * np.cos(angle)
    return period


def _looped(period: Samples, first: int, length: int) -> list[Samples]:
    """Views that join to `length` samples from `first` on."""
    first %= len(period)
    return [period[max(first - start, 0) : first + length - start] for start in range(0, first + length, len(period))]
