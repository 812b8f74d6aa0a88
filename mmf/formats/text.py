"""Reads the text files that users bring."""

from collections.abc import Iterator
from pathlib import Path

from mmf.errors import DataError

_LARGEST_BYTES = 256 << 20
_BLOCK_BYTES = 1 << 20


def read_text(path: Path) -> str:
    """With `\\n` for every line end, and no byte order mark: files that were joined have one each."""
    data = _read_bytes(path)
    try:
        text = data.decode()
        fault = data.find(0)
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = data.count(b"\n", 0, fault) + 1
        raise DataError(f"{path}: not UTF-8 text at line {line}: save it as UTF-8")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The stripped lines that are not blank, with their numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line := line.strip():
            yield number, line


def _read_bytes(path: Path) -> bytearray:
    """A pipe has no size to check beforehand."""
    data = bytearray()
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            while max(size, len(data)) <= _LARGEST_BYTES:
                if not (block := file.read(_BLOCK_BYTES)):
                    return data
                data += block
    except OSError as error:
        raise DataError(f"{path}: {(error.strerror or str(error)).lower()}") from error
    raise DataError(f"{path}: larger than the limit of {_LARGEST_BYTES >> 20} MiB for a text file")
