"""The development audio and grammars on which the network's confidence is calibrated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmf.corpora import an4, coffee, common_voice, speech_commands, speechocean, splits, voices
from mmf.corpora.location import corpus_folder
from mmf.experiments.real_voices.material import TEN_COMMANDS, Clip, children, clips, events, strangers, talk, tunes
from mmf.formats.utterance import Utterance
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon, split_words
from mmf.recognition.alignment import align
from mmf.recognition.decoder import Decoder
from mmf.recognition.grammars import Grammar
from mmf.training.augmentation import white
from mmf.training.snr.mixtures import trim
from mmf.units import amplitude

_MORE_COMMANDS = (
    "start", "pause", "play", "next", "back", "open", "close", "call", "cancel", "help", "home", "menu", "louder",
    "forward", "repeat", "select", "faster", "slower", "lights", "enter", "delete", "okay", "red", "green", "blue",
)  # fmt: skip
_COMMANDS = (*splits.DIGIT_WORDS, *TEN_COMMANDS, *_MORE_COMMANDS)
_GRAMMAR_SIZES = (3, 5, 7, 10, 12, 15, 40)
_LONG_SENTENCE, _SMALL_WORDS = 6, ("a", "an", "the", "of", "and", "to", "some", "please")
_IN_SLOTS = 0.7  # of those words
_SHORTEST_PART = 10  # letters
_RIVALS = 4  # of each word in a sentence
_CLEAR, _MARGIN = 0.25, 0.2  # seconds: the shortest word that is cut out, and the pause kept beside it
_MUSIC_CLIP = 40_000  # samples


class Exercise(NamedTuple):
    kind: str
    clip: Clip
    said: tuple[str, ...]  # none, if the graph lacks it
    graph: WordGraph | None = None  # None is any string of digits
    slot_words: frozenset[str] = frozenset()


def word_trials(lone: Sequence[Utterance]) -> Iterator[Exercise]:
    """For the confidence of digits that are found without a grammar. `lone` are the `cut_words`."""
    groups = (
        ("lone digits", strangers("development"), 2),
        ("cut digits", [each for each in lone if each.text in splits.DIGIT_WORDS], 4),
        ("children", children("development"), 8),
        ("strings", _strings(), 20),
    )
    for kind, utterances, draws in groups:
        yield from (Exercise(kind, clip, split_words(clip.text)) for clip in _heard(utterances, draws))
    rng = np.random.default_rng(0)
    for seed in range(12):  # a stream's noise may begin at once, and then sounds like a word
        for clip in clips(_strings() + children("development"), "development", noisy=True, seed=seed):
            quiet = clip.samples[: clip.sample_rate // 10].std() * amplitude(rng.uniform(-25, -8))
            samples = np.concatenate((white(2 * clip.sample_rate, rng) * np.float32(quiet), clip.samples))
            yield Exercise("after quiet", clip._replace(samples=samples), split_words(clip.text))
    for clip in clips(strangers("development"), "development", noisy=False):  # as data sets of lone words are cut
        yield Exercise("lone digits", clip._replace(samples=trim(clip.samples, clip.sample_rate)), (clip.text,))
    others = strangers("development", speech_commands.OTHER_WORDS)
    yield from (Exercise("other words", clip, ()) for clip in _heard(others, 1))
    yield from (Exercise("talk", clip, ()) for clip in _heard(talk("development"), 1))
    yield from (Exercise("sounds", clip, ()) for clip in _sounds())


def match_trials(lone: Sequence[Utterance]) -> Iterator[Exercise]:
    """For the match of an utterance under a grammar. In half of them, some of the longer words stand in slots."""
    rng = np.random.default_rng(1)
    for each in _held_and_not(lone):
        words = each.graph.words if each.graph and rng.random() < 0.5 else ()
        chosen = (word for word in words if len(word) > 2 and word not in _SMALL_WORDS and rng.random() < _IN_SLOTS)
        yield each._replace(slot_words=each.slot_words.union(chosen))


def _held_and_not(lone: Sequence[Utterance]) -> Iterator[Exercise]:
    """Each utterance is heard with a grammar that holds it, and with one that does not."""
    rng, sentences = np.random.default_rng(0), [split_words(each.text or "") for each in _sentences()]
    vocabulary = sorted({word for words in sentences for word in words})
    commands = strangers("development", speech_commands.DIGITS + speech_commands.OTHER_WORDS)
    phrases, lone = ([each for each in lone if (" " in (each.text or "")) == several] for several in (True, False))
    for kind, utterances, words in (("commands", commands, _COMMANDS), ("words", lone, vocabulary)):
        for clip in _heard(utterances, 2):
            rivals = [
                word for word in rng.choice(words, rng.choice(_GRAMMAR_SIZES), False).tolist() if word != clip.text
            ]
            yield Exercise(kind, clip, (clip.text,), WordGraph.loop([clip.text, *rivals], 1, 1))
            yield Exercise(f"other {kind}", clip, (), WordGraph.loop(rivals, 1, 1))
            for part in (
                word for word in vocabulary if 2 < len(word) < len(clip.text) - 2 and clip.text.startswith(word)
            ):
                yield Exercise("longer words", clip, (), WordGraph.loop([part], 1, 1))
    for clip in _heard(phrases, 1):
        said, chosen = split_words(clip.text), rng.choice(len(phrases), rng.choice(_GRAMMAR_SIZES), False)
        others = [split_words(phrases[index].text or "") for index in chosen if phrases[index].text != clip.text]
        yield Exercise("phrases", clip, said, WordGraph.phrases([said, *others]))
        yield Exercise("other phrases", clip, (), WordGraph.phrases(others))
        yield from _fewer_and_more(clip, vocabulary, rng)
    for clip in _heard(commands, 1):  # words such as "go" and "oh" are nearer than random rivals
        usual = splits.DIGIT_WORDS if rng.random() < 0.6 else TEN_COMMANDS
        held = clip.text in usual
        yield Exercise("commands" if held else "other commands", clip, (clip.text,) * held, WordGraph.loop(usual, 1, 1))
    orders = Grammar.load(coffee.GRAMMAR).graph()
    for clip in _heard(talk("development"), 1):  # a rich grammar finds its shortest sentences in scraps of talk
        for scrap in (clip.samples, *np.array_split(clip.samples, 2), *np.array_split(clip.samples, 3)):
            yield Exercise("scraps", clip._replace(samples=scrap), (), orders)
    for clip in _sounds():
        yield Exercise("sounds", clip, (), WordGraph.loop(rng.choice(_COMMANDS, 10).tolist(), 1, 1))
    for clip in _heard(_sentences(), 1):
        said = split_words(clip.text)
        yield Exercise("sentences", clip, said, _among_rivals(said, vocabulary, rng))
        listed = [sentences[index] for index in rng.integers(len(sentences), size=20) if sentences[index] != said]
        yield Exercise("other sentences", clip, (), WordGraph.phrases(listed))
        if len(said) >= _LONG_SENTENCE:
            for each in (said, _loosely(said, rng)):
                yield Exercise("long sentences", clip, each, WordGraph.phrases([each, *listed]))
            yield from _partly_covered(clip, listed, rng)
        yield from _fewer_and_more(clip, vocabulary, rng)
        if len(said) > 2:
            yield Exercise("talk", clip, (), WordGraph.loop(rng.choice(_COMMANDS, 10).tolist(), 1, 2))
    for clip in _heard(children("development") + _strings(), 12):
        said = split_words(clip.text)
        wrong = len(said) + int(rng.choice([-1, 1])) or 2
        yield Exercise("strings", clip, said, WordGraph.loop(splits.DIGIT_WORDS, len(said), len(said)))
        yield Exercise("other lengths", clip, (), WordGraph.loop(splits.DIGIT_WORDS, wrong, wrong))
        yield from _fewer_and_more(clip, splits.DIGIT_WORDS, rng)


def _loosely(said: tuple[str, ...], rng: np.random.Generator) -> tuple[str, ...]:
    """With its shortest word dropped or changed. People stray so far from a large grammar, and mean its sentence."""
    place = min(rng.permutation(len(said)), key=lambda each: len(said[each]))
    return (*said[:place], *rng.choice(_SMALL_WORDS, rng.integers(2)).tolist(), *said[place + 1 :])


def _partly_covered(clip: Clip, listed: Sequence[Sequence[str]], rng: np.random.Generator) -> Iterator[Exercise]:
    """Large grammars with a slot, or nothing, in the place of several words. That the rest fits is not enough."""
    said, count = split_words(clip.text), int(rng.integers(2, 5))
    last = len(said) - count
    first = int(rng.choice([0, int(rng.integers(last)), last, last]))
    before, part, after = map(" ".join, (said[:first], said[first : first + count], said[first + count :]))
    if len(part) < _SHORTEST_PART:
        return
    slot = "<number>" if rng.random() < 0.5 else f"({' | '.join(_COMMANDS)})+"
    for kind, middle in (("slots", f"({part} | {slot})"), ("other slots", slot)):
        graph = Grammar.from_jsgf(f"public <s> = {before} {middle} {after};").graph()
        yield Exercise(kind, clip, said, graph, frozenset(graph.words).difference(split_words(f"{before} {after}")))
    yield Exercise("parts", clip, (), WordGraph.phrases([split_words(f"{before} {after}"), *listed]))


def _fewer_and_more(clip: Clip, vocabulary: Sequence[str], rng: np.random.Generator) -> Iterator[Exercise]:
    """Grammars of one phrase: what was said, that without a word at one end, and that with words added."""
    said, order = split_words(clip.text), int(rng.choice([1, -1]))
    added = (vocabulary[index] for index in rng.integers(len(vocabulary), size=rng.integers(1, 4)))
    yield Exercise("whole", clip, said, WordGraph.phrases([said]))
    yield Exercise("more", clip, (), WordGraph.phrases([(*said[::order], *added)[::order]]))
    if len(said) > 1 and len(said[::order][-1]) > 2:
        yield Exercise("fewer", clip, (), WordGraph.phrases([said[::order][:-1][::order]]))


def cut_words(decoder: Decoder) -> list[Utterance]:
    """The sentences' clear words and first few words. Without them, all that is said alone would be nine words."""
    found = []
    for each in _sentences():
        words = align(decoder, each.open(), each.text or "", Lexicon()).words
        edges = [0, *(edge for word in words for edge in (word.start, word.end)), words[-1].end + _MARGIN]
        for word, before, after in zip(words, edges[::2], edges[3::2], strict=False):
            if word.end - word.start >= _CLEAR and (after > word.end or word.text in splits.DIGIT_WORDS):
                start, end = max(word.start - _MARGIN, before), min(word.end + _MARGIN, after)
                found.append(replace(each, id=f"{each.id}-{start:.2f}", text=word.text, start=start, end=end))
        if len(words) > (count := 2 + len(found) % 3):
            text = " ".join(word.text for word in words[:count])
            found.append(replace(each, text=text, start=max(words[0].start - _MARGIN, 0), end=words[count - 1].end))
    return found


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


def _sentences() -> list[Utterance]:
    learners = speechocean.utterances(corpus_folder("speechocean"), "development")[::3]
    return common_voice.utterances(corpus_folder("common-voice"), "development") + _an4() + learners


def _strings() -> list[Utterance]:
    return [each for each in _an4() if set(split_words(each.text or "")) <= set(splits.DIGIT_WORDS)]


def _an4() -> list[Utterance]:
    return [each for each in an4.utterances(corpus_folder("an4")) if each.speaker in voices.AN4_TUNING_SPEAKERS]


def _sounds() -> list[Clip]:
    music = [
        each._replace(samples=each.samples[first : first + _MUSIC_CLIP])
        for each in tunes("development")
        for first in range(0, len(each.samples) - _MUSIC_CLIP, _MUSIC_CLIP)
    ]
    return events("development") + music
