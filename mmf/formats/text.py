"""Reads the text files that users bring."""

from collections.abc import Iterator
from pathlib import Path

from mmf.errors import DataError

_LARGEST_BYTES = 1 << 30


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise DataError(f"{path}: larger than the limit of 1 GiB for a text file")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {(error.strerror or str(error)).lower()}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text: save it as UTF-8") from error
    if "\0" in text:
        raise DataError(f"{path}: not UTF-8 text: save it as UTF-8")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, with their numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line := line.strip():
            yield number, line
