"""Training speech: made ready for mixing, and heard in noise."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmf.audio import Noise, Speech, active_level, add_noise, resample
from mmf.features.settings import FeatureSettings
from mmf.observation import Observation, observe
from mmf.runtime.seeds import seeded
from mmf.training.augmentation import change_speed, recolour
from mmf.training.settings import Listening
from mmf.units import Decibels, Hertz, Samples, amplitude

USER_SPEEDS = (0.9, 1.0, 1.1)  # at which `mmf train` plays each recording
_PADDING_SECONDS = (0.15, 0.3)
_LEVELS: tuple[Decibels, Decibels] = (-30, -22)
_DITHER: Decibels = -80
NOISY_SNR: Decibels = 25
_LEAST_BACKGROUND_FRAMES = 15  # fewer may be the quiet ends of a trimmed word
_VOICE_SPEEDS = (0.88, 1.16)
_SURROUNDED_SHARE = 0.6
_BACKGROUND_BOOST: Decibels = 6
_DEEPEST_COLOUR: Decibels = 2  # more costs the open benchmark more than it gains on other microphones


@dataclass(frozen=True)
class Example:
    id: str
    words: tuple[str, ...]
    speech: Speech
    speaker: str | None = None


class Heard(NamedTuple):
    example: Example
    observation: Observation


def prepare_speech(
    samples: Samples,
    sample_rate: Hertz,
    rng: np.random.Generator,
    channel: str = "g712",
    name: str = "speech",
    *,
    padded: bool = True,
) -> Speech:
    """As the open benchmark has it: filtered, padded with silence, at −26 ± 4 dBov, and dithered."""
    padding = np.round(rng.uniform(*_PADDING_SECONDS, 2) * sample_rate).astype(int) * padded
    speech = Speech.prepare(np.pad(samples - samples.mean(), padding), sample_rate, channel, name)
    level = rng.uniform(*_LEVELS)
    dither = rng.standard_normal(len(speech.samples), np.float32) * amplitude(_DITHER)
    return Speech(speech.samples * amplitude(level - speech.level) + dither, level)


def at_speeds(
    key: str,
    words: tuple[str, ...],
    samples: Samples,
    sample_rate: Hertz,
    speeds: Iterable[float],
    seed: int,
    speaker: str | None = None,
    *,
    padded: bool = True,
) -> list[Example]:
    """One example for each playing speed: a faster one sounds like a smaller speaker."""
    copies = (resample(samples, sample_rate * speed, sample_rate) for speed in speeds)
    rng = seeded(seed, key)
    return [
        Example(key, words, prepare_speech(copy, sample_rate, rng, name=key, padded=padded), speaker) for copy in copies
    ]


def in_other_voices(
    key: str,
    words: tuple[str, ...],
    samples: Samples,
    sample_rate: Hertz,
    copies: int,
    backgrounds: Sequence[Samples],
    seed: int,
    speaker: str | None = None,
) -> Iterator[Example]:
    """At speeds spread from a large speaker's to a child's, through other microphones, mostly between `backgrounds`.

    Those are the pauses of other recordings, scaled as beside speech of level 1. They teach the silence model breaths
    and clicks, which would otherwise be heard as words.
    """
    rng, (slowest, fastest) = seeded(seed, key), _VOICE_SPEEDS
    for copy in range(copies):
        sound = change_speed(
            samples - samples.mean(), slowest * (fastest / slowest) ** ((copy + rng.random()) / copies)
        )
        if surrounded := rng.random() < _SURROUNDED_SHARE:
            gain = amplitude(active_level(sound, sample_rate) + rng.uniform(0, _BACKGROUND_BOOST))
            before, after = (backgrounds[index] * gain for index in rng.integers(len(backgrounds), size=2))
            sound = np.concatenate((before, sound, after))
        sound = recolour(sound, sample_rate, rng, rng.uniform(0, _DEEPEST_COLOUR))
        yield Example(key, words, prepare_speech(sound, sample_rate, rng, name=key, padded=not surrounded), speaker)


def is_noisy(samples: Samples, settings: FeatureSettings) -> bool:
    """Such a recording is not padded: beside true silence, its background would be learnt as part of its words."""
    heard = observe(samples, settings)
    if heard is None or heard.activity.noise.sum() < _LEAST_BACKGROUND_FRAMES:
        return False
    return heard.activity.snr_db < NOISY_SNR


def hear(
    examples: Iterable[Example], noise: Noise | None, snr_db: Decibels, listening: Listening, rng: np.random.Generator
) -> Iterator[Heard]:
    """Observe each example in the noise, or clean."""
    for example in examples:
        samples = add_noise(example.speech, noise, snr_db, rng).samples if noise else example.speech.samples
        if observation := observe(listening.filtered(samples), listening.features, listening.preprocessing):
            yield Heard(example, observation)
