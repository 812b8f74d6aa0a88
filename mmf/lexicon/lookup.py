"""Finds a typed word's pronunciations: in the user's file, in CMUdict, from its pieces, or by a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from mmf.errors import DataError
from mmf.files import storage
from mmf.lexicon.entries import PackedEntries, read_entries
from mmf.lexicon.letter_to_sound import LetterToSound
from mmf.lexicon.phones import Phones
from mmf.lexicon.spelling import spoken_pieces, unpronounceable
from mmf.lexicon.words import split_words

FOLDER, KIND, VERSION = storage.BUNDLED / "lexicon", "lexicon", 1
MOST_VARIANTS = 16  # of a word that is read in pieces
_LONGEST_INITIALISM = 4  # letters; with case gone, `gpu` looks like any other word
_VOWEL = re.compile("[aeiouy]")
_POSSESSIVE_AFTER = {
    **dict.fromkeys(("S", "Z", "SH", "ZH", "CH", "JH"), ("IH", "Z")),
    **dict.fromkeys(("P", "T", "K", "F", "TH"), ("S",)),
}


@dataclass(frozen=True)
class Pronunciations:
    variants: tuple[Phones, ...]  # the most usual first
    guessed: bool  # from the spelling of the word, or of a piece of it


class Lexicon:
    """The bundled English pronunciations, and `entries` that replace some or add to them."""

    def __init__(self, entries: Mapping[str, tuple[Phones, ...]] | None = None) -> None:
        self._entries = dict(entries or {})

    @classmethod
    def load(cls, path: storage.PathLike | None = None) -> "Lexicon":
        """`path` is a text file in CMUdict's form."""
        if path is None:
            return cls()
        if not (entries := read_entries(Path(path))):
            raise DataError(f"{path}: holds no pronunciations")
        return cls(entries)

    def pronounce(self, word: str) -> Pronunciations:
        """For many words, `pronounce_all` is far faster."""
        return self.pronounce_all([word])[word]

    def pronounce_all(self, words: Iterable[str]) -> dict[str, Pronunciations]:
        """A `DataError` names a word that cannot be pronounced, as one in another script."""
        normal = {word: " ".join(split_words(word)) for word in words}
        found = {word: Pronunciations(variants, False) for word in normal.values() if (variants := self._listed(word))}
        pieces = {word: spoken_pieces(word.replace(" ", "-")) for word in normal.values() if word not in found}
        parts = {part for each in pieces.values() for piece in each for reading in piece for part in reading.split()}
        said = self._plain_words(parts)
        found |= {word: _assembled(each, said) for word, each in pieces.items()}
        for word, key in normal.items():
            if not found[key].variants:
                raise unpronounceable(word)
        return {word: found[key] for word, key in normal.items()}

    def homophones(self, words: Iterable[str]) -> list[tuple[str, ...]]:
        """The groups of words that share a pronunciation."""
        by_sound = defaultdict(list)
        for word, found in self.pronounce_all(words).items():
            for variant in found.variants:
                by_sound[variant].append(word)
        return list(dict.fromkeys(tuple(group) for group in by_sound.values() if len(group) > 1))

    def _listed(self, word: str) -> tuple[Phones, ...]:
        return self._entries.get(word) or _dictionary().get(word)

    def _plain_words(self, words: set[str]) -> dict[str, Pronunciations]:
        found = {word: Pronunciations(variants, False) for word in words if (variants := self._inflected(word))}
        if unknown := sorted(words - found.keys()):
            for word, guesses in _letter_to_sound().guess(unknown).items():
                if not guesses or not _VOWEL.search(word):
                    guesses = (_spelt_out(word),)
                elif len(word) <= _LONGEST_INITIALISM and word.isalpha():
                    guesses = tuple(dict.fromkeys([*guesses, _spelt_out(word)]))
                found[word] = Pronunciations(guesses, True)
        return found

    def _inflected(self, word: str) -> tuple[Phones, ...]:
        if (variants := self._listed(word)) or not word.endswith("'s"):
            return variants
        return tuple(stem + _POSSESSIVE_AFTER.get(stem[-1], ("Z",)) for stem in self._listed(word[:-2]))


def _spelt_out(word: str) -> Phones:
    return tuple(phone for letter in word if letter != "'" for phone in _letter_name(letter))


@cache
def _letter_name(letter: str) -> Phones:
    return ("EY",) if letter == "a" else _dictionary().get(letter)[0]


def _assembled(pieces: list[list[str]], said: Mapping[str, Pronunciations]) -> Pronunciations:
    if len(pieces) == 1 and len(pieces[0]) == 1 and pieces[0][0] in said:
        return said[pieces[0][0]]
    options = []
    for piece in pieces:
        by_reading = [_joined([said[word].variants for word in reading.split()]) for reading in piece]
        # Every reading gets one pronunciation before any gets two.
        options.append([each for each in chain.from_iterable(zip_longest(*by_reading)) if each is not None])
    guessed = any(said[word].guessed for piece in pieces for word in piece[0].split())
    return Pronunciations(tuple(filter(None, _joined(options))), guessed)


def _joined(options: Sequence[Sequence[Phones]]) -> list[Phones]:
    """One option of each in turn: those ways that stray least from the first options."""
    ways: list[tuple[int, Phones]] = [(0, ())]
    for variants in options:
        longer = [(rank + more, head + tail) for rank, head in ways for more, tail in enumerate(variants)]
        ways = sorted(longer)[:MOST_VARIANTS]
    return list(dict.fromkeys(phones for _, phones in ways))


@cache
def _bundled() -> dict[str, np.ndarray]:
    return storage.load(FOLDER, KIND, VERSION).arrays


@cache
def _dictionary() -> PackedEntries:
    return PackedEntries(_bundled())


@cache
def _letter_to_sound() -> LetterToSound:
    return LetterToSound(_bundled())
