"""The open benchmark's digit speech: AN4's digit strings, split by speaker."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

from mmf.audio import Speech
from mmf.corpora import an4
from mmf.corpora.splits import AN4_DEVELOPMENT_SPEAKERS, AN4_TEST_SPEAKERS, DIGIT_WORDS
from mmf.formats.utterance import Utterance
from mmf.lexicon.words import split_words
from mmf.runtime.seeds import seeded
from mmf.training.harvest import find_runs
from mmf.training.speech import Example, at_speeds, prepare_speech

Split: TypeAlias = Literal["test", "development"]

SAMPLE_RATE = 8000


def held_out_speakers(split: Split) -> tuple[str, ...]:
    return AN4_TEST_SPEAKERS + (AN4_DEVELOPMENT_SPEAKERS if split == "development" else ())


def training_strings(folder: Path, split: Split) -> list[Utterance]:
    """The digit strings that a system scored on `split` may train on."""
    held_out = held_out_speakers(split)
    return [each for each in _digit_strings(folder) if each.speaker not in held_out]


def harvested_runs(folder: Path, split: Split) -> list[Utterance]:
    """The runs of digits inside the training speakers' other sentences."""
    held_out = held_out_speakers(split)
    sentences = {each.id: each for each in an4.utterances(folder) if each.speaker not in held_out}
    unpadded = [
        Example(key, split_words(each.text or ""), Speech(each.open().mono(SAMPLE_RATE), 0))
        for key, each in sentences.items()
    ]
    return [
        replace(sentences[example.id], id=f"{example.id}-{start:.2f}", text=" ".join(words), start=start, end=end)
        for example, words, start, end in find_runs(unpadded, DIGIT_WORDS)
        if words != example.words
    ]


def examples_of(utterances: Sequence[Utterance], speeds: Sequence[float], seed: int) -> list[Example]:
    return [
        example
        for each in utterances
        for example in at_speeds(
            each.id,
            split_words(each.text or ""),
            each.open().mono(SAMPLE_RATE),
            SAMPLE_RATE,
            speeds,
            seed,
            each.speaker,
        )
    ]


def test_examples(folder: Path, split: Split, channel: str, seed: int) -> list[Example]:
    """The speech that is scored, before noise is added."""
    speakers = AN4_TEST_SPEAKERS if split == "test" else AN4_DEVELOPMENT_SPEAKERS
    return examples_to_score([each for each in _digit_strings(folder) if each.speaker in speakers], channel, seed)


def examples_to_score(utterances: Sequence[Utterance], channel: str, seed: int) -> list[Example]:
    return [
        Example(
            each.id,
            split_words(each.text or ""),
            prepare_speech(each.open().mono(SAMPLE_RATE), SAMPLE_RATE, seeded(seed, each.id), channel),
            each.speaker,
        )
        for each in utterances
    ]


def _digit_strings(folder: Path) -> list[Utterance]:
    return [each for each in an4.utterances(folder) if set(split_words(each.text or "")) <= set(DIGIT_WORDS)]
