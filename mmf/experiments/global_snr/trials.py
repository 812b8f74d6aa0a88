"""Seeded test clips of each kind, and what the estimators make of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from mmf.corpora import sentences, splits
from mmf.experiments.mixtures import prepared_noise
from mmf.experiments.stages import Runner, Stage
from mmf.runtime.seeds import seeded
from mmf.scoring.bootstrap import mean_interval
from mmf.snr import estimate_snr
from mmf.snr.estimate import LOWEST_SNR
from mmf.snr.regression import features
from mmf.training.augmentation import excerpt
from mmf.training.snr.mixtures import PAPER_SNRS, Labelled, mix_globally, trim
from mmf.units import Floats, Hertz, Samples, Seconds

Estimators: TypeAlias = Mapping[str, str | Path | Stage]
Results: TypeAlias = dict[str, np.ndarray]  # each array is (kinds, clips, ...)
MEASURES = ("global_snr_db", "snr_db")
ERROR_AXIS = "mean absolute error (dB)"
CHANNELS = ("none", "g712")
Rounds = Annotated[int, Field(ge=1)]  # a round is one clip at each SNR from each of the two speech corpora
CLIPS_A_ROUND = len(PAPER_SNRS) * len(sentences.SPEECH_CORPORA)
ARRAYS = "arrays.npz"


@dataclass(frozen=True)
class ClipKind:
    group: str  # one of `sentences.NOISE_GROUPS`
    noise: str
    channel: str = "none"
    silence: tuple[Seconds, Seconds] = (0, 0.5)  # added to the utterance
    speech: tuple[str, ...] = sentences.SPEECH_CORPORA  # in equal shares; "digits" is AN4's digit strings
    trimmed: bool = False
    speech_seconds: Seconds | None = None  # a speaker's trimmed utterances, joined and cut to this length
    sample_rate: Hertz = 16_000
    part: str = "test"


class Spoken(NamedTuple):
    speaker: str
    samples: Samples


def measure(
    runner: Runner, suites: Iterable[tuple[list[ClipKind], int]], estimators: Estimators, keep_features: bool = False
) -> list[Results]:
    """A suite is kinds of clip, and the number of each. An estimator's array holds its two SNRs and its uncertainty."""
    common = {"estimators": estimators, "keep_features": keep_features}
    stages = [Stage(_measure, sentences.folders(), kinds=kinds, clips=clips, **common) for kinds, clips in suites]
    return [read_arrays(folder) for folder in runner.run(stages)]


def _measure(out: Path, kinds: list[ClipKind], clips: int, estimators: dict[str, Any], keep_features: bool) -> None:
    columns = defaultdict(list)
    for kind in kinds:
        for corpus, speaker, clip in _clips(kind, clips):
            row: dict[str, Any] = {"corpus": corpus, "speaker": speaker, "truth": clip.targets}
            for name, estimator in estimators.items():
                found = estimate_snr(clip.samples, kind.sample_rate, estimator=estimator)
                row[name] = np.array([found.global_snr_db, found.snr_db, found.uncertainty_db], float)
            if keep_features:
                row["ratios"], row["percentiles"] = features(clip.samples - clip.samples.mean(), kind.sample_rate)
            for name, value in row.items():
                columns[name].append(value)
    shape = len(kinds), clips
    arrays = {name: np.reshape(values, (*shape, *np.shape(values[0]))) for name, values in columns.items()}
    np.savez(out / ARRAYS, allow_pickle=False, **arrays)


def read_arrays(folder: Path) -> Results:
    with np.load(folder / ARRAYS) as arrays:
        return dict(arrays)


def errors(estimates: Floats, truth: Floats) -> Floats:
    """(..., MEASURES) absolute errors. An estimate is NaN where none was given."""
    count = len(MEASURES)
    return np.abs(np.nan_to_num(estimates[..., :count], nan=LOWEST_SNR) - truth[..., :count])


def mean_error(misses: Floats, results: Results, chosen: Any = ...) -> tuple[float, float, float]:
    """With its interval. Speakers are resampled within each corpus, whose shares stay equal."""
    speakers, corpora = results["speaker"][chosen], results["corpus"][chosen]
    return float(misses[chosen].mean()), *mean_interval(misses[chosen], speakers, corpora)


@lru_cache(maxsize=4)
def speech_of(corpus: str, part: str, sample_rate: Hertz) -> list[Spoken]:
    found = sentences.utterances(part, "an4" if corpus == "digits" else corpus)
    if corpus == "digits":
        found = [each for each in found if set(str(each.text).split()) <= set(splits.DIGIT_WORDS)]
    return [Spoken(str(each.speaker), each.open().mono(sample_rate)) for each in found]


def _clips(kind: ClipKind, count: int) -> Iterator[tuple[str, str, Labelled]]:
    """The SNR changes with every clip, and the corpus after every round of SNRs."""
    label = repr(kind).replace("ClipKind", "Condition")  # the seed of the clips behind the published tables
    rng, rate = seeded(0, label), kind.sample_rate
    noises = prepared_noise(kind.group, kind.noise, rate, kind.channel)
    for index in range(count):
        turn, step = divmod(index, len(PAPER_SNRS))
        corpus = kind.speech[turn % len(kind.speech)]
        speaker, samples = _utterance(kind, speech_of(corpus, kind.part, rate), rng)
        noise, silence = noises[rng.integers(len(noises))], rng.uniform(*kind.silence)
        yield corpus, speaker, mix_globally(samples, noise, kind.channel, PAPER_SNRS[step], silence, rng)


def _utterance(kind: ClipKind, spoken: list[Spoken], rng: np.random.Generator) -> Spoken:
    (speaker, samples), rate = spoken[rng.integers(len(spoken))], kind.sample_rate
    if kind.speech_seconds:
        joined = np.concatenate([trim(each.samples, rate) for each in spoken if each.speaker == speaker])
        samples = excerpt(joined, round(kind.speech_seconds * rate), rng)
    return Spoken(speaker, trim(samples, rate) if kind.trimmed else samples)
