"""The CMU Pronouncing Dictionary: about 125,000 words of North American English, names among them."""

import zlib
from pathlib import Path

from mmf.lexicon.entries import read_entries
from mmf.lexicon.phones import Phones


def entries(folder: Path) -> dict[str, tuple[Phones, ...]]:
    return read_entries(folder / "cmudict.dict")


def is_held_out(word: str) -> bool:
    """One word in twenty tests the letter-to-sound model, and never trains it."""
    return zlib.crc32(word.encode()) % 20 == 0
