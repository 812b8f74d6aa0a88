"""Decodes test conditions with whole recognizers, and scores the words."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmf.audio import Noise, add_noise
from mmf.corpora.digits import SAMPLE_RATE
from mmf.database import Database
from mmf.experiments.digits.benchmarks import TestAudio
from mmf.experiments.digits.data_stages import load_examples, load_noise
from mmf.experiments.digits.own_code import OwnFunction
from mmf.experiments.stages import Runner, Stage, read_result
from mmf.formats.tables import Row
from mmf.recognition.recognizer import Recognizer
from mmf.runtime.seeds import seeded
from mmf.scoring import AuroraCondition, Score, aurora_averages, compare, interval, score
from mmf.training.settings import Listening
from mmf.training.speech import Example
from mmf.units import Decibels, Samples


@dataclass(frozen=True)
class System:
    database: Stage | Path
    method: str
    penalties: Sequence[float | None]  # it decodes once with each; None is the recognizer's own
    options: dict[str, Any] = field(default_factory=dict)  # of `Recognizer`
    told: tuple[str, ...] = ()  # the parts of the test condition, "noise" and "snr_db", that need no estimate
    known: dict[str, Any] = field(default_factory=dict)  # values that replace those estimates in every condition
    listening: Listening = field(default_factory=Listening)  # whose `filtered` comes first
    recognize: OwnFunction | None = None  # in the place of the recognizer's own search

    def decoding(self, condition: AuroraCondition, audio: TestAudio) -> Stage:
        known = self.known | {name: getattr(condition, name) for name in self.told}
        settings: dict[str, Any] = {"method": self.method, "options": self.options, "penalties": list(self.penalties)}
        settings |= {"listening": self.listening, "own": self.recognize}
        return Stage(decode_words, database=self.database, **settings, known=known, audio=audio)


class Decoded(NamedTuple):
    id: str
    speaker: str
    reference: str
    noise: str | None
    hypotheses: list[str]  # one a penalty


@dataclass(frozen=True)
class Outcome:
    """One system's words in each condition, scored under the penalty at `choice`."""

    decoded: Mapping[AuroraCondition, list[Decoded]]
    choice: int = 0

    @cached_property
    def scores(self) -> dict[AuroraCondition, Score]:
        return {
            condition: score(
                {f"{condition} {row.id}": row.reference for row in rows},
                {f"{condition} {row.id}": row.hypotheses[self.choice] for row in rows},
            )
            for condition, rows in self.decoded.items()
        }

    @cached_property
    def speakers(self) -> dict[str, str]:
        return {f"{condition} {row.id}": row.speaker for condition, rows in self.decoded.items() for row in rows}

    @property
    def averages(self) -> dict[str, float]:
        """The average weighs every noise alike, as Aurora's does with its 4, 4 and 2."""
        averages, sets = aurora_averages(self.scores), Counter(name for name, _ in {each[:2] for each in self.scores})
        if "average" in averages and not sets["A"] == sets["B"] == 2 * sets["C"]:
            averages["average"] = self.pooled().wer or 0.0
        return averages

    def pooled(self, keep: Callable[[AuroraCondition], bool] = lambda condition: condition.averaged) -> Score:
        """With 4, 4 and 2 noises in the sets, pooling 20 to 0 dB weights them as the Aurora average does."""
        return Score(
            [each for condition, scored in self.scores.items() if keep(condition) for each in scored.utterances]
        )

    def wer_and_interval(self, **parts: Any) -> tuple[float | None, float, float]:
        """Over the conditions that have these values of `test_set`, `noise` or `snr_db`."""
        scored = self.pooled(lambda condition: parts.items() <= condition._asdict().items())
        return scored.wer, *interval(scored, self.speakers)

    def summary(self, baseline: "Outcome | None" = None) -> Row:
        """The sets' WERs and the average's interval; and how it differs from a baseline's, by speaker."""
        row: dict[str, Any] = {**self.averages, "95% interval": span(interval(self.pooled(), self.speakers))}
        return row if baseline is None or baseline is self else row | self.difference_from(baseline)

    def difference_from(self, baseline: "Outcome") -> dict[str, Any]:
        paired = compare(self.pooled(), baseline.pooled(), self.speakers)
        return {"fewer errors, %": paired.error_reduction, "paired difference": span(paired.difference_interval)}


def span(bounds: tuple[float, float]) -> str:
    return f"({bounds[0]:z.1f}, {bounds[1]:z.1f})"


def evaluate(
    runner: Runner, tests: Mapping[Any, tuple[System, Mapping[AuroraCondition, TestAudio]]]
) -> dict[Any, Outcome]:
    """Run every system on its conditions, all in one pool."""
    stages = {
        name: {condition: system.decoding(condition, audio) for condition, audio in conditions.items()}
        for name, (system, conditions) in tests.items()
    }
    folders = iter(runner.run(stage for by_condition in stages.values() for stage in by_condition.values()))
    return {
        name: Outcome({condition: [Decoded(*row) for row in read_result(next(folders))] for condition in by_condition})
        for name, by_condition in stages.items()
    }


def noisy_copies(
    speech: Path, noise: Path | None = None, snr_db: Decibels = 0, channel: str = "g712", draws: int = 1, seed: int = 0
) -> Iterator[tuple[str, Example, Samples]]:
    """The id, source and samples of each test utterance, rounded to 16 bits as a file would be."""
    background = Noise.prepare(load_noise(noise), SAMPLE_RATE, channel) if noise else None
    for example in load_examples([speech]):
        for draw in range(draws):
            samples = example.speech.samples
            if background:
                rng = seeded(seed, example.id, len(background.samples), float(snr_db), channel, draw)
                samples = add_noise(example.speech, background, snr_db, rng).samples
            yield f"{example.id}-{draw}", example, np.round(samples * 32768) / 32768


def decode_words(
    _out: Path,
    database: Path,
    method: str,
    options: dict,
    penalties: list[float | None],
    listening: Listening,
    own: OwnFunction | None,
    known: dict,
    audio: TestAudio,
) -> list[Decoded]:
    models, rows = Database.load_with_words(database), []
    recognizers = [Recognizer(models, method, **options, insertion_penalty=each) for each in penalties]
    for key, example, noisy in noisy_copies(**audio):
        samples, noise = listening.filtered(noisy), None
        if own:
            texts = [own.text(each, samples) for each in recognizers]
        else:
            evidence = recognizers[0].decoder.weigh(samples, SAMPLE_RATE, describe=method != "best", **known)
            texts = [" ".join(word.text for word in each.decoder.free_words(evidence)) for each in recognizers]
            noise = evidence.environment.noise
        rows.append(Decoded(key, example.speaker or key, " ".join(example.words), noise, texts))
    return rows
