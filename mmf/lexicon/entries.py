"""Dictionaries of pronunciations: CMUdict's text form, and a packed form that opens at once."""

import re
import zlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mmf.errors import DataError
from mmf.files.text import read_text
from mmf.lexicon.phones import PHONES, Phones
from mmf.lexicon.words import split_words

_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_WITHOUT_STRESS = {phone + stress: phone for phone in PHONES for stress in ("", "0", "1", "2")}
_FIRST_CODE = ord("0")
_WORDS_A_BLOCK = 128


def read_entries(path: Path) -> dict[str, tuple[Phones, ...]]:
    """Lines such as `tomato(2) T AH0 M AA1 T OW2`. Marks tell entries apart, so `in.` gives way to `in`."""
    plain: dict[str, dict[Phones, None]] = {}
    marked: dict[str, dict[Phones, None]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (fields := line.split()) or fields[0].startswith((";;", "##")):
            continue
        typed = _VARIANT_NUMBER.sub("", fields[0])
        try:
            phones = _phones(fields)
        except DataError as error:
            if typed.startswith("#"):
                continue
            raise DataError(f"{path}: line {number}: {error}") from None
        # An entry for a bare mark, such as CMUdict once had, can match no word.
        if len(words := split_words(typed)) == 1:
            (plain if typed.lower() == words[0] else marked).setdefault(words[0], {})[phones] = None
    return {word: tuple(variants) for word, variants in (marked | plain).items()}


def _phones(fields: list[str]) -> Phones:
    word, phones = fields[0], []
    for field in fields[1:]:
        if field.startswith("#"):
            break
        if (phone := _WITHOUT_STRESS.get(field.upper())) is None:
            raise DataError(f"{field[:40]!r} is no phone: a line has one word, and then some of {' '.join(PHONES)}")
        phones.append(phone)
    if not phones:
        raise DataError(f"{word[:40]!r} has no phones")
    return tuple(phones)


class PackedEntries:
    """Sorted lines in small compressed blocks, so that a look-up unpacks only its own block."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._blocks, self._bounds = arrays["blocks"], arrays["block_bounds"]
        self._first_words = arrays["first_words"].tobytes().decode().split("\n")
        self._unpacked: dict[int, str] = {}

    def get(self, word: str) -> tuple[Phones, ...]:
        index = max(bisect_right(self._first_words, word) - 1, 0)
        if index not in self._unpacked:
            start, end = self._bounds[index : index + 2]
            self._unpacked[index] = zlib.decompress(self._blocks[start:end].tobytes()).decode()
        block = self._unpacked[index]
        if (start := block.find(f"\n{word} ")) < 0:
            return ()
        variants = block[start : block.index("\n", start + 1)].split()[1:]
        return tuple(tuple(PHONES[ord(code) - _FIRST_CODE] for code in variant) for variant in variants)


def pack_entries(entries: Mapping[str, Sequence[Phones]]) -> dict[str, np.ndarray]:
    codes = {phone: chr(_FIRST_CODE + index) for index, phone in enumerate(PHONES)}
    words = sorted(entries)
    lines = [" ".join([word, *("".join(map(codes.__getitem__, each)) for each in entries[word])]) for word in words]
    blocks = [
        zlib.compress("\n".join(["", *lines[start : start + _WORDS_A_BLOCK], ""]).encode(), 9)
        for start in range(0, len(lines), _WORDS_A_BLOCK)
    ]
    return {
        "blocks": np.frombuffer(b"".join(blocks), np.uint8),
        "block_bounds": np.cumsum([0, *map(len, blocks)], dtype=np.int32),
        "first_words": np.frombuffer("\n".join(words[::_WORDS_A_BLOCK]).encode(), np.uint8),
    }
