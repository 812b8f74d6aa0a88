"""What may be said: so many of some words, or one of a list of phrases."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from mmf.errors import DataError, SettingError
from mmf.lexicon.words import split_words

DEFAULT_THRESHOLD = 0.5
LONGEST_UTTERANCE = 30  # seconds
MOST_PHRASE_WORDS = 1_000_000  # in the whole list
_WORDS_SHOWN = 20


def check_known(words: Iterable[str], vocabulary: Sequence[str]) -> None:
    known = set(vocabulary)
    if unknown := list(dict.fromkeys(word for word in words if word not in known)):
        raise DataError(f"the models have no word {_some(map(repr, unknown))}: they know {_some(vocabulary)}")


def _some(words: Iterable[str]) -> str:
    listed = list(words)
    more = len(listed) - _WORDS_SHOWN
    return ", ".join(listed[:_WORDS_SHOWN]) + (f" and {more} more" if more > 0 else "")


class Grammar:
    """Either `phrases`, or any of `words` (by default, all) to a `length`: a number, or the least and the most.

    An utterance whose match, from 0 to 1, is below `threshold` is rejected. At 0 the nearest fit is always taken.
    """

    def __init__(
        self,
        words: str | Iterable[str] | None = None,
        length: int | tuple[int, int | None] | None = None,
        *,
        phrases: Iterable[str] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise SettingError(f"the threshold must lie between 0 and 1, got {threshold}")
        if phrases is not None and (words is not None or length is not None):
            raise SettingError("a grammar takes phrases, or words and a length, but not both")
        self.threshold = threshold
        self.least, self.most = _lengths(length)
        self.phrases = None if phrases is None else _phrases(phrases)
        self.words = None if words is None else _vocabulary(words)

    def allows(self, words: tuple[str, ...]) -> bool:
        if self.phrases is not None:
            return words in self.phrases
        return self._has(words) and self.least <= len(words) <= (self.most or len(words))

    def begins_with(self, words: tuple[str, ...]) -> bool:
        """Whether more words could complete these."""
        if self.phrases is not None:
            return words in self._beginnings
        return self._has(words) and (self.most is None or len(words) < self.most)

    def _has(self, words: tuple[str, ...]) -> bool:
        return self.words is None or set(words) <= set(self.words)

    @cached_property
    def _beginnings(self) -> set[tuple[str, ...]]:
        return {phrase[:count] for phrase in self.phrases or () for count in range(len(phrase))}


def _lengths(length: int | tuple[int, int | None] | None) -> tuple[int, int | None]:
    match length:
        case None:
            return 1, None
        case int(count) if count >= 1:
            return count, count
        case (int(least), int() | None as most) if 1 <= least <= (least if most is None else most):
            return least, most
    raise SettingError(f"the length must be a number of words from 1, or the least and the most, got {length!r}")


def _vocabulary(words: str | Iterable[str]) -> tuple[str, ...]:
    if not (found := tuple(dict.fromkeys(split_words(words if isinstance(words, str) else " ".join(map(str, words)))))):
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
