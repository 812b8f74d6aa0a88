"""The open benchmark's clean strings beside a loud sound or a louder talker, and with digital silence in their pauses.

The loud sounds are synthetic. Each stands before or after the string, and its level is that of its loudest 0.1 s.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import lfilter

from mmf.audio import through_channel
from mmf.audio.level import rms_level
from mmf.corpora import digits
from mmf.corpora.digits import SAMPLE_RATE
from mmf.corpora.location import corpus_folder
from mmf.enhancement import enhance
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.recognition.recognizer import Recognizer
from mmf.runtime.seeds import seeded
from mmf.scoring import score
from mmf.snr import estimate_snr
from mmf.training.speech import Example
from mmf.units import Decibels, Samples, amplitude

_HISS: Decibels = -80  # the benchmark's dither, which goes on under the sound
_GATE_HOLD = SAMPLE_RATE // 50


class Disturbed(NamedTuple):
    text: str
    samples: Samples
    speech: slice  # where the string lies; of two, the softer


Disturbance = Callable[[Example, Example, Generator], Disturbed]  # from a string and another talker's


def tone(rng: Generator) -> Samples:
    return np.sin(2 * np.pi * rng.uniform(400, 2500) * _times(rng.uniform(0.15, 0.8)))


def ring(rng: Generator) -> Samples:
    """Two bursts of a ringing tone of North America or Britain, or of a telephone's warble."""
    times = _times(0.4)
    if (kind := rng.integers(3)) < 2:
        burst = np.sin(2 * np.pi * np.outer(times, ((440, 480), (400, 450))[kind])).sum(axis=1)
    else:
        burst = np.sin(2 * np.pi * np.cumsum(np.where(times * 16 % 1 < 0.5, 1000, 1300)) / SAMPLE_RATE)
    return np.concatenate((burst, np.zeros(SAMPLE_RATE // 5), burst))


def slam(rng: Generator) -> Samples:
    """Noise, from white to dull, that starts at once and dies away."""
    times = _times(0.6)
    noise = lfilter([1], [1, -rng.uniform(0, 0.95)], rng.standard_normal(len(times)))
    return noise * np.exp(-times / rng.uniform(0.02, 0.12))


def beside_sound(
    make: Callable[[Generator], Samples], above: Decibels, example: Example, _other: Example, rng: Generator
) -> Disturbed:
    sound = through_channel(np.pad(make(rng), SAMPLE_RATE // 10).astype(np.float32), SAMPLE_RATE, "g712")
    loudest = np.sqrt(uniform_filter1d(np.square(sound), SAMPLE_RATE // 10).max())
    sound = sound * (amplitude(example.speech.level + above) / loudest)
    return _joined(example, (), sound + rng.standard_normal(len(sound)) * amplitude(_HISS), rng)


def beside_talker(above: Decibels, example: Example, other: Example, rng: Generator) -> Disturbed:
    louder = other.speech.samples * amplitude(example.speech.level + above - other.speech.level)
    return _joined(example, other.words, louder, rng)


def gated(below: Decibels, example: Example, _other: Example, _rng: Generator) -> Disturbed:
    """Zeros wherever no sample within 10 ms comes within `below` of the highest."""
    samples = example.speech.samples
    envelope = maximum_filter1d(np.abs(samples), _GATE_HOLD)
    return _alone(example, samples * (envelope > envelope.max() * amplitude(-below)))


def quantised(bits: int, example: Example, _other: Example, _rng: Generator) -> Disturbed:
    """The highest sample is at full scale."""
    step = np.abs(example.speech.samples).max() / 2 ** (bits - 1)
    return _alone(example, np.round(example.speech.samples / step) * step)


DISTURBANCES: dict[str, Disturbance] = {
    "none": lambda example, _other, _rng: _alone(example, example.speech.samples),
    **{
        f"{make.__name__}, {above} dB above": partial(beside_sound, make, above)
        for make in (tone, ring, slam)
        for above in (0, 10, 20, 30, 40)
    },
    **{f"a talker {above} dB louder": partial(beside_talker, above) for above in (10, 20, 30)},
    **{f"a gate {below} dB below the peak": partial(gated, below) for below in (40, 30)},
    "6-bit samples": partial(quantised, 6),
}


def disturbed(examples: Sequence[Example], name: str) -> Iterator[Disturbed]:
    """Each string under one of `DISTURBANCES`."""
    for position, example in enumerate(examples):
        yield DISTURBANCES[name](example, examples[position - len(examples) // 2], seeded(0, example.id))


def word_error_rate(recognizer: Recognizer, trials: Sequence[Disturbed]) -> float | None:
    texts = [recognizer.recognize(each.samples, SAMPLE_RATE).text for each in trials]
    return score([each.text for each in trials], texts).wer


def enhancement_loss(trial: Disturbed) -> Decibels:
    """How much `enhance` takes from the string."""
    return rms_level(trial.samples[trial.speech]) - rms_level(enhance(trial.samples, SAMPLE_RATE)[trial.speech])


@dataclass(frozen=True)
class DisturbancesRecipe:
    methods: Annotated[tuple[str, ...], Field(min_length=1)] = ("paper", "best")
    database: Path | None = None  # by default, the bundled one
    split: digits.Split = "test"


def run(recipe: DisturbancesRecipe, _runner: Runner, report: Report) -> None:
    examples, rows = digits.test_examples(corpus_folder("an4"), recipe.split, "g712", 0), []
    recognizers = {method: Recognizer.load(recipe.database, method) for method in recipe.methods}
    for name in DISTURBANCES:
        trials = list(disturbed(examples, name))
        losses = [enhancement_loss(each) for each in trials]
        rows.append(
            {
                "disturbance": name,
                **{f"{method}, WER": word_error_rate(each, trials) for method, each in recognizers.items()},
                "given no SNR": sum(estimate_snr(each.samples, SAMPLE_RATE).snr_db is None for each in trials),
                "mean loss in enhance, dB": float(np.mean(losses)),
                "worst loss, dB": max(losses),
            }
        )
    report.table("disturbances", f"{len(examples)} clean digit strings, disturbed", rows, decimals=1)


def _times(seconds: float) -> Samples:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _alone(example: Example, samples: Samples) -> Disturbed:
    return Disturbed(" ".join(example.words), samples.astype(np.float32), slice(None))


def _joined(example: Example, words: tuple[str, ...], loud: Samples, rng: Generator) -> Disturbed:
    """The loud part comes first in three of four, and the whole is scaled to fit."""
    speech = example.speech.samples
    if rng.random() < 0.75:
        words, samples, where = words + example.words, np.concatenate((loud, speech)), slice(len(loud), None)
    else:
        words, samples, where = example.words + words, np.concatenate((speech, loud)), slice(len(speech))
    return Disturbed(" ".join(words), (samples / max(np.abs(samples).max(), 1)).astype(np.float32), where)
