"""Synthetic sound events for training: knocks, chimes, animal calls, rustles, beeps and revving engines.

They are loud and brief, or pitched, which a model that knows only steady noise takes for speech. All audio is mono
float32 at any sample rate, and all chance comes from `rng`.
"""

from collections.abc import Callable
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from mmf.training.augmentation import (
    excerpt,
    filtered,
    log_uniform,
    random_response,
    recolour,
    reverberate,
    unit_power,
    wander,
    white,
)
from mmf.training.synthetic_noise import coloured_noise, harmonics, tonal_noise
from mmf.units import Floats, Hertz, Samples, Seconds, amplitude

# A few takes of one sound, and the usual time from the start of one to the next.
Takes: TypeAlias = tuple[list[Samples], Seconds]

_LONGEST_TAKE: Seconds = 2.5


def random_event_noise(length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """One kind of event, repeated, over a background that is anything from plain to inaudible. Mean square 1."""
    kinds, shares = zip(*EVENTS.values(), strict=True)
    return event_noise(kinds[rng.choice(len(kinds), p=shares)](sample_rate, rng), length, sample_rate, rng)


def event_noise(sound: Takes, length: int, sample_rate: Hertz, rng: Generator) -> Samples:
    """Play the takes in turn at a steady beat, in bouts, or at random, in a room and over a background."""
    (takes, interval), rhythm, spread = sound, rng.random(), log_uniform(rng, 0.5, 6)
    if rng.random() < 0.65:
        takes = _in_a_room(takes, sample_rate, rng)
    track = np.zeros(length, np.float32)
    first = int(rng.random() * min(interval * sample_rate, length / 2))
    for turn in count():
        if first >= length:
            break
        take = takes[turn % len(takes)][: length - first]
        track[first : first + len(take)] += take * amplitude(rng.normal(0, spread))
        pause = rng.uniform(2, 7) if rng.random() < 0.3 else rng.uniform(0.8, 1.2)
        first += 1 + int(interval * sample_rate * (1 if rhythm < 0.4 else pause if rhythm < 0.75 else rng.gamma(1.5)))
    background = (tonal_noise if rng.random() < 0.25 else coloured_noise)(length, sample_rate, rng)
    level = rng.uniform(-65, -25) if rng.random() < 0.45 else rng.uniform(-25, 3)
    return unit_power(unit_power(track) + background * amplitude(level))


def knocks(sample_rate: Hertz, rng: Generator) -> Takes:
    """A struck object or a mechanism: a few quick impacts, which ring in the object's modes."""
    decay, pitch = log_uniform(rng, 0.002, 0.07), log_uniform(rng, 120, 4000)
    impacts, span = rng.integers(1, 6), log_uniform(rng, 0.008, 0.15)
    times = _times(min(7 * decay + 0.02, 0.4), sample_rate)

    def knock() -> Samples:
        ring = _modes(pitch * 2 ** rng.normal(0, 0.9, rng.integers(2, 14)), decay, times, sample_rate, rng)
        for fading in (decay / 3, 2 * decay):  # the click, then the rattle
            burst = recolour(white(len(times), rng), sample_rate, rng, 9) * np.exp(-times / fading)
            ring += unit_power(burst) * amplitude(rng.uniform(-25, 8))
        sound = np.zeros(len(ring) + round(span * sample_rate), np.float32)
        for delay in rng.integers(len(sound) - len(ring), size=impacts):
            sound[delay : delay + len(ring)] += ring * amplitude(rng.uniform(-20, 0))
        return unit_power(sound)

    return [knock() for _ in range(rng.integers(1, 4))], log_uniform(rng, 0.1, 1.3)


def chimes(sample_rate: Hertz, rng: Generator) -> Takes:
    """Bells, crockery and plucked strings: partials that ring on."""
    decay, pitch = log_uniform(rng, 0.05, 0.7), log_uniform(rng, 130, 2500)
    times, ranks = _times(5 * decay, sample_rate), np.arange(1, rng.integers(3, 10))
    ratios = ranks if rng.random() < 0.4 else ranks ** rng.uniform(0.7, 1.6) * rng.uniform(0.85, 1.15, len(ranks))
    notes = pitch * 2 ** (rng.integers(-6, 7, rng.integers(1, 4)) / 12)
    return [_modes(note * ratios, decay, times, sample_rate, rng) for note in notes], log_uniform(rng, 0.15, 1.5)


def animal_calls(sample_rate: Hertz, rng: Generator) -> Takes:
    """Barks, growls and cries: a rough voice through a mouth that opens and closes."""
    seconds = log_uniform(rng, 0.09, 0.4) if rng.random() < 0.7 else log_uniform(rng, 0.4, 1.8)
    pitch = log_uniform(rng, 220, 1100) if rng.random() < 0.8 else log_uniform(rng, 50, 220)
    arch, slope, jitter = rng.uniform(0, 1), rng.normal(0, 0.3), log_uniform(rng, 0.004, 0.15)
    breath, rasp, attack = log_uniform(rng, 0.03, 3), rng.uniform(0, 1) ** 2, rng.uniform(0.2, 0.9)
    formants = log_uniform(rng, 350, 1300) * np.cumprod([1, *rng.uniform(1.3, 2.2, 4)])
    widths, heights = rng.uniform(0.06, 0.35, 5), 10 ** (np.cumsum([0, *rng.uniform(-12, 4, 4)]) / 20)
    closing, drive, timbre = rng.uniform(0.55, 1), log_uniform(rng, 0.05, 1.5), rng.integers(2**32)

    def mouth(voice: Samples, scale: float) -> Samples:
        def response(hertz: Floats) -> Floats:
            return (heights / (1 + ((hertz[:, None] / scale / formants - 1) / widths) ** 2)).sum(axis=1)

        return filtered(voice, sample_rate, response)

    def call() -> Samples:
        progress = np.linspace(0, 1, round(seconds * rng.uniform(0.7, 1.3) * sample_rate), dtype=np.float32)
        size, opening = len(progress), np.abs(np.sin(np.pi * progress**attack))
        octaves = arch * (opening - 0.8) + slope * (progress - 0.5) + rng.normal(0, 0.12)
        octaves += wander(size, sample_rate, rng, 120) * jitter + wander(size, sample_rate, rng, 8) * 0.04
        hertz = pitch * 2**octaves
        voice = harmonics(hertz, sample_rate, np.random.default_rng(timbre)) + breath * white(size, rng)
        voice *= 1 + rasp * np.sin(np.cumsum(hertz) * (2 * np.pi / rng.integers(2, 6) / sample_rate))  # subharmonics
        scale = rng.uniform(0.92, 1.08)
        sound = mouth(voice, scale) * opening + mouth(voice, scale * closing) * (1 - opening)
        return unit_power(np.tanh(drive * unit_power(sound * opening ** rng.uniform(0.5, 3))))

    return [call() for _ in range(3 if seconds < 0.5 else 2)], seconds * log_uniform(rng, 1.2, 5)


def rustles(sample_rate: Hertz, rng: Generator) -> Takes:
    """Scrapes, splashes and footsteps: bursts of grainy noise."""
    seconds, attack = log_uniform(rng, 0.06, 1.2), log_uniform(rng, 0.15, 1.5)
    grains, roughness = log_uniform(rng, 8, 400), rng.uniform(0, 1.5)
    timbre = recolour(coloured_noise(2 * sample_rate, sample_rate, rng), sample_rate, rng, 8)

    def rustle() -> Samples:
        size = round(seconds * rng.uniform(0.6, 1.4) * sample_rate)
        shape = np.sin(np.pi * np.linspace(0, 1, size, dtype=np.float32) ** attack) ** 2
        grain = np.exp(roughness * wander(size, sample_rate, rng, grains))
        return unit_power(excerpt(timbre, size, rng) * shape * grain)

    return [rustle() for _ in range(4)], seconds * log_uniform(rng, 1, 5)


def beeps(sample_rate: Hertz, rng: Generator) -> Takes:
    """Alarms, horns, sirens and birds: a tone that holds, sweeps or warbles."""
    times, pitch = _times(log_uniform(rng, 0.04, 1.5), sample_rate), log_uniform(rng, 250, 0.3 * sample_rate)
    depth, warble = rng.choice([0, log_uniform(rng, 0.02, 0.7)]), log_uniform(rng, 0.5, 25)
    edges = np.minimum(1, np.minimum(times, times[::-1]) / log_uniform(rng, 0.002, 0.05))

    def beep() -> Samples:
        octaves = depth * np.sin(2 * np.pi * (warble * times + rng.random())) + rng.normal(0, 0.15)
        return unit_power(harmonics(pitch * 2**octaves, sample_rate, rng) * edges)

    return [beep() for _ in range(rng.integers(1, 3))], float(times[-1]) * log_uniform(rng, 1.1, 4)


def engines(sample_rate: Hertz, rng: Generator) -> Takes:
    """A motor or power tool that revs and idles: louder as it speeds up, through a body with fixed resonances."""
    times = _times(_LONGEST_TAKE, sample_rate)
    size, idle, reach = len(times), log_uniform(rng, 25, 200), rng.uniform(0.2, 2)
    hiss, swell, pace = log_uniform(rng, 0.05, 1.5), rng.uniform(0, 22), log_uniform(rng, 0.7, 5)
    brightness, (body, timbre) = rng.uniform(-0.5, 0.9), rng.integers(2**32, size=2)

    def resonances(hertz: Floats) -> Floats:
        return random_response(hertz, np.random.default_rng(body), 8) * hertz / (hertz + 150)

    def run() -> Samples:
        throttle = (1 + np.tanh(1.5 * wander(size, sample_rate, rng, pace))) / 2
        throttle *= np.minimum(1, np.minimum(times, times[::-1]) / 0.25)
        hertz = idle * 2 ** (reach * throttle + 0.015 * wander(size, sample_rate, rng, 30))
        firing = harmonics(hertz, sample_rate, np.random.default_rng(timbre))
        firing[1:] -= brightness * firing[:-1]
        sound = unit_power(firing) * (1 + hiss * white(size, rng)) * 10 ** (swell * throttle / 20)
        return unit_power(filtered(sound, sample_rate, resonances))

    return [run(), run()], _LONGEST_TAKE


# Each kind, and its share of the draws.
EVENTS: dict[str, tuple[Callable[[Hertz, Generator], Takes], float]] = {
    "knocks": (knocks, 0.32),
    "chimes": (chimes, 0.08),
    "animal calls": (animal_calls, 0.28),
    "rustles": (rustles, 0.1),
    "beeps": (beeps, 0.07),
    "engines": (engines, 0.15),
}


def _times(seconds: Seconds, sample_rate: Hertz) -> Floats:
    return np.arange(round(min(seconds, _LONGEST_TAKE) * sample_rate), dtype=np.float32) / sample_rate


def _modes(hertz: Floats, decay: Seconds, times: Floats, sample_rate: Hertz, rng: Generator) -> Samples:
    """Damped sinusoids, each with its own strength and about `decay` to fade."""
    audible = np.minimum(hertz, 0.47 * sample_rate).astype(np.float32)[:, None]
    fading, strengths = np.exp(0.6 * white(2 * len(hertz), rng)).reshape(2, -1)
    return unit_power(strengths**2 @ (np.sin(2 * np.pi * audible * times) * np.exp(-times / decay / fading[:, None])))


def _in_a_room(takes: list[Samples], sample_rate: Hertz, rng: Generator) -> list[Samples]:
    room = rng.integers(2**32)
    return [
        reverberate(np.pad(take, (0, sample_rate // 2)), sample_rate, np.random.default_rng(room)) for take in takes
    ]
