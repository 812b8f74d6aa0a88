"""An endless supply of noisy clips for the default estimator, as band powers with their true parts.

Making a varied voice or noise costs far more than mixing two spectra. So pools of spectra are mixed in ever new
pairs, and are renewed a little at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mmf.audio import active_level, channel_gain, rms_level
from mmf.features.spectrum import spectrum
from mmf.runtime.compiled import compiled
from mmf.snr.bands import BANDS, BIN_HERTZ, EDGES, FRAMES_A_STEP, HOP, TELEPHONE, window
from mmf.training import augmentation, synthetic_noise
from mmf.training.augmentation import log_uniform
from mmf.units import Decibels, Floats, Hertz, Integers, Samples, Seconds, amplitude

SAMPLE_RATE: Hertz = 16_000
CLEAN_SNR: Decibels = 40  # recorded speech has a background of its own, so nothing is labelled cleaner
Speaker = Sequence[Samples]

_TRACK: Seconds = 18
_LONGEST_CLIP: Seconds = 17
HERTZ = np.arange(EDGES[-1]) * BIN_HERTZ
_RESPONSES = 1024
_PAUSE_SEARCH = 12  # frames
_SPEECH_LIKE = 0.3


@dataclass(frozen=True)
class Clips:
    """The powers are (clips, frames, BANDS)."""

    mixture: Floats
    speech: Floats
    noise: Floats
    activity: Floats  # the share of each clip in which speech is active by P.56; 0 without speech


class Scenes:
    NOISE_ONLY = 0.06  # shares of the clips
    CLEAN = 0.06
    BRIEF = 0.1  # the share of the draws whose clips may be as short as one word
    LOWEST_SNR: Decibels = -15
    SHORTEST_TALK: Seconds = 0.7

    def __init__(self, speakers: Sequence[Speaker], noises: Sequence[Samples], pool: int, rng: Generator) -> None:
        """Audio is at `SAMPLE_RATE`. `pool` tracks each of speech and noise are held, at 2.3 MB a track."""
        self._speakers, self._recordings, self._rng = speakers, noises, rng
        self._voices = [np.concatenate(speaker) for speaker in speakers]
        self._shares = np.array([len(voice) for voice in self._voices]) / sum(map(len, self._voices))
        self._speech = [self._speech_track() for _ in range(pool)]
        self._noise = [self._noise_track() for _ in range(pool)]
        self._colours = np.array(
            [augmentation.random_response(HERTZ, rng, rng.uniform(0, 4)) for _ in range(_RESPONSES)], np.float32
        )
        self._channels = np.array([_channel(rng) for _ in range(_RESPONSES)], np.float32)

    def renew(self) -> None:
        """Replace one track."""
        index = self._rng.integers(len(self._noise))
        if self._rng.random() < 0.35:
            self._speech[index] = self._speech_track()
        else:
            self._noise[index] = self._noise_track()

    def draw(self, seconds: Seconds) -> Clips:
        """Clips of one random length, about `seconds` in all."""
        shortest = 0.3 if self._rng.random() < self.BRIEF else 1.2
        length = log_uniform(self._rng, shortest, _LONGEST_CLIP)
        frames = FRAMES_A_STEP * round(length / HOP / FRAMES_A_STEP)
        clips = [self._clip(frames) for _ in range(max(2, round(seconds / max(length, 1.5))))]
        return Clips(*(np.array(part, np.float32) for part in zip(*clips, strict=True)))

    def _clip(self, frames: int) -> tuple[Floats, Floats, Floats, float]:
        rng = self._rng
        talk, onset = self._talk(frames)
        first, second = (self._noise_stretch(frames) for _ in range(2))
        blend = amplitude(rng.uniform(-20, 0)) if rng.random() < 0.3 else 0
        gains = self._colours[rng.integers(_RESPONSES, size=3)] * self._any(self._channels)
        gains[2] *= blend
        speech, noise, cross = _band_products(talk, onset, first, second if blend else first, gains, EDGES)
        if rng.random() < 0.15:
            drift = _level_change(frames, rng)
            noise, cross = noise * drift**2, cross * drift
        noise += 1e-12
        if rng.random() < self.NOISE_ONLY or not speech.any():
            return noise, np.zeros_like(speech), noise, 0
        weights = TELEPHONE if rng.random() < 0.3 else np.ones(BANDS, np.float32)
        gain = np.sqrt((speech @ weights).sum() / (noise @ weights).sum()) * amplitude(-self._snr())
        noise *= gain**2
        mixture = np.maximum(speech + noise + 2 * gain * cross, 0)
        background = speech.mean(axis=0) * 10 ** (-CLEAN_SNR / 10)
        return mixture, speech, noise + background, activity(speech @ TELEPHONE)

    def _noise_stretch(self, frames: int) -> np.ndarray:
        return augmentation.excerpt(self._any(self._noise), frames, self._rng)

    def _snr(self) -> Decibels:
        draw = self._rng.random()
        if draw < self.CLEAN:
            return 80
        return self._rng.uniform(self.LOWEST_SNR, 40) if draw < self.CLEAN + 0.29 else self._rng.uniform(-8, 23)

    def _talk(self, frames: int) -> tuple[np.ndarray, int]:
        """A stretch of speech and the frame at which it starts: filling the clip, padded a little, or mostly absent."""
        rng, (track, loudness) = self._rng, self._any(self._speech)
        layout = rng.random()
        if layout < 0.35 or frames * HOP < 1:
            length = frames
        elif layout < 0.7:
            length = frames - round(rng.uniform(0, min(1, frames * HOP / 2)) / HOP)
        else:
            length = round(log_uniform(rng, self.SHORTEST_TALK / HOP, frames))
        first = int(rng.integers(len(track) - length + 1))
        last = first + length
        if length < frames:  # words do not start abruptly out of silence
            first += int(loudness[first : first + _PAUSE_SEARCH].argmin())
            last -= int(loudness[last - _PAUSE_SEARCH : last][::-1].argmin())
        if loudness[first:last].mean() < 0.05 * loudness.mean():  # only a pause
            return self._talk(frames)
        return track[first:last], int(rng.integers(frames - (last - first) + 1))

    def _speech_track(self) -> tuple[np.ndarray, Floats]:
        rng = self._rng
        speaker = self._speakers[rng.choice(len(self._shares), p=self._shares)]
        length, longest_pause = round(_TRACK * SAMPLE_RATE), rng.uniform(0, 0.3) * SAMPLE_RATE
        parts: list[Samples] = []
        higher = rng.uniform(1, 1.2) if rng.random() < 0.12 else 1  # towards a child's voice
        needed = round(1.2 * higher * length)  # room for speeding up
        while sum(map(len, parts)) < needed:
            parts += [self._any(speaker), np.zeros(round(rng.random() * longest_pause), np.float32)]
        talk = augmentation.change_speed(np.concatenate(parts)[:needed], higher)
        track = self._varied_spectra(talk, length)
        return track, np.square(np.abs(track[:, 8:110])).sum(axis=1)

    def _varied_spectra(self, talk: Samples, length: int) -> np.ndarray:
        varied = augmentation.vary_speech(talk, SAMPLE_RATE, self._rng)
        if self._rng.random() < 0.04:
            limit = np.abs(varied).max() * self._rng.uniform(0.15, 0.6)
            varied = varied.clip(-limit, limit)
        return spectra_of(augmentation.unit_power(varied[:length]))

    def _noise_track(self) -> np.ndarray:
        length = round(_TRACK * SAMPLE_RATE)
        make = synthetic_noise.speech_like_noise if self._rng.random() < _SPEECH_LIKE else synthetic_noise.random_noise
        return spectra_of(make(length, SAMPLE_RATE, self._rng, self._recordings, self._voices))

    def _any(self, options: Sequence | np.ndarray) -> Any:
        return options[int(self._rng.integers(len(options)))]


def activity(powers: Floats) -> float:
    """P.56's activity factor, from the power of each frame."""
    # Alternating with zeros gives these stand-in samples the ratio of mean to RMS that a waveform has.
    stand_in = np.zeros(2 * len(powers), np.float32)
    stand_in[::2] = np.sqrt(2 * powers)
    return 10 ** ((rms_level(stand_in) - active_level(stand_in, round(2 / HOP))) / 10)


