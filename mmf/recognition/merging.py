"""Joins the results of a recording's utterances, or of its channels, into one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mmf.recognition.results import Result, Word
from mmf.units import Seconds

_ECHO: Seconds = 0.08  # between the middles of one word on two channels
_NEIGHBOURS = 16  # on each side of a word, among which its echo is sought


def merged(results: Iterable[Result]) -> Result:
    """The words in order of time, with the environment of the wordiest result."""
    words: list[Word] = []
    fullest = None
    for result in results:
        words += result.words
        fullest = result if fullest is None or len(result.words) > len(fullest.words) else fullest
    fullest = fullest or Result(())
    words.sort(key=lambda word: word.start)
    return Result(tuple(words), environment=fullest.environment, model_set=fullest.model_set)


def without_crosstalk(result: Result) -> Result:
    """A word that two channels give at once was said once. The surer one stays, or else the earlier."""
    words = result.words
    return replace(result, words=tuple(word for index, word in enumerate(words) if not _is_echo(words, index)))


def _is_echo(words: Sequence[Word], index: int) -> bool:
    word, first = words[index], max(index - _NEIGHBOURS, 0)
    return any(
        other.text == word.text
        and other.channel != word.channel
        and abs(other.middle - word.middle) < _ECHO
        and (other.confidence or 0, -place) > (word.confidence or 0, -index)
        for place, other in enumerate(words[first : index + _NEIGHBOURS], first)
    )
