"""Clips for the second phase of training: more sound events, noise alone, clean speech and unusual voices."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmf.snr.bands import HOP
from mmf.training import augmentation, events
from mmf.training.augmentation import log_uniform
from mmf.training.snr.scenes import HERTZ, SAMPLE_RATE, Scenes, Speaker, spectra_of
from mmf.units import Floats, Samples, Seconds, amplitude

_EVENT_TRACK: Seconds = 6
_EVENTS = 0.4  # the share of the noises
_EVENTS_A_RENEWAL = 3
_SMOOTHING = np.exp(-0.5 * ((HERTZ[:, None] - HERTZ) / 170) ** 2).astype(np.float32)  # hides a voice's harmonics


class HardScenes(Scenes):
    NOISE_ONLY = 0.16
    CLEAN = 0.14
    BRIEF = 0.3
    LOWEST_SNR = -8  # fainter speech cannot be told from a crowd's, and would teach that a crowd is speech
    SHORTEST_TALK = 0.45

    def __init__(self, speakers: Sequence[Speaker], noises: Sequence[Samples], pool: int, rng: Generator) -> None:
        super().__init__(speakers, noises, pool, rng)
        self._events = [self._event_track() for _ in range(pool)]

    def renew(self) -> None:
        super().renew()
        for index in self._rng.integers(len(self._events), size=_EVENTS_A_RENEWAL):
            self._events[index] = self._event_track()

    def _noise_stretch(self, frames: int) -> np.ndarray:
        if self._rng.random() > _EVENTS:
            return super()._noise_stretch(frames)
        track = self._any(self._events)
        return track.take(np.arange(frames) + self._rng.integers(len(track)), axis=0, mode="wrap")

    def _event_track(self) -> np.ndarray:
        rng, length = self._rng, round(_EVENT_TRACK * SAMPLE_RATE)
        if rng.random() < 0.8:
            return spectra_of(events.random_event_noise(length, SAMPLE_RATE, rng))
        return spectra_of(events.event_noise(_impacts(self._any(self._recordings), rng), length, SAMPLE_RATE, rng))

    def _varied_spectra(self, talk: Samples, length: int) -> np.ndarray:
        rng = self._rng
        if rng.random() < 0.5:
            talk = _with_intonation(talk, rng)
        if rng.random() < 0.2:
            talk = augmentation.reverberate(talk, SAMPLE_RATE, rng)
        track = super()._varied_spectra(talk, length)
        if rng.random() < 0.5:
            track = track * _formant_shift(track, log_uniform(rng, 0.8, 1.2))
        if rng.random() < 0.3:
            track = track * augmentation.random_response(HERTZ, rng, 5).astype(np.float32)
        power = np.square(np.abs(track)).sum(axis=1)
        if rng.random() < 0.3:  # a livelier delivery or a noise gate, or else a compressor
            level = np.convolve(power / power.mean(), np.hanning(9) / 4, "same") + 1e-3
            track = track * (level ** rng.uniform(-0.12, 0.3)).astype(np.float32)[:, None]
        return track + _pops(track, rng) if rng.random() < 0.15 else track


def _impacts(recording: Samples, rng: Generator) -> events.Takes:
    """The loudest moments of a recording, cut out and played at another speed."""
    lead, size = SAMPLE_RATE // 100, round(log_uniform(rng, 0.05, 0.4) * SAMPLE_RATE)
    shape = np.minimum(np.arange(size) / lead, np.linspace(1, 0, size) ** rng.uniform(1, 5)).astype(np.float32)
    speed, takes = log_uniform(rng, 0.35, 1.8), []
    for _ in range(rng.integers(1, 5)):
        stretch = augmentation.excerpt(recording, 2 * SAMPLE_RATE, rng)
        first = np.abs(stretch[lead:-size]).argmax()
        takes.append(augmentation.unit_power(augmentation.change_speed(stretch[first : first + size] * shape, speed)))
    return takes, log_uniform(rng, 0.15, 1.3)


def _with_intonation(talk: Samples, rng: Generator) -> Samples:
    """Let the speed waver. Read speech is flat, and would teach that only animals' voices swoop."""
    fine = augmentation.change_speed(talk, 0.5)  # for linear interpolation to be enough
    octaves = augmentation.wander(len(talk), SAMPLE_RATE, rng, rng.uniform(2, 7)) * rng.uniform(0.04, 0.22)
    positions = np.cumsum(2**octaves, dtype=np.float64)
    return np.interp(positions * (len(fine) / positions[-1]), np.arange(len(fine)), fine).astype(np.float32)


def _formant_shift(track: np.ndarray, factor: float) -> Floats:
    """The gain of each cell that moves the formants by `factor`, and leaves the pitch."""
    envelope = np.square(np.abs(track)) @ _SMOOTHING + 1e-12
    source = np.minimum(np.rint(np.arange(len(HERTZ)) / factor).astype(int), len(HERTZ) - 1)
    return np.sqrt(envelope[:, source] / envelope).clip(0.1, 10)


def _pops(track: np.ndarray, rng: Generator) -> np.ndarray:
    """The thumps of breath on a close microphone, at some of the sharpest onsets. They are part of the speech."""
    power = np.square(np.abs(track)).sum(axis=1)
    level = np.log(power + 0.01 * power.mean())
    onsets = (np.roll(level, -2) - level > 2.5) & (rng.random(len(level)) < 0.15)
    decay = np.exp(-np.arange(12) * HOP / log_uniform(rng, 0.01, 0.05))
    response = 1 / (1 + (HERTZ / log_uniform(rng, 40, 200)) ** 2)
    strength = np.sqrt(power.mean()) / np.linalg.norm(response) * amplitude(rng.uniform(-10, 8))
    size = (strength * np.outer(np.convolve(onsets, decay)[: len(level)], response)).astype(np.float32)
    return size * rng.standard_normal((len(track), 2 * len(HERTZ)), np.float32).view(np.complex64)