def spectra_of(samples: Samples) -> np.ndarray:
    taper = window(SAMPLE_RATE)
    spectra = spectrum(samples - samples.mean(), taper, len(taper) // 2, len(taper))
    spectra[:, 0] *= np.sqrt(0.5)  # as in `band_powers`
    return spectra


def _channel(rng: Generator) -> Floats:
    """Wide-band, a telephone filter, 8 kHz sampling, or other band limits."""
    draw = rng.random()
    if draw < 0.4:
        return np.ones_like(HERTZ)
    if draw < 0.7:
        return channel_gain("g712" if draw < 0.63 else "mirs", HERTZ)
    top = 3900 if draw < 0.87 else rng.uniform(3000, 7800)
    bottom = 1e-3 if draw < 0.82 else log_uniform(rng, 20, 400)
    return np.clip((top + 100 - HERTZ) / 300, 0, 1) * (HERTZ + 8) ** 2 / ((HERTZ + 8) ** 2 + bottom**2)


def _level_change(frames: int, rng: Generator) -> Floats:
    """A noise that swells, starts or stops: a column of amplitudes."""
    times = np.sort(rng.uniform(0, frames, 4))
    levels = rng.normal(0, log_uniform(rng, 2, 12), 4)
    return (10 ** (np.interp(np.arange(frames), times, levels) / 20)).astype(np.float32)[:, None]


@compiled(fastmath=True)
def _band_products(
    talk: np.ndarray, onset: int, first: np.ndarray, second: np.ndarray, gains: Floats, edges: Integers
) -> Floats:
    """(3, frames, bands): the speech's power, that of two noises together, and the real part of their product."""
    products = np.zeros((3, len(first), len(edges) - 1), np.float32)
    silence = np.zeros(first.shape[1], np.complex64)
    for frame in range(len(first)):
        spoken = talk[frame - onset] if onset <= frame < onset + len(talk) else silence
        one, other = first[frame], second[frame]
        for band in range(len(edges) - 1):
            speech = noise = cross = np.float32(0)
            for index in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                speech_real = spoken[index].real * gains[0, index]
                speech_imaginary = spoken[index].imag * gains[0, index]
                noise_real = one[index].real * gains[1, index] + other[index].real * gains[2, index]
                noise_imaginary = one[index].imag * gains[1, index] + other[index].imag * gains[2, index]
                speech += speech_real * speech_real + speech_imaginary * speech_imaginary
                noise += noise_real * noise_real + noise_imaginary * noise_imaginary
                cross += speech_real * noise_real + speech_imaginary * noise_imaginary
            products[0, frame, band], products[1, frame, band], products[2, frame, band] = speech, noise, cross
    return products
