"""Voices and microphones from outside the open benchmark's one room: strangers' lone words, and children's digits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import Field

from mmf.audio import Noise, Speech, add_noise, resample
from mmf.corpora import moodist, speech_commands, speechocean, splits
from mmf.corpora.digits import Split
from mmf.corpora.location import corpus_folder
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.formats.tables import Row
from mmf.formats.utterance import Utterance
from mmf.lexicon.words import split_words
from mmf.recognition.grammars import Grammar
from mmf.recognition.recognizer import Recognizer
from mmf.runtime.seeds import seeded
from mmf.scoring import Score, score
from mmf.units import Hertz, Samples

Channel: TypeAlias = Literal["none", "g712"]

SNRS_DB = (0, 5, 10, 15, 20)
_WIDE_RATE, _TELEPHONE_RATE = 16_000, 8000


class Clip(NamedTuple):
    id: str
    speaker: str
    text: str
    samples: Samples
    sample_rate: Hertz


def strangers(split: Split, words: Collection[str] = speech_commands.DIGITS) -> list[Utterance]:
    return [each for each in speech_commands.utterances(corpus_folder("speech-commands"), split) if each.text in words]


def children(split: Split) -> list[Utterance]:
    sentences = speechocean.utterances(corpus_folder("speechocean"), split)
    return [each for each in sentences if set(split_words(each.text or "")) <= set(splits.DIGIT_WORDS)]


def clips(utterances: Sequence[Utterance], split: Split, *, noisy: bool, channel: Channel = "none") -> list[Clip]:
    """Wide-band, or through G.712 at 8 kHz. The noises and `SNRS_DB` take turns, so each pair has an equal share."""
    noises, heard = _noises(split, channel) if noisy else [], []
    rate = _WIDE_RATE if channel == "none" else _TELEPHONE_RATE
    for position, each in enumerate(utterances):
        speech = Speech.prepare(each.open().mono(_WIDE_RATE), _WIDE_RATE, channel, each.path)
        samples = speech.samples
        if noises:
            turn, noise = divmod(position, len(noises))
            samples = add_noise(speech, noises[noise], SNRS_DB[turn % len(SNRS_DB)], seeded(0, each.id)).samples
        heard.append(Clip(each.id, each.speaker or each.id, each.text or "", resample(samples, _WIDE_RATE, rate), rate))
    return heard


def word_errors(recognizer: Recognizer, heard: Sequence[Clip], grammar: Grammar | None = None) -> Score:
    """A rejected or empty result is an error."""
    results = {each.id: recognizer.recognize(each.samples, each.sample_rate, grammar=grammar).text for each in heard}
    return score({each.id: each.text for each in heard}, results)


@dataclass(frozen=True)
class RealVoicesRecipe:
    methods: Annotated[tuple[str, ...], Field(min_length=1)] = ("paper", "best")
    database: Path | None = None  # by default, the bundled one
    split: Split = "test"
    channels: Annotated[tuple[Channel, ...], Field(min_length=1)] = ("none", "g712")


def run(recipe: RealVoicesRecipe, _runner: Runner, report: Report) -> None:
    recognizers = {method: Recognizer.load(recipe.database, method) for method in recipe.methods}
    rows = [row for channel in recipe.channels for row in error_rates(recognizers, recipe.split, channel)]
    report.table("real-voices", "WER (%) on real voices; no lone five or eight was trained on", rows, decimals=1)


def error_rates(recognizers: dict[str, Recognizer], split: Split, channel: Channel = "none") -> list[Row]:
    """A row for each test, with a column for each recognizer."""
    rows: list[Row] = []
    for noisy in (False, True):
        labels = {"channel": channel, "noise": "0 to 20 dB" if noisy else "none"}
        lone = clips(strangers(split), split, noisy=noisy, channel=channel)
        unheard = {each.id for each in lone if each.text in speech_commands.NEVER_TRAINED}
        scores = {name: word_errors(recognizer, lone) for name, recognizer in recognizers.items()}
        parts = {name: Score([one for one in each.utterances if one.id in unheard]) for name, each in scores.items()}
        strings = clips(children(split), split, noisy=noisy, channel=channel)
        young = {name: word_errors(recognizer, strings) for name, recognizer in recognizers.items()}
        for test, results in (("strangers", scores), ("strangers' five and eight", parts), ("children", young)):
            rows.append({"test": test, **labels, **{name: each.wer for name, each in results.items()}})
    return rows


@lru_cache(maxsize=2)
def _noises(split: Split, channel: Channel) -> list[Noise]:
    scenes = moodist.scenes(corpus_folder("moodist"))
    names = splits.SET_B if split == "test" else splits.DEVELOPMENT_NOISES
    halves = (moodist.read_half(scenes[name], "test" if split == "test" else "train", _WIDE_RATE) for name in names)
    return [Noise.prepare(half, _WIDE_RATE, channel) for half in halves]
