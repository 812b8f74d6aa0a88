"""The scene simulator: clean speech is put in a room and in noise, and heard through a microphone and a line."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
import soundfile
from numpy.random import Generator

from mmf.audio import channel_gain
from mmf.training.augmentation import change_speed, excerpt, log_uniform, random_response, white
from mmf.training.sounds import Sounds
from mmf.units import Decibels, Floats, Hertz, Samples, amplitude

_POINTS = 512  # of a frequency response
_ROOMS, _RESPONSES = 300, 2000
_BACKWARDS = 0.2  # of the noises
_MP3 = {"format": "MP3", "bitrate_mode": "CONSTANT"}
_MP3_DELAY = 1105  # samples: frames this small have no room for the header that would state it
_CODECS: tuple[dict[str, Any], ...] = (
    *({"format": "WAV", "subtype": each} for each in ("GSM610", "GSM610", "ULAW", "IMA_ADPCM")),
    *(_MP3 | {"compression_level": each} for each in (0.99, 0.99, 0.99, 0.85)),  # 8 and 16 kbit/s
)


class NoiseSource(NamedTuple):
    sounds: Sounds
    share: float
    varied: float = 0.5  # how often it is played at another speed
    fastest: float = 1.4  # of those speeds, and the inverse of the slowest


@dataclass(frozen=True)
class SceneSettings:
    """The shares are of all scenes."""

    snrs_db: tuple[Decibels, Decibels] = (-3, 22)
    clean_snrs_db: tuple[Decibels, Decibels] = (22, 65)
    clean: float = 0.25
    second_noise: float = 0.25
    sudden: float = 0.12  # the noise begins or ends within the scene
    bursts: float = 0.08  # the weight of barks and knocks, beside 1 for all other noises
    room: float = 0.3
    telephone: float = 0.3
    muffled: float = 0.08  # cut off between 4 and 7.5 kHz
    loud_sound: float = 0.05  # up to 45 dB above the speech, where there is least of it
    damaged: float = 0.2  # by a gate, a codec, coarse steps, clipping or a jump in gain
    distorted: bool = True  # if not, only gates and jumps do damage, and a scene's speech shares their gain


class Scene(NamedTuple):
    speech: Samples  # as it stands in the mixture, before any distortion
    mixture: Samples


class Simulator:
    def __init__(self, noises: Sequence[NoiseSource], events: Sounds, settings: SceneSettings | None = None) -> None:
        self.sample_rate, self._settings = events.sample_rate, settings or SceneSettings()
        self._noises, self._events = noises, events
        self._shares = np.array([noise.share for noise in noises]) / sum(noise.share for noise in noises)
        self._hertz = (np.arange(_POINTS) + 0.5) * (self.sample_rate / 2 / _POINTS)

    def __call__(self, speech: Samples, rng: Generator) -> Scene:
        """`speech` has an active level of 0 dB, or is silence."""
        settings, length, rate = self._settings, len(speech), self.sample_rate
        size = 2 * _POINTS * scipy.fft.next_fast_len((length + rate // 4) // (2 * _POINTS) + 1, real=True)
        voice, line = scipy.fft.rfft(speech, size)[:-1], self._line(rng)
        if rng.random() < settings.room:
            voice *= scipy.fft.rfft(_room(rate, int(rng.integers(_ROOMS))), size)[:-1]
        snr_db = rng.uniform(*(settings.clean_snrs_db if rng.random() < settings.clean else settings.snrs_db))
        noise = scipy.fft.rfft(self._noise(length, rng), size)[:-1]
        heard, background = (
            scipy.fft.irfft(self._filtered(spectrum, line, level, rng), size)[:length]
            for spectrum, level in ((voice, None), (noise, amplitude(-snr_db) * (length * size / 2) ** 0.5))
        )
        if rng.random() < settings.sudden:
            background *= _onset(length, rate, rng)[:: rng.choice([1, 1, -1])]
        mixture = heard + background
        if rng.random() < settings.loud_sound:
            self._add_loud_sound(mixture, speech, rng)
        if rng.random() >= settings.damaged:
            return Scene(heard, mixture)
        damages = _DAMAGES if settings.distorted else (_gate, _jump)
        damaged = damages[int(rng.integers(len(damages)))](mixture, rate, rng)
        if not settings.distorted:
            heard *= np.divide(damaged, mixture, out=np.zeros_like(heard), where=mixture != 0)
        return Scene(heard, damaged)

    def _noise(self, length: int, rng: Generator) -> Samples:
        noise = excerpt(_hiss(), length, rng).copy()  # some events are mostly digital silence
        for layer in range(1 + (rng.random() < self._settings.second_noise)):
            sounds, _, varied, fastest = self._noises[rng.choice(len(self._noises), p=self._shares)]
            speed = log_uniform(rng, 1 / fastest, fastest) if rng.random() < varied else 1
            stretch = sounds.excerpt(int(rng.integers(len(sounds))), int(length * speed) + 2, rng)
            stretch = change_speed(stretch, speed)[:length] * np.float32(amplitude(rng.uniform(-15, 0) * layer))
            noise += stretch[::-1] if rng.random() < _BACKWARDS else stretch
        return noise

    def _line(self, rng: Generator) -> Floats:
        draw, settings = rng.random(), self._settings
        if draw < 0.6 * settings.telephone:
            return channel_gain("g712" if rng.random() < 0.7 else "mirs", self._hertz) * (self._hertz < 4000)
        if draw < settings.telephone + settings.muffled:
            edge = rng.uniform(3700, 4000) if draw < settings.telephone else rng.uniform(4000, 7500)
            return np.clip((edge - self._hertz) / 150, 0, 1)
        return np.ones(_POINTS)

    def _filtered(self, spectrum: np.ndarray, line: Floats, norm: float | None, rng: Generator) -> np.ndarray:
        """In a random colour and through the line, with this `norm` through G.712, or the one that it had."""
        bins = spectrum.view(np.float32).reshape(_POINTS, -1)
        power = np.einsum("ij,ij->i", bins, bins) * _telephone_weights(self.sample_rate)
        gain = _response(self.sample_rate, int(rng.integers(_RESPONSES))) * line
        gain *= (norm or power.sum() ** 0.5) / max(power @ gain**2, 1e-30) ** 0.5
        return (bins * gain.astype(np.float32)[:, None]).ravel().view(np.complex64)

    def _add_loud_sound(self, mixture: Samples, speech: Samples, rng: Generator) -> None:
        length = min(int(log_uniform(rng, 0.05, 1) * self.sample_rate), len(mixture) // 2)
        if rng.random() < 0.4:
            sound = np.sin(np.arange(length) * (2 * np.pi * log_uniform(rng, 300, 3500) / self.sample_rate))
        else:
            sound = self._events.excerpt(int(rng.integers(len(self._events))), length, rng)
        first = min(rng.integers(len(mixture) - length, size=8), key=lambda at: np.abs(speech[at : at + length]).sum())
        covers_speech = np.square(speech[first : first + length]).mean() > 0.02
        mixture[first : first + length] += sound * amplitude(rng.uniform(-5, 5 if covers_speech else 45))


@cache
def _hiss() -> Samples:
    return white(1 << 19, np.random.default_rng(0)) * np.float32(0.003)


@cache
def _telephone_weights(sample_rate: Hertz) -> Floats:
    return channel_gain("g712", (np.arange(_POINTS) + 0.5) * (sample_rate / 2 / _POINTS)) ** 2


@cache
def _response(sample_rate: Hertz, number: int) -> Floats:
    rng = np.random.default_rng(number)
    return random_response((np.arange(_POINTS) + 0.5) * (sample_rate / 2 / _POINTS), rng, rng.uniform(0, 7))


@cache
def _room(sample_rate: Hertz, number: int) -> Samples:
    """The direct sound, a few early reflections, and a tail whose high notes die first."""
    rng = np.random.default_rng(number)
    length = round(log_uniform(rng, 0.12, 0.9) * sample_rate)
    decay, tail = np.logspace(0, -3, length), white(length, rng)
    dull = np.convolve(tail, np.hanning(2 * (sample_rate // 4000) + 1), "same")
    response = dull * decay + tail * decay**2
    response[: sample_rate // 400] = 0
    early = rng.integers(sample_rate // 500, sample_rate // 30, size=6)
    response[early] += rng.normal(0, 0.25, 6) * np.linalg.norm(response)
    response *= amplitude(rng.uniform(-16, 4)) / np.linalg.norm(response)
    response[0] = 1
    return (response / np.linalg.norm(response)).astype(np.float32)


def _onset(length: int, sample_rate: Hertz, rng: Generator) -> Floats:
    """A gain that rises to 1, at once or over a moment."""
    rise = (np.arange(length) - rng.integers(length)) / (log_uniform(rng, 0.001, 0.3) * sample_rate)
    return rise.clip(amplitude(rng.uniform(-45, -8)), 1).astype(np.float32)


def _gate(samples: Samples, sample_rate: Hertz, rng: Generator) -> Samples:
    hop = sample_rate // 200
    power = np.add.reduceat(np.square(samples), np.arange(0, len(samples), hop)) / hop
    held = np.convolve(power > amplitude(rng.uniform(-28, -8)) ** 2, np.ones(rng.integers(1, 12)))[: len(power)] > 0
    return samples * np.repeat(np.where(held, 1, rng.choice([0, 0, 0.03])).astype(np.float32), hop)[: len(samples)]


def _coarsen(samples: Samples, _: Hertz, rng: Generator) -> Samples:
    step = np.float32(amplitude(rng.uniform(-30, -8)))
    return np.rint(samples / step) * step


def _clip(samples: Samples, _: Hertz, rng: Generator) -> Samples:
    limit = np.float32(rng.uniform(0.7, 3))
    return samples.clip(-limit, limit)


def _jump(samples: Samples, _: Hertz, rng: Generator) -> Samples:
    place = rng.integers(len(samples))
    return np.concatenate((samples[:place], samples[place:] * np.float32(amplitude(rng.uniform(-35, 25)))))


def _code(samples: Samples, sample_rate: Hertz, rng: Generator) -> Samples:
    """Through a telephone codec or a poor MP3, at 8 kHz."""
    stream, peak = io.BytesIO(), 1.5 * np.abs(samples).max() + np.float32(1e-9)
    codec = _CODECS[rng.integers(len(_CODECS))]
    soundfile.write(stream, change_speed(samples / peak, sample_rate / 8000), 8000, **codec)
    stream.seek(0)
    narrow = soundfile.read(stream, dtype="float32")[0][_MP3_DELAY * (codec["format"] == "MP3") :]
    decoded = change_speed(narrow, 8000 / sample_rate)
    return np.resize(decoded, len(samples)) * peak


_DAMAGES = (_gate, _gate, _gate, _coarsen, _clip, _jump, _jump, _code, _code)
