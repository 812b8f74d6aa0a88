"""The lines of a text file."""

from collections.abc import Iterator
from pathlib import Path

from mmf.files.text import read_text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, with their numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line := line.strip():
            yield number, line
