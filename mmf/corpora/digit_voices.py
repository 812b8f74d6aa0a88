"""The bundled Gaussian sets' speech: AN4, FSDD, and the digits that are cut from the larger corpora's sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from mmf.corpora import digits, fsdd, speech_commands, voices
from mmf.corpora.digits import SAMPLE_RATE
from mmf.corpora.location import corpus_folder
from mmf.corpora.splits import DIGIT_WORDS
from mmf.formats.utterance import Utterance
from mmf.lexicon.words import split_words
from mmf.training.phones.alignment import TimedWord, Timing
from mmf.training.speech import Example, in_other_voices
from mmf.units import Samples, Seconds

_HOMOPHONES = {"won": "one", "to": "two", "too": "two", "for": "four", "fore": "four", "ate": "eight", "o": "oh"}
_DIGITS = {word: word for word in DIGIT_WORDS} | _HOMOPHONES
_SHORTEST: Seconds = 0.25
_SHORTEST_STRESSED = {"to": 0.33, "for": 0.33}  # said more quickly, these have another vowel
_MARGIN: Seconds = 0.3  # of the pause beside a run
_MOST_SHORTFALL = 5  # beyond this, an alignment is not trusted
_MOST_OF_A_WORD = 60  # "one" and "two" abound, and would outweigh the rest
_AN4_COPIES = 4

_GUARDS: tuple[Seconds, Seconds] = (0.08, 0.12)  # before and after a word, which are not yet background
_SHORTEST_BACKGROUND: Seconds = 0.2
_FRAME: Seconds = 0.01  # of the timings
_FIRST_EDGE: Seconds = 0.0075


def examples(timings: Sequence[Timing], split: digits.Split, fsdd_takes: int, seed: int) -> list[Example]:
    """`timings` are those of `voices.training_speech`, in its order."""
    said = [(corpus, each) for corpus, utterances in voices.training_speech().items() for each in utterances]
    timed = [
        (corpus, each, timing.words)
        for (corpus, each), timing in zip(said, timings, strict=True)
        if timing.shortfall < _MOST_SHORTFALL and corpus not in ("an4", "fsdd")
    ]
    runs = [run for _, each, words in timed for run in digit_runs(each, words)]
    backgrounds = [
        pause
        for corpus, each, words in timed
        if corpus == "speech-commands" and each.text in speech_commands.OTHER_WORDS
        for pause in _pauses(each, words[0])
    ]
    an4, lone = corpus_folder("an4"), fsdd.utterances(corpus_folder("fsdd"), fsdd_takes)
    strings = digits.training_strings(an4, split) + digits.harvested_runs(an4, split)
    found: list[Example] = []
    for utterances, copies in ((strings, _AN4_COPIES), (lone + balanced(runs), 1)):
        for each in utterances:
            words, samples = split_words(each.text or ""), each.open().mono(SAMPLE_RATE)
            found += in_other_voices(each.id, words, samples, SAMPLE_RATE, copies, backgrounds, seed, each.speaker)
    return found


def digit_runs(sentence: Utterance, timed: Sequence[TimedWord]) -> Iterator[Utterance]:
    """Each run of clearly spoken digits or their homophones, with the pauses beside it."""
    words = [(word.text, *_span(word)) for word in timed]

    def is_digit(position: int) -> bool:
        text, start, end = words[position]
        return text in _DIGITS and end - start >= _SHORTEST_STRESSED.get(text, _SHORTEST)

    for run in (list(group) for wanted, group in groupby(range(len(words)), is_digit) if wanted):
        text = " ".join(_DIGITS[words[position][0]] for position in run)
        if len(run) == len(words):
            yield replace(sentence, text=text)
            continue
        start = max(words[run[0]][1] - _MARGIN, words[run[0] - 1][2] if run[0] else 0)
        end = min(words[run[-1]][2] + _MARGIN, words[run[-1] + 1][1] if run[-1] + 1 < len(words) else np.inf)
        yield replace(sentence, id=f"{sentence.id}-{start:.2f}", text=text, start=start, end=end)


def balanced(runs: Sequence[Utterance]) -> list[Utterance]:
    """Every string, and of each lone word the longest until it has enough."""
    counts: Counter[str] = Counter()
    kept = []
    for run in sorted(runs, key=lambda run: (-len(split_words(run.text or "")), run.start - (run.end or np.inf))):
        if len(words := split_words(run.text or "")) > 1 or counts[words[0]] < _MOST_OF_A_WORD:
            kept.append(run)
            counts.update(words)
    return kept


def _pauses(clip: Utterance, spoken: TimedWord) -> Iterator[Samples]:
    """Before and after a lone word, and over its level."""
    samples, (start, end) = clip.open().mono(SAMPLE_RATE), _span(spoken)
    edges = np.maximum((start - _GUARDS[0], start, end, end + _GUARDS[1]), 0) * SAMPLE_RATE
    before, _, word, _, after = np.split(samples, edges.round().astype(int))
    for pause in (before, after):
        if len(pause) > _SHORTEST_BACKGROUND * SAMPLE_RATE and np.ptp(pause) > 0:
            yield (pause - pause.mean()) / word.std()


def _span(word: TimedWord) -> tuple[Seconds, Seconds]:
    start, end = (round(_FIRST_EDGE + edge * _FRAME, 3) for edge in (word.edges[0], word.edges[-1]))
    return start, end
