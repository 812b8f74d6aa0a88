"""What counts as one word, in transcripts and in grammars."""

import re
import unicodedata

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("’‘ʼ´`", "'") | dict.fromkeys("‐‑−", "-") | dict.fromkeys("\u200b\ufeff", " ")
)
_NAMES = "#%&*@_"  # Unicode calls these punctuation, but people say them or make labels of them
_JOINERS = "'-.:/·׳״־\u200c\u200d"  # part of a word when they are inside one
_NOT_ALPHANUMERIC = re.compile(r"[^\w\s]")
_JOINERS_IN_A_ROW = re.compile(r"\.{2,}|-{2,}")
_GROUPED_NUMBER_OR_COMMA = re.compile(r"((?<!\d)(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d))|,")
_SIGN_OR_POINT = re.compile(r"-?\.?(?=\d)")


def plain_spelling(text: str) -> str:
    """In lower case and Unicode's form NFKC, with one kind of apostrophe and of hyphen."""
    if text.isascii() and "`" not in text:
        return text.lower()
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN_MARKS)).translate(_PLAIN_MARKS).replace("İ", "i")
    return unicodedata.normalize("NFC", text.lower())


def split_words(text: str) -> tuple[str, ...]:
    """In their plain spelling, without any script's punctuation.

    Marks that belong to a word stay: `o'clock`, `twenty-one`, `zoom_in`, `c++`, `-2.5`, `1,000`.
    """
    text = plain_spelling(text)
    if not _NOT_ALPHANUMERIC.search(text):
        return tuple(text.split())
    text = _GROUPED_NUMBER_OR_COMMA.sub(lambda found: found[1] or " ", text)
    text = _JOINERS_IN_A_ROW.sub(" ", _NOT_ALPHANUMERIC.sub(_unless_punctuation, text))
    return tuple(word for token in unicodedata.normalize("NFC", text).split() if (word := _trimmed(token)))


def _unless_punctuation(found: re.Match[str]) -> str:
    mark = found[0]
    if mark in _NAMES or mark in _JOINERS or mark == ",":
        return mark
    category = unicodedata.category(mark)
    return "" if category == "Cf" else " " if category[0] == "P" or category == "Cc" else mark


def _trimmed(token: str) -> str:
    token = token.rstrip(_JOINERS)
    return token if _SIGN_OR_POINT.match(token) else token.lstrip(_JOINERS)
