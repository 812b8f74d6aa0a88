"""Stages that read the corpora and store speech and noise, ready for mixing."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mmf.audio import Speech
from mmf.corpora import aurora2, digit_voices, digits, fsdd, moodist
from mmf.files import storage
from mmf.lexicon.words import split_words
from mmf.training.speech import Example
from mmf.units import Samples

_SPEECH, _NOISE = "speech stage", "noise stage"


def an4_strings(out: Path, folder: Path, split: digits.Split, speeds: Sequence[float], seed: int) -> None:
    save_examples(out, digits.examples_of(digits.training_strings(folder, split), speeds, seed))


def an4_harvest(out: Path, folder: Path, split: digits.Split, speeds: Sequence[float], seed: int) -> None:
    save_examples(out, digits.examples_of(digits.harvested_runs(folder, split), speeds, seed))


def fsdd_digits(out: Path, folder: Path, takes: int, seed: int) -> None:
    save_examples(out, digits.examples_of(fsdd.utterances(folder, takes), [1], seed))


def many_voices(out: Path, aligned: Path, split: digits.Split, takes: int, seed: int) -> None:
    from mmf.experiments.speech_network.stages import read_timings  # which imports PyTorch

    save_examples(out, digit_voices.examples(read_timings(aligned), split, takes, seed))


def an4_test(out: Path, folder: Path, split: digits.Split, channel: str, seed: int) -> None:
    save_examples(out, digits.test_examples(folder, split, channel, seed))


def aurora_speech(out: Path, folders: Sequence[Path], labels: Sequence[Path]) -> None:
    """The corpus is filtered already, so its samples stay as they are."""
    examples = [
        Example(
            each.id,
            split_words(each.text or ""),
            Speech.prepare(each.open().mono(), aurora2.SAMPLE_RATE, name=each.path),
            each.speaker,
        )
        for folder in folders
        for each in aurora2.utterances(folder, tuple(labels))
    ]
    save_examples(out, examples)


def moodist_noise(out: Path, path: Path, part: str) -> None:
    """`part` is "train" or "test", or for development the "early" two thirds or the "late" third of "train"."""
    samples = moodist.read_half(path, "test" if part == "test" else "train", digits.SAMPLE_RATE)
    cut = len(samples) * 2 // 3
    save_noise(out, {"early": samples[:cut], "late": samples[cut:]}.get(part, samples))


def aurora_noise(out: Path, path: Path) -> None:
    save_noise(out, aurora2.read_noise(path))


def save_examples(folder: Path, examples: Sequence[Example]) -> None:
    rows = [(each.id, each.words, each.speaker, each.speech.level, len(each.speech.samples)) for each in examples]
    samples = np.concatenate([np.empty(0, np.float32), *(each.speech.samples for each in examples)])
    storage.save(folder, _SPEECH, 1, storage.Contents({"rows": rows}, {"samples": samples}))


def load_examples(folders: Iterable[Path]) -> list[Example]:
    examples = []
    for folder in folders:
        contents, first = storage.load(folder, _SPEECH, 1), 0
        for key, words, speaker, level, length in contents.settings["rows"]:
            speech = Speech(contents.arrays["samples"][first : first + length], level)
            examples.append(Example(key, tuple(words), speech, speaker))
            first += length
    return examples


def load_noise(folder: Path) -> Samples:
    return storage.load(folder, _NOISE, 1).arrays["samples"]


def save_noise(folder: Path, samples: Samples) -> None:
    storage.save(folder, _NOISE, 1, storage.Contents(arrays={"samples": samples}))
