"""Takes a word that no dictionary has apart into plain English words: `room-12b` is "room twelve b"."""

import re
import unicodedata

from mmf.errors import DataError
from mmf.lexicon.numerals import NUMERAL, readings

LONGEST_WORD = 100  # characters
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i", "ħ": "h", "⁄": "/"}
)
# An empty name: the mark need not be said.
_MARKS = {
    "+": ["plus"], "&": ["and"], "@": ["at"], "%": ["percent"], "=": ["equals"], "°": ["degrees", "degree"],
    "#": ["pound", "hash", "sharp", "number"], "*": ["star", "asterisk"], "×": ["times", "by"],
    "$": ["dollars", "dollar"], "€": ["euros", "euro"], "£": ["pounds", "pound"],
    ".": ["", "dot"], "/": ["", "slash"], **{mark: [""] for mark in "-_:',·<>®©"},
}  # fmt: skip
_PIECE = re.compile(rf"(?P<letters>[a-z]+(?:'[a-z]+)*)|(?P<numeral>{NUMERAL.pattern})|.")
_PRICE = re.compile(r"([$€£])([0-9][0-9,.]*)")


def without_accents(word: str) -> str:
    if word.isascii():
        return word
    parts = unicodedata.normalize("NFD", word).translate(_PLAIN_LETTERS)
    return "".join(part for part in parts if not unicodedata.combining(part))


def spoken_pieces(word: str) -> list[list[str]]:
    """For each piece of the word in turn, the strings of words that it may be read as."""
    if len(word) > LONGEST_WORD:
        raise DataError(f"the word {word[:20]!r}... is longer than the limit of {LONGEST_WORD} characters")
    plain, pieces = without_accents(word), []
    if plain.isascii() and plain.isalpha():
        return [[plain]]
    for piece in _PIECE.finditer(_PRICE.sub(r"\2\1", plain)):
        if piece["letters"]:
            pieces.append([piece[0]])
        elif piece["numeral"]:
            pieces.append(readings(piece))
        elif piece[0] == "-" and piece.start() == 0:
            pieces.append(["minus", "negative"])
        elif piece[0] in _MARKS:
            pieces.append(_MARKS[piece[0]])
        else:
            raise unpronounceable(word)
    return pieces


def unpronounceable(word: str) -> DataError:
    return DataError(f"the word {word!r} has no English pronunciation: give it one in a lexicon")
