"""The development audio and grammars on which the network's confidence is calibrated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmf.corpora import an4, common_voice, speech_commands, speechocean, splits, voices
from mmf.corpora.location import corpus_folder
from mmf.experiments.real_voices.material import TEN_COMMANDS, Clip, children, clips, events, strangers, talk, tunes
from mmf.formats.utterance import Utterance
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import split_words

_MORE_COMMANDS = (
    "start", "pause", "play", "next", "back", "open", "close", "call", "cancel", "help", "home", "menu", "louder",
    "forward", "repeat", "select", "faster", "slower", "lights", "enter", "delete", "okay", "red", "green", "blue",
)  # fmt: skip
_COMMANDS = (*splits.DIGIT_WORDS, *TEN_COMMANDS, *_MORE_COMMANDS)
_RIVALS = 4  # of each word in a sentence
_MUSIC_CLIP = 40_000  # samples


class Trial(NamedTuple):
    kind: str
    clip: Clip
    said: tuple[str, ...]  # none, if the graph lacks it
    graph: WordGraph | None = None  # None is any string of digits


def word_trials() -> Iterator[Trial]:
    """For the confidence of digits that are found without a grammar."""
    strings = [each for each in _an4() if set(split_words(each.text or "")) <= set(splits.DIGIT_WORDS)]
    groups = (
        ("lone digits", strangers("development"), 2),
        ("children", children("development"), 8),
        ("strings", strings, 20),
    )
    for kind, utterances, draws in groups:
        yield from (Trial(kind, clip, split_words(clip.text)) for clip in _heard(utterances, draws))
    others = strangers("development", speech_commands.OTHER_WORDS)
    yield from (Trial("other words", clip, ()) for clip in _heard(others, 1))
    yield from (Trial("talk", clip, ()) for clip in _heard(talk("development"), 1))
    yield from (Trial("sounds", clip, ()) for clip in _sounds())


def match_trials() -> Iterator[Trial]:
    """For the match of an utterance under a grammar: each is heard with one that holds it, and one that does not."""
    rng, digit = np.random.default_rng(0), WordGraph.loop(splits.DIGIT_WORDS, 1, 1)
    for clip in _heard(strangers("development", speech_commands.DIGITS + speech_commands.OTHER_WORDS), 2):
        rivals = [word for word in rng.choice(_COMMANDS, rng.integers(4, 16)).tolist() if word != clip.text]
        yield Trial("commands", clip, (clip.text,), WordGraph.loop([clip.text, *rivals], 1, 1))
        yield Trial("other commands", clip, (), WordGraph.loop(rivals or ["nothing"], 1, 1))
    for clip in _sounds():
        yield Trial("sounds", clip, (), digit)
    spoken = common_voice.utterances(corpus_folder("common-voice"), "development") + _an4()
    spoken += speechocean.utterances(corpus_folder("speechocean"), "development")[::2]
    sentences = [split_words(each.text or "") for each in spoken]
    vocabulary = sorted({word for words in sentences for word in words})
    for clip in _heard(spoken, 1):
        said = split_words(clip.text)
        yield Trial("sentences", clip, said, _among_rivals(said, vocabulary, rng))
        listed = (sentences[index] for index in rng.integers(len(sentences), size=20))
        yield Trial("other sentences", clip, (), WordGraph.phrases(each for each in listed if each != said))
        if len(said) > 2:
            yield Trial("talk", clip, (), WordGraph.loop(rng.choice(_COMMANDS, 10).tolist(), 1, 2))
    for _, clip, said, _ in (each for each in word_trials() if each.kind in ("children", "strings")):
        wrong = max(len(said) + int(rng.choice([-1, 1])), 1) + (len(said) == 1)
        yield Trial("strings", clip, said, WordGraph.loop(splits.DIGIT_WORDS, len(said), len(said)))
        yield Trial("other lengths", clip, (), WordGraph.loop(splits.DIGIT_WORDS, wrong, wrong))


def _among_rivals(said: Sequence[str], vocabulary: Sequence[str], rng: np.random.Generator) -> WordGraph:
    """The sentence, and others that differ from it in one of its longer words."""
    phrases = [list(said)]
    for place in (place for place, word in enumerate(said) if len(word) > 3):
        phrases += (
            [*said[:place], vocabulary[index], *said[place + 1 :]]
            for index in rng.integers(len(vocabulary), size=_RIVALS)
        )
    return WordGraph.phrases(phrases)


def _heard(utterances: Sequence[Utterance], draws: int) -> Iterator[Clip]:
    """Clean, and in several draws of noise. Every other draw goes through the telephone."""
    yield from clips(utterances, "development", noisy=False)
    for draw in range(draws):
        yield from clips(utterances, "development", noisy=True, channel="g712" if draw % 2 else "none", seed=draw)


def _an4() -> list[Utterance]:
    spoken = (each for each in an4.utterances(corpus_folder("an4")) if each.speaker in voices.AN4_TUNING_SPEAKERS)
    return [replace(each, text=(each.text or "").lower()) for each in spoken]


def _sounds() -> list[Clip]:
    music = [
        each._replace(samples=each.samples[first : first + _MUSIC_CLIP])
        for each in tunes("development")
        for first in range(0, len(each.samples) - _MUSIC_CLIP, _MUSIC_CLIP)
    ]
    return events("development") + music
