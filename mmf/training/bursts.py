"""Brief, loud sounds that recur over a faint background: synthetic barks and knocks, and moments of recorded events.

Recorded events alone hold too few of them, and a network then counts a bark as a high voice and a tick as a consonant.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mmf.training.augmentation import (
    change_speed,
    filtered,
    log_uniform,
    recolour,
    reverberate,
    unit_power,
    wander,
    white,
)
from mmf.training.sounds import Sounds
from mmf.units import Floats, Hertz, Samples, amplitude

_SECONDS, _CYCLE = 6, 2048
Maker = Callable[[], Samples]  # each call gives another take of one sound


def bursts(events: Sounds, count: int) -> Sounds:
    def track(rng: Generator) -> Samples:
        rate, draw = events.sample_rate, rng.random()
        make = _call(rate, rng) if draw < 0.45 else _knock(rate, rng) if draw < 0.75 else _moment(events, rng)
        takes, samples = [unit_power(make()) for _ in range(3)], np.zeros(_SECONDS * rate, np.float32)
        interval, steady, spread = (
            len(takes[0]) + rate * log_uniform(rng, 0.05, 1.3),
            rng.random() < 0.4,
            rng.uniform(0, 6),
        )
        first = int(rng.random() * interval)
        while first < len(samples):
            take = takes[rng.integers(len(takes))][: len(samples) - first]
            samples[first : first + len(take)] += take * amplitude(rng.normal(0, spread))
            first += 1 + int(interval * (1 if steady else rng.gamma(1.5, 0.7)))
        samples = unit_power(reverberate(samples, rate, rng) if rng.random() < 0.65 else samples)
        return samples + unit_power(recolour(white(len(samples), rng), rate, rng, 12)) * amplitude(rng.uniform(-60, -8))

    return Sounds.of_noise(map(track, map(np.random.default_rng, range(count))), events.sample_rate)


def _call(rate: Hertz, rng: Generator) -> Maker:
    """A rough voice, through a mouth that opens and closes."""
    seconds = log_uniform(rng, 0.09, 0.45) if rng.random() < 0.8 else log_uniform(rng, 0.45, 1.5)
    pitch, arch, attack = log_uniform(rng, 150, 1100), rng.uniform(0, 1), rng.uniform(0.2, 0.8)
    jitter, breath, drive = log_uniform(rng, 0.005, 0.15), log_uniform(rng, 0.05, 3), log_uniform(rng, 0.05, 1.5)
    formants = log_uniform(rng, 350, 1300) * np.cumprod([1, *rng.uniform(1.3, 2.3, 4)])
    widths, heights = rng.uniform(0.06, 0.35, 5), 10 ** (np.cumsum([0, *rng.uniform(-13, 4, 4)]) / 20)
    partials = np.arange(1, rate / 3 / pitch) ** -rng.uniform(0.2, 1.5)
    cycle, closing = (
        unit_power(np.fft.irfft(np.r_[0, partials * white(len(partials), rng)], _CYCLE)),
        rng.uniform(0.6, 1),
    )

    def mouth(voice: Samples, scale: float) -> Samples:
        def response(hertz: Floats) -> Floats:
            return (heights / (1 + ((hertz[:, None] / scale / formants - 1) / widths) ** 2)).sum(axis=1)

        return filtered(voice, rate, response)

    def take() -> Samples:
        size = round(seconds * rng.uniform(0.7, 1.3) * rate)
        opening = np.abs(np.sin(np.pi * np.linspace(0, 1, size, dtype=np.float32) ** attack))
        hertz = pitch * 2 ** (arch * (opening - 0.8) + wander(size, rate, rng, 130) * jitter + rng.normal(0, 0.1))
        voice = cycle[(np.cumsum(hertz) * _CYCLE / rate).astype(int) % _CYCLE] + breath * white(size, rng)
        sound = mouth(voice, 1) * opening + mouth(voice, closing) * (1 - opening)
        return np.tanh(drive * unit_power(sound * opening ** rng.uniform(0.5, 4)))

    return take


def _knock(rate: Hertz, rng: Generator) -> Maker:
    """A few quick impacts, each a click and the ringing of the struck thing's modes."""
    decay, pitch, span = log_uniform(rng, 0.002, 0.07), log_uniform(rng, 120, 4000), log_uniform(rng, 0.008, 0.15)
    times, impacts = np.arange(round((7 * decay + 0.02) * rate)) / rate, rng.integers(1, 5)

    def take() -> Samples:
        modes = np.minimum(pitch * 2 ** rng.normal(0, 0.9, (rng.integers(2, 12), 1)), 0.47 * rate)
        ring = unit_power(rng.lognormal(0, 1, len(modes)) @ np.sin(2 * np.pi * modes * times))
        ring += unit_power(recolour(white(len(times), rng), rate, rng, 9)) * amplitude(rng.uniform(-20, 15))
        sound = np.zeros(len(times) + round(span * rate))
        for delay in rng.integers(len(sound) - len(times), size=impacts):
            sound[delay : delay + len(times)] += ring * np.exp(-times / decay) * amplitude(rng.uniform(-20, 0))
        return sound

    return take


def _moment(events: Sounds, rng: Generator) -> Maker:
    """The loudest of one recording, dying away."""
    recording, rate = events[int(rng.integers(len(events)))], events.sample_rate
    first, speed = max(int(np.abs(recording).argmax()) - rate // 50, 0), log_uniform(rng, 0.6, 1.5)
    moment = recording[first : first + round(log_uniform(rng, 0.06, 0.5) * rate)]
    moment = moment * np.hanning(2 * len(moment))[len(moment) :].astype(np.float32)
    return lambda: change_speed(moment, speed * rng.uniform(0.93, 1.07))
