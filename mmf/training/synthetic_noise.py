"""Synthetic noises for training, with a mean square of 1.

`random_noise` is the usual draw, and `speech_like_noise` adds the cases that are hardest to tell from a talker.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft
from numpy.random import Generator

from mmf.training.augmentation import (
    change_speed,
    excerpt,
    filtered,
    log_uniform,
    modulate,
    random_response,
    recolour,
    reverberate,
    unit_power,
    vary_noise,
    wander,
    white,
)
from mmf.units import Floats, Hertz, Samples, Seconds, amplitude

_CYCLE_POINTS = 2048


def coloured_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Steady Gaussian noise, from hiss to rumble."""

    def response(hertz: Floats) -> Floats:
        slope = (1 + hertz / log_uniform(rng, 30, 2000)) ** rng.uniform(-1.3, 0.3)
        return slope * random_response(hertz, rng, rng.uniform(0, 8)) * hertz / (hertz + log_uniform(rng, 5, 200))

    return unit_power(filtered(white(length, rng), sample_rate, response))


def tonal_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """A hum, whine or engine: harmonics of a steady or gliding pitch, over some broad noise."""
    glide = wander(length, sample_rate, rng, log_uniform(rng, 0.3, 4)) * log_uniform(rng, 0.002, 0.4)
    pitch = log_uniform(rng, 30, 300 if rng.random() < 0.8 else 2000) * 2**glide
    tone = unit_power(recolour(harmonics(pitch, sample_rate, rng), sample_rate, rng, 8))
    return unit_power(tone + coloured_noise(length, sample_rate, rng) * amplitude(rng.uniform(-25, 5)))


def impulsive_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Ticks, knocks, bangs or crackle: ringing bursts, at a steady beat or at random."""
    decay = log_uniform(rng, 0.001, 0.08)
    size = round(6 * decay * sample_rate)
    envelope = np.exp(-np.arange(size, dtype=np.float32) / (decay * sample_rate))
    timbre = recolour(white(max(4 * size, sample_rate // 4), rng), sample_rate, rng, 12)
    interval = log_uniform(rng, max(decay, 0.02), 1.5)
    return _scatter(lambda: excerpt(timbre, size, rng) * envelope, interval, length, sample_rate, rng)


def call_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Animal calls and beeps: short, rough, pitched bursts through one resonance."""
    seconds, pitch, arch = log_uniform(rng, 0.07, 0.5), log_uniform(rng, 200, 1200), rng.uniform(0, 0.9)
    roughness, attack = log_uniform(rng, 0.02, 2), rng.uniform(0.3, 1)
    timbre = rng.integers(2**32)

    def call() -> Samples:
        size = round(seconds * rng.uniform(0.7, 1.3) * sample_rate)
        shape = np.abs(np.sin(np.pi * np.linspace(0, 1, size, dtype=np.float32) ** attack))
        jitter = wander(size, sample_rate, rng, 100) * 0.05 * min(roughness, 1) + rng.normal(0, 0.07)
        voiced = harmonics(pitch * 2 ** (arch * (shape - 0.7) + jitter), sample_rate, np.random.default_rng(timbre))
        return (voiced + roughness * white(size, rng)) * shape**2

    calls = _scatter(call, seconds * log_uniform(rng, 1.3, 7), length, sample_rate, rng)
    centre, width = log_uniform(rng, 400, 2000), rng.uniform(0.4, 1.5)

    def resonance(hertz: Floats) -> Floats:
        return random_response(hertz, rng, 5) / (1 + (np.log2((hertz + 1) / centre) / width) ** 4)

    calls = filtered(calls, sample_rate, resonance)
    return unit_power(reverberate(calls, sample_rate, rng) if rng.random() < 0.7 else calls)


