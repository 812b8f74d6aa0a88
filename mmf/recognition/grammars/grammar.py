"""What may be said: so many of some words, one of a list of phrases, or what JSGF rules allow."""

import gc
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from pathlib import Path

from mmf.errors import DataError, SettingError, naming
from mmf.files.storage import PathLike
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon, split_words
from mmf.recognition.grammars.automaton import Automaton
from mmf.recognition.grammars.built_in import BUILT_IN, BUILT_IN_RULES
from mmf.recognition.grammars.meaning import Meaning, meaning_of

DEFAULT_THRESHOLD = 0.5
LONGEST_UTTERANCE = 30  # seconds
MOST_PHRASE_WORDS = 1_000_000  # in the whole list
MOST_LOOP_WORDS = 1_000_000  # the words times the length
_NOT_WORDS = re.compile(r"public\s*<|\.(gram|jsgf?|txt|csv|lst)$", re.IGNORECASE)


class Grammar:
    """Either `phrases`, or any of `words` (by default, all) to a `length`: a number, or the least and the most.

    An utterance whose match, from 0 to 1, is below `threshold` is rejected. At 0 the nearest fit is always taken.
    `lexicon` holds the user's own pronunciations, or names their file.
    """

    def __init__(
        self,
        words: str | Iterable[str] | None = None,
        length: int | tuple[int, int | None] | None = None,
        *,
        phrases: Iterable[str] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        lexicon: Lexicon | PathLike | None = None,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise SettingError(f"the threshold must lie between 0 and 1, got {threshold}")
        if phrases is not None and (words is not None or length is not None):
            raise SettingError("a grammar takes phrases, or words and a length, but not both")
        self.threshold = threshold
        self.lexicon = lexicon if isinstance(lexicon, Lexicon) else Lexicon.load(lexicon)
        self.least, self.most = _lengths(length)
        self.phrases = None if phrases is None else _phrases(phrases)
        self.words = None if words is None else _vocabulary(words)
        self._rules: Automaton | None = None

    @classmethod
    def load(
        cls, path: PathLike, *, threshold: float = DEFAULT_THRESHOLD, lexicon: Lexicon | PathLike | None = None
    ) -> "Grammar":
        """From a JSGF file. Any of its public rules may be said."""
        from mmf.recognition.grammars.jsgf import read_jsgf  # Lark is slow to import

        grammar, text = cls(threshold=threshold, lexicon=lexicon), read_jsgf(Path(path))
        with naming(path):
            return grammar._compile(text)

    @classmethod
    def from_jsgf(
        cls, text: str, *, threshold: float = DEFAULT_THRESHOLD, lexicon: Lexicon | PathLike | None = None
    ) -> "Grammar":
        """From JSGF in a string."""
        return cls(threshold=threshold, lexicon=lexicon)._compile(text)

    def graph(self, vocabulary: Sequence[str] = ()) -> WordGraph:
        """`vocabulary` serves a grammar that names no words of its own."""
        if self._fixed_graph:
            return self._fixed_graph
        if not (words := self.words or vocabulary):
            raise SettingError("the models have no words of their own, so the grammar must name some")
        if (slots := self.most or self.least) > (longest := MOST_LOOP_WORDS // len(words)):
            raise SettingError(f"a length of {slots} is over the limit of {longest} for these {len(words)} words")
        return WordGraph.loop(words, self.least, self.most)

    def allows(self, words: Sequence[str]) -> bool:
        if self._fixed_graph:
            return self._fixed_graph.allows(words)
        return self._has(words) and self.least <= len(words) <= (self.most or len(words))

    def begins_with(self, words: Sequence[str]) -> bool:
        """Whether more words could follow these."""
        if self._fixed_graph:
            return self._fixed_graph.begins_with(words)
        return self._has(words) and (self.most is None or len(words) < self.most)

    def meaning(self, words: Sequence[str]) -> Meaning:
        """Empty unless the words match a JSGF rule."""
        spans = self._rules.spans(words) if self._rules and words else None
        return meaning_of(words, spans) if spans else Meaning()

    def _has(self, words: Sequence[str]) -> bool:
        return self.words is None or set(words) <= set(self.words)

    @cached_property
    def _fixed_graph(self) -> WordGraph | None:
        if self.phrases is None:
            return None
        with _without_collections():
            return WordGraph.phrases(self.phrases)

    def _compile(self, text: str) -> "Grammar":
        from mmf.recognition.grammars.jsgf import parse_jsgf

        with _without_collections():
            rules = parse_jsgf(text)
            wanted = {reference.name for rule in rules.values() for reference in rule.references} - rules.keys()
            self._rules = Automaton(rules, parse_jsgf(BUILT_IN_RULES) if wanted.intersection(BUILT_IN) else {})
            self._fixed_graph = graph = WordGraph.from_arcs(list(self._rules.words), self._rules.arcs)
        if not graph.words:
            raise DataError("the public rules allow no words")
        return self


def _lengths(length: object) -> tuple[int, int | None]:
    match length:
        case None:
            return 1, None
        case Integral() if int(length) >= 1:
            return int(length), int(length)
        case (Integral() as least, None) if int(least) >= 1:
            return int(least), None
        case (Integral() as least, Integral() as most) if 1 <= int(least) <= int(most):
            return int(least), int(most)
    raise SettingError(f"the length must be a number of words from 1, or the least and the most, got {length!r}")


def _vocabulary(words: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(words, os.PathLike) or (isinstance(words, str) and _NOT_WORDS.search(words)):
        raise SettingError(
            f"{str(words)[:40]!r} is no list of words: for JSGF use --grammar, `Grammar.load` or `Grammar.from_jsgf`, "
            "and for a file of lines --phrases or `mmf.read_phrases`"
        )
    text = words.replace(",", " ") if isinstance(words, str) else " ".join(map(str, words))  # 100,200 is two words
    if not (found := tuple(dict.fromkeys(split_words(text)))):
        raise SettingError("the grammar has no words")
    return found


def _phrases(phrases: Iterable[str]) -> dict[tuple[str, ...], None]:
    """A set that keeps its order, so that ties always fall the same way."""
    if isinstance(phrases, str) or not isinstance(phrases, Iterable):
        raise SettingError("phrases must be a list of strings: read a file with `mmf.read_phrases`")
    found: dict[tuple[str, ...], None] = {}
    count = 0
    for phrase in phrases:
        if not isinstance(phrase, str):
            raise SettingError(f"a phrase must be a string of words, got {phrase!r}")
        if words := split_words(phrase):
            found[words], count = None, count + len(words)
        if count > MOST_PHRASE_WORDS:
            raise DataError(f"the phrases hold more than the limit of {MOST_PHRASE_WORDS:,} words")
    if not found:
        raise DataError("the list holds no phrases")
    return found


@contextmanager
def _without_collections() -> Iterator[None]:
    """A large grammar makes many small objects and no cycles, and looking for cycles would double its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
