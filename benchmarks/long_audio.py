"""The open benchmark's utterances as long recordings, with the time of each, for live.py."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import mmf
from mmf.audio import Noise, Speech, add_noise
from mmf.corpora import common_voice, digits, moodist, splits
from mmf.corpora.location import corpus_folder
from mmf.lexicon import split_words
from mmf.recognition.results import Word
from mmf.runtime.seeds import seeded
from mmf.scoring import Score
from mmf.training.speech import Example
from mmf.units import amplitude

RATE = 8000
LEVEL = -26  # the benchmark's mean speech level, dBov
SNRS_DB = (20, 15, 10, 5, 0)
CROWDS = ("crowd", "crowded-bar", "restaurant", "cafe")
BABBLERS = 8

Condition = tuple[list[Example], Noise, float, np.random.Generator]


class Spoken(NamedTuple):
    example: Example
    snr_db: float
    start: float  # of the benchmark's utterance, with its padding
    end: float


@dataclass(frozen=True)
class Stream:
    samples: np.ndarray
    spoken: list[Spoken]

    @classmethod
    def join(cls, parts: Sequence["Stream"]) -> "Stream":
        offsets = accumulate((part.seconds for part in parts), initial=0)
        spoken = [
            each._replace(start=each.start + offset, end=each.end + offset)
            for part, offset in zip(parts, offsets, strict=False)
            for each in part.spoken
        ]
        return cls(np.concatenate([part.samples for part in parts]), spoken)

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def utterances(self) -> list[np.ndarray]:
        return [self.samples[round(each.start * RATE) : round(each.end * RATE)] for each in self.spoken]

    def owners(self, words: Sequence[Word]) -> np.ndarray:
        """The utterance nearest in time to each word, so that a word with wrong times counts as an error."""
        borders = [(each.end + later.start) / 2 for each, later in pairwise(self.spoken)]
        return np.searchsorted(borders, [word.middle for word in words])

    def texts(self, words: Sequence[Word]) -> list[str]:
        heard: list[list[str]] = [[] for _ in self.spoken]
        for word, owner in zip(words, self.owners(words), strict=True):
            heard[owner].append(word.text)
        return [" ".join(each) for each in heard]

    def score(self, texts: Sequence[str]) -> Score:
        said = {str(index): " ".join(each.example.words) for index, each in enumerate(self.spoken)}
        return mmf.score(said, dict(zip(said, texts, strict=True)))


@dataclass(frozen=True)
class Material:
    split: digits.Split
    db: Path | None
    work: Path

    def recognizers(self) -> dict[str, mmf.Recognizer]:
        database = mmf.Database.load(self.db)
        return {
            "best": mmf.Recognizer(database),
            "paper": mmf.Recognizer(database, "paper"),
            "no network": mmf.Recognizer(replace(database, network=None, state_network=None)),
        }

    @cached_property
    def examples(self) -> list[Example]:
        examples = digits.test_examples(corpus_folder("an4"), self.split, "g712", 0)
        return [examples[index] for index in seeded(0, "speech").permutation(len(examples))]

    @cached_property
    def noises(self) -> dict[str, np.ndarray]:
        test = self.split == "test"
        names = splits.SET_A + (splits.SET_B if test else splits.DEVELOPMENT_NOISES)
        scenes = moodist.scenes(corpus_folder("moodist"))
        return {name: moodist.read_half(scenes[name], "test" if test else "train", RATE) for name in names}

    @cached_property
    def talk(self) -> list[np.ndarray]:
        """Sentences with no digit word, each at the benchmark's level."""
        said = common_voice.utterances(corpus_folder("common-voice"), self.split)[:200]
        chosen = [each for each in said if set(splits.DIGIT_WORDS).isdisjoint(split_words(each.text))]
        return [levelled(each.open().mono(RATE)) for each in chosen]

    def conditions(self, count: int, chosen: Sequence[tuple[np.ndarray, float]] = ()) -> Iterator[Condition]:
        """By default, Sets A and B from 20 to 0 dB. Their order is shuffled, and each has the next `count` strings."""
        chosen = chosen or list(product(self.noises.values(), SNRS_DB))
        for turn, index in enumerate(seeded(0, "order").permutation(len(chosen))):
            noise, snr_db = chosen[index]
            examples = [self.examples[(turn * count + each) % len(self.examples)] for each in range(count)]
            yield examples, Noise.prepare(noise, RATE, "g712"), snr_db, seeded(0, "condition", turn)

    def scenes(self, chosen: Sequence[tuple[np.ndarray, float]] = ()) -> Stream:
        """The noise runs on through pauses of up to 3 s, and changes after 13 utterances."""
        parts = []
        for examples, noise, snr_db, rng in self.conditions(13, chosen):
            gaps = [Stream(np.zeros(round(rng.uniform(0, 2.5) * RATE), np.float32), []) for _ in examples]
            said = [_alone(each, each.speech.samples, snr_db) for each in examples]
            clean = Stream.join([part for pair in zip(gaps, said, strict=True) for part in pair])
            parts.append(replace(clean, samples=add_noise(Speech(clean.samples, LEVEL), noise, snr_db, rng).samples))
        return Stream.join(parts)

    def crowds(self) -> Stream:
        """As `scenes`, in the recorded crowds at 5 and 0 dB."""
        return self.scenes(list(product((self.noises[name] for name in CROWDS if name in self.noises), (5, 0) * 3)))

    def babble(self) -> Stream:
        """As `scenes`, with eight other talkers at once, at 5 and 0 dB in all."""
        voices = [np.concatenate(self.talk[first::BABBLERS]) for first in range(BABBLERS)]
        babble = np.sum([voice[: min(map(len, voices))] for voice in voices], axis=0)
        return self.scenes([(babble, snr_db) for snr_db in (5, 0) * 6])

    def mixtures(self, count: int) -> list[Stream]:
        return [
            _alone(each, add_noise(each.speech, noise, snr_db, rng).samples, snr_db)
            for examples, noise, snr_db, rng in self.conditions(count)
            for each in examples
        ]

    def joined(self) -> Stream:
        """The benchmark's noisy utterances end to end, a condition at a time."""
        return Stream.join(self.mixtures(13))

    def shuffled(self) -> Stream:
        """The same in any order, so that the noise and its level jump at every utterance."""
        parts = self.mixtures(8)
        return Stream.join([parts[index] for index in seeded(0, "shuffle").permutation(len(parts))])


def levelled(samples: np.ndarray) -> np.ndarray:
    speech = Speech.prepare(samples, RATE, "g712")
    return speech.samples * np.float32(amplitude(LEVEL - speech.level))


def _alone(example: Example, samples: np.ndarray, snr_db: float) -> Stream:
    return Stream(samples, [Spoken(example, snr_db, 0, len(samples) / RATE)])