def babble(speech: Sequence[Samples], length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Four to twenty voices at once, in a room."""
    crowd = np.zeros(length, np.float32)
    for index in rng.integers(len(speech), size=round(log_uniform(rng, 4, 20))):
        crowd += unit_power(excerpt(speech[index], length, rng)) * amplitude(rng.normal(0, 2))
    return unit_power(recolour(reverberate(crowd, sample_rate, rng), sample_rate, rng, 4))


SYNTHETIC_NOISES: dict[str, Callable[[int, Hertz, Generator], Samples]] = {
    "coloured": coloured_noise,
    "modulated": lambda length, rate, rng: modulate(coloured_noise(length, rate, rng), rate, rng),
    "tonal": tonal_noise,
    "modulated-tonal": lambda length, rate, rng: modulate(tonal_noise(length, rate, rng), rate, rng),
    "impulsive": impulsive_noise,
    "calls": call_noise,
}


def random_noise(
    length: int, sample_rate: Hertz, rng: Generator, recordings: Sequence[Samples] = (), speech: Sequence[Samples] = ()
) -> Samples:
    """One noise or a blend of two: varied `recordings` (45%), babble from `speech` (10%), else synthetic."""

    def layer() -> Samples:
        draw = rng.random()
        if draw < 0.45 and len(recordings):
            return vary_noise(recordings[int(rng.integers(len(recordings)))], length, sample_rate, rng)
        if draw > 0.9 and len(speech):
            return babble(speech, length, sample_rate, rng)
        return SYNTHETIC_NOISES[rng.choice(list(SYNTHETIC_NOISES))](length, sample_rate, rng)

    return layer() if rng.random() < 0.6 else unit_power(layer() + layer() * amplitude(rng.uniform(-20, 0)))


def bark_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Barks and howls: a harsh voice with a sudden onset, through formants that do not move."""
    seconds = log_uniform(rng, 0.12, 0.45) if rng.random() < 0.85 else rng.uniform(0.5, 1.5)
    pitch, arch, breath = log_uniform(rng, 160, 900), rng.uniform(0.1, 1), log_uniform(rng, 0.05, 2)
    attack, jitter, timbre = rng.uniform(0.25, 0.7), log_uniform(rng, 0.005, 0.12), rng.integers(2**32)
    formants = log_uniform(rng, 380, 1100) * np.cumprod([1, *rng.uniform(1.4, 2.3, 3)])
    widths, heights = rng.uniform(0.06, 0.3, 4), 10 ** (np.cumsum([0, *rng.uniform(-14, 3, 3)]) / 20)

    def bark() -> Samples:
        size = round(seconds * rng.uniform(0.7, 1.3) * sample_rate)
        shape = np.abs(np.sin(np.pi * np.linspace(0, 1, size, dtype=np.float32) ** attack))
        octaves = arch * (shape - 0.8) + wander(size, sample_rate, rng, 150) * jitter + rng.normal(0, 0.1)
        voiced = harmonics(pitch * 2**octaves, sample_rate, np.random.default_rng(timbre))
        return (voiced + 2 * breath * white(size, rng)) * shape ** rng.uniform(1.5, 4)

    def tract(hertz: Floats) -> Floats:
        return (heights / (1 + ((hertz[:, None] / formants - 1) / widths) ** 2)).sum(axis=1) * hertz / (hertz + 200)

    barks = _scatter(bark, seconds * log_uniform(rng, 1.2, 8), length, sample_rate, rng)
    return unit_power(reverberate(filtered(barks, sample_rate, tract), sample_rate, rng))


def yelp_noise(speech: Sequence[Samples], length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """One loud syllable, sped up beyond any human voice, roughened and repeated."""
    stretch = excerpt(speech[int(rng.integers(len(speech)))], 2 * sample_rate, rng)
    half = round(rng.uniform(0.12, 0.35) * sample_rate)
    peak = half + int(np.abs(stretch[half:-half]).argmax())
    syllable = unit_power(stretch[peak - half : peak + half] * np.hanning(2 * half).astype(np.float32))
    factor, drive, roughness = rng.uniform(1.7, 2.8), log_uniform(rng, 0.1, 1.5), rng.uniform(0, 0.8)

    def yelp() -> Samples:
        fast = change_speed(syllable, factor * rng.uniform(0.9, 1.1))
        return np.tanh(drive * fast) * (1 + roughness * wander(len(fast), sample_rate, rng, 400))

    yelps = _scatter(yelp, log_uniform(rng, 0.25, 1.5), length, sample_rate, rng)
    return unit_power(recolour(reverberate(yelps, sample_rate, rng), sample_rate, rng))


def distant_talk(speech: Sequence[Samples], length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """A few voices across a hall, heard only through its reverberation."""
    chosen = rng.integers(len(speech), size=rng.integers(2, 6))
    voices = np.sum([unit_power(excerpt(speech[index], length, rng)) for index in chosen], axis=0)
    size = min(round(rng.uniform(0.5, 1.5) * sample_rate), length)
    tail = white(size, rng) * np.logspace(0, -3, size, dtype=np.float32)
    echoes = scipy.fft.irfft(scipy.fft.rfft(voices) * scipy.fft.rfft(tail, length), length)
    return unit_power(recolour(echoes, sample_rate, rng, 4))


def speech_like_noise(
    length: int, sample_rate: Hertz, rng: Generator, recordings: Sequence[Samples], speech: Sequence[Samples]
) -> Samples:
    """Barks, yelps, calls or knocks over a faint background, or a public place with talk and clatter in it."""
    background = vary_noise(recordings[int(rng.integers(len(recordings)))], length, sample_rate, rng)
    draw = rng.random()
    if draw < 0.3:
        talk = (distant_talk if draw < 0.15 else babble)(speech, length, sample_rate, rng)
        clatter = impulsive_noise(length, sample_rate, rng) * amplitude(rng.uniform(-25, -3))
        return unit_power(background + talk * amplitude(rng.uniform(-8, 8)) + clatter)
    if draw < 0.45:
        events = yelp_noise(speech, length, sample_rate, rng)
    else:
        events = (bark_noise if draw < 0.75 else call_noise if draw < 0.83 else impulsive_noise)(
            length, sample_rate, rng
        )
    return unit_power(events + background * amplitude(rng.uniform(-50, -10)))


def harmonics(pitch: Floats, sample_rate: Hertz, rng: Generator) -> Samples:
    """One random cycle, read at a varying pitch."""
    count = int(np.clip(sample_rate / 2 / pitch.max(), 1, _CYCLE_POINTS // 8))
    partials = np.arange(1, count + 1) ** -rng.uniform(0.2, 1.5) * (white(count, rng) + 1j * white(count, rng))
    cycle = unit_power(np.fft.irfft(np.r_[0, partials], _CYCLE_POINTS))
    return cycle[(np.cumsum(pitch, dtype=np.float64) * (_CYCLE_POINTS / sample_rate)).astype(int) % _CYCLE_POINTS]


def _scatter(event: Callable[[], Samples], interval: Seconds, length: int, rate: Hertz, rng: Generator) -> Samples:
    """Events `interval` apart, exactly or on average, over a faint floor."""
    regular, spread = rng.random() < 0.35, rng.uniform(0, 7)
    track = np.zeros(length, np.float32)
    first = int(rng.random() * min(interval * rate, length / 2))
    while first < length:
        burst = event()[: length - first]
        track[first : first + len(burst)] += burst * amplitude(rng.normal(0, spread))
        first += 1 + int(interval * rate * (1 if regular else rng.gamma(1.5, 1 / 1.5)))
    return unit_power(unit_power(track) + coloured_noise(length, rate, rng) * amplitude(rng.uniform(-45, -5)))
