"""Reads the text files that users bring."""

from pathlib import Path

from mmf.errors import DataError

_LARGEST_BYTES = 256 << 20
_BLOCK_BYTES = 1 << 20


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path)


def decode_text(data: bytes | bytearray, path: Path, encoding: str = "UTF-8") -> str:
    """With `\\n` for every line end, and no byte order mark: files that were joined have one each."""
    try:
        text = data.decode(encoding)
        fault = data.find(0)
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = data.count(b"\n", 0, fault) + 1
        raise DataError(f"{path}: not {encoding} text at line {line}: save it as {encoding}")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytearray:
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
