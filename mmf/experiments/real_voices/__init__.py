"""How a database does on voices, microphones and sounds that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from mmf.corpora import coffee, speech_commands
from mmf.corpora.digits import Split
from mmf.experiments.real_voices.material import (
    TEN_COMMANDS,
    Channel,
    Clip,
    children,
    clips,
    events,
    strangers,
    talk,
    tunes,
)
from mmf.experiments.real_voices.new_words import few_examples, unheard_words
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.formats.tables import Row
from mmf.recognition.grammars import Grammar
from mmf.recognition.recognizer import Recognizer
from mmf.recognition.results import Result
from mmf.scoring import Score, score

_CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 0.97, 1)


@dataclass(frozen=True)
class RealVoicesRecipe:
    methods: Annotated[tuple[str, ...], Field(min_length=1)] = ("paper", "best")
    database: Path | None = None  # by default, the bundled one
    split: Split = "test"
    channels: Annotated[tuple[Channel, ...], Field(min_length=1)] = ("none", "g712")
    grammars: bool = False  # also score `best` under typed grammars, and in audio without its words
    few_examples: bool = False  # also train and score a database of Arabic words


def run(recipe: RealVoicesRecipe, runner: Runner, report: Report) -> None:
    split, recognizers = recipe.split, {method: Recognizer.load(recipe.database, method) for method in recipe.methods}
    rows = [row for channel in recipe.channels for row in error_rates(recognizers, split, channel)]
    report.table("real-voices", "WER (%) on real voices; no lone five or eight was trained on", rows, decimals=1)
    if recipe.grammars:
        best = Recognizer.load(recipe.database)
        rows = [row for channel in recipe.channels for row in lone_words(best, split, channel)]
        report.table("lone-words", "Strangers' lone words under a grammar, %", rows, decimals=1)
        report.table("stray-words", "Audio with no digits and no coffee orders", stray_words(best, split))
        report.table("confidence", "Confidence against correctness, in noise", confidences(best, split))
        report.table("unheard-words", "Typed words that no training transcript holds", unheard_words(best, split), 1)
    if recipe.few_examples:
        report.table("few-examples", "30 Arabic words from five examples each", few_examples(split, runner), 1)


def word_errors(recognizer: Recognizer, heard: Sequence[Clip], grammar: Grammar | None = None) -> Score:
    """A rejected or empty result is an error."""
    return _score(heard, _results(recognizer, heard, grammar))


def error_rates(recognizers: dict[str, Recognizer], split: Split, channel: Channel = "none") -> list[Row]:
    """A row for each test, with a column for each recognizer."""
    rows: list[Row] = []
    for noisy in (False, True):
        lone = clips(strangers(split), split, noisy=noisy, channel=channel)
        unheard = {each.id for each in lone if each.text in speech_commands.NEVER_TRAINED}
        scores = {name: word_errors(recognizer, lone) for name, recognizer in recognizers.items()}
        parts = {name: Score([one for one in each.utterances if one.id in unheard]) for name, each in scores.items()}
        strings = clips(children(split), split, noisy=noisy, channel=channel)
        young = {name: word_errors(recognizer, strings) for name, recognizer in recognizers.items()}
        for test, results in (("strangers", scores), ("strangers' five and eight", parts), ("children", young)):
            rows.append({"test": test, **_labels(channel, noisy), **{name: each.wer for name, each in results.items()}})
    return rows


def lone_words(recognizer: Recognizer, split: Split, channel: Channel = "none") -> list[Row]:
    rows: list[Row] = []
    grammars = {"one digit": Grammar(length=1), "ten commands": Grammar(TEN_COMMANDS, 1)}
    for noisy in (False, True):
        words = (speech_commands.DIGITS, speech_commands.OTHER_WORDS)
        digits, commands = (clips(strangers(split, each), split, noisy=noisy, channel=channel) for each in words)
        for (name, grammar), own, other in zip(grammars.items(), (digits, commands), (commands, digits), strict=True):
            accepted = 100 * float(np.mean([bool(each.words) for each in _results(recognizer, other, grammar)]))
            errors = {"wrong or rejected": word_errors(recognizer, own, grammar).wer, "other words accepted": accepted}
            rows.append({"grammar": name, **_labels(channel, noisy), **errors})
    return rows


def stray_words(recognizer: Recognizer, split: Split) -> list[Row]:
    """Digits are sought in each clip, and orders in a stream of them all."""
    rows: list[Row] = []
    groups = {"talk": clips(talk(split), split, noisy=False), "music": tunes(split), "sounds": events(split)}
    for name, heard in groups.items():
        rate, counts = heard[0].sample_rate, np.array([len(each.words) for each in _results(recognizer, heard)])
        stream = recognizer.listen(rate, grammar=Grammar.load(coffee.GRAMMAR), describe=False)
        orders = sum(each.final and bool(each.words) for each in stream.follow(clip.samples for clip in heard))
        minutes = sum(len(each.samples) for each in heard) / rate / 60
        strays = {"digits a minute": counts.sum() / minutes, "clips with none, %": 100 * (counts == 0).mean()}
        rows.append({"audio": name, "minutes": minutes, **strays, "orders": orders})
    return rows


def confidences(recognizer: Recognizer, split: Split) -> list[Row]:
    heard = clips(strangers(split) + children(split), split, noisy=True)
    found: list[tuple[float | None, bool]] = []
    results = _results(recognizer, heard)
    for result, scored in zip(results, _score(heard, results).utterances, strict=True):
        right = [said == given for said, given in scored.alignment() if given]
        found += zip((word.confidence for word in result.words), right, strict=True)
    sureness, correct = np.array(found, np.float64).T
    bins = np.digitize(sureness, _CONFIDENCE_EDGES[1:-1])
    return [
        {
            "confidence": f"{_CONFIDENCE_EDGES[index]} to {_CONFIDENCE_EDGES[index + 1]}",
            "words": int((bins == index).sum()),
            "mean confidence": sureness[bins == index].mean(),
            "share right": correct[bins == index].mean(),
        }
        for index in np.unique(bins)
    ]


def _results(recognizer: Recognizer, heard: Sequence[Clip], grammar: Grammar | None = None) -> list[Result]:
    return [recognizer.recognize(each.samples, each.sample_rate, grammar=grammar, describe=False) for each in heard]


def _score(heard: Sequence[Clip], results: Sequence[Result]) -> Score:
    given = {clip.id: result.text for clip, result in zip(heard, results, strict=True)}
    return score({each.id: each.text for each in heard}, given)


def _labels(channel: Channel, noisy: bool) -> Row:
    return {"channel": channel, "noise": "0 to 20 dB" if noisy else "none"}
