"""The lines of a text file."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from mmf.files.text import read_text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, with their numbers."""
    return filter(itemgetter(1), enumerate(map(str.strip, read_text(path).split("\n")), 1))
