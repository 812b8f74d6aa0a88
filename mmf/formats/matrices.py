"""One matrix in Kaldi's binary, compressed or text form.

Sizes are checked against the file before anything is allocated. Kaldi's own reader trusts them, and so do its bindings.
"""

import io
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from mmf.audio.arrays import as_array
from mmf.errors import DataError, require
from mmf.units import Floats

BINARY = b"\0B"
_PLAIN: dict[bytes, np.dtype] = {b"FM ": np.dtype("<f4"), b"DM ": np.dtype("<f8")}
_VECTORS, _INTEGERS = "a vector (such as an x-vector or VAD)", "a vector of integers (such as an alignment)"
_OTHER_KINDS = {BINARY + b"FV ": _VECTORS, BINARY + b"DV ": _VECTORS, BINARY + b"\4": _INTEGERS, b"RIFF": "audio"}
_MOST_COMPRESSED_COLUMNS = 1 << 16
# A compressed column's byte runs linearly through its least value, its quartiles and its greatest.
QUARTILE_CODES = (0, 64, 192, 255)
_QUARTILE_WEIGHTS = np.array([np.interp(range(256), QUARTILE_CODES, row) for row in np.eye(4)], np.float32)


@contextmanager
def open_binary(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    """A regular file and its size: a device or a named pipe might never end."""
    try:
        if not path.is_file():
            raise DataError("not a regular file" if path.exists() else "no such file")
        file = path.open("rb")
    except OSError as error:
        raise DataError((error.strerror or str(error)).lower()) from error
    with file:
        yield file, path.stat().st_size


def as_matrix(matrix: ArrayLike) -> Floats:
    values = as_array(matrix)
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise DataError(f"expected a (frames, columns) matrix of numbers, got {values.ndim}-D {values.dtype}")
    return values.astype(np.float32, copy=False)


def encode_matrix(matrix: ArrayLike, compress: bool = False) -> bytes:
    values = as_matrix(matrix)
    if compress and values.size:
        return _compressed(values)
    rows, columns = values.shape if values.size else (0, 0)  # Kaldi has only one empty shape
    return plain_header(rows, columns) + values.astype("<f4", copy=False).tobytes()


def plain_header(rows: int, columns: int) -> bytes:
    return BINARY + b"FM " + struct.pack("<bibi", 4, rows, 4, columns)


def read_matrix(file: BinaryIO, size: int) -> Floats:
    """Read from the current position of a file of `size` bytes. Doubles stay doubles."""
    start = file.read(5)
    if other := next((kind for mark, kind in _OTHER_KINDS.items() if start.startswith(mark)), None):
        raise DataError(f"holds {other}, not a matrix of features")
    if not start.startswith(BINARY):
        file.seek(-len(start), 1)
        return _read_text(file)
    if (dtype := _PLAIN.get(form := start[2:])) is not None:
        width, rows, other_width, columns = _unpack(file, "<bibi")
        if (width, other_width) != (4, 4):
            raise DataError("damaged: its sizes are malformed")
        return _read_values(file, size, dtype, rows, columns)
    if form != b"CM " and not (form in (b"CM2", b"CM3") and file.read(1) == b" "):
        raise DataError("truncated, or not a matrix of features")
    least, span, rows, columns = _unpack(file, "<ffii")
    with np.errstate(all="ignore"):
        if form != b"CM ":
            codes = _read_values(file, size, np.dtype("<u2" if form == b"CM2" else "u1"), rows, columns)
            return codes * np.float32(span / np.iinfo(codes.dtype).max) + np.float32(least)
        if columns > _MOST_COMPRESSED_COLUMNS:
            raise DataError(f"damaged, or over the limit of {_MOST_COMPRESSED_COLUMNS} compressed columns")
        quartiles = _read_values(file, size, np.dtype("<u2"), columns, 4).reshape(-1, 4)
        tables = (quartiles * np.float32(span / 65535) + np.float32(least)) @ _QUARTILE_WEIGHTS
        codes = _read_values(file, size, np.dtype("u1"), columns, rows)
        return tables.take(np.add(codes.T, np.arange(0, 256 * len(codes), 256), order="C"))


def _unpack(file: BinaryIO, layout: str) -> tuple:
    try:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))
    except struct.error as error:
        raise DataError("truncated") from error


def _read_values(file: BinaryIO, size: int, dtype: np.dtype, rows: int, columns: int) -> np.ndarray:
    if min(rows, columns) < 0 or rows * columns * dtype.itemsize > size - file.tell():
        raise DataError(f"truncated or damaged: there is no room for {rows} × {columns} values")
    values = np.empty((rows, columns) if rows and columns else (0, 0), dtype)
    if values.size and file.readinto(values) != values.nbytes:  # type: ignore[attr-defined]
        raise DataError("truncated")
    return values


def _read_text(file: BinaryIO) -> Floats:
    while (letter := file.read(1)).isspace():
        pass
    if letter.isdigit():
        raise DataError(f"holds {_INTEGERS}, not a matrix of features")
    if letter != b"[":
        raise DataError("truncated, or not a matrix of features")
    rows: list[np.ndarray] = []
    closed = b""
    try:
        for index, line in enumerate(file):
            numbers, closed, rest = line.partition(b"]")
            if closed and not index and numbers.strip() and b";" not in numbers:  # a matrix's rows start below the [
                break
            with np.errstate(over="ignore"):
                rows += (np.array(row, np.float32) for row in map(bytes.split, numbers.split(b";")) if row)
            if closed:
                file.seek(-len(rest), 1)
                return np.stack(rows) if rows else np.empty((0, 0), np.float32)
    except ValueError as error:
        raise DataError("its rows are not all numbers, or differ in length") from error
    raise DataError(f"holds {_VECTORS}, not a matrix of features" if closed else "truncated: it has no closing ]")


def _compressed(values: Floats) -> bytes:
    native = require("kaldi_native_io", "kaldi")
    if not np.abs(values).max() < 1e37:
        raise DataError("infinite values and NaN cannot be compressed")
    with tempfile.TemporaryDirectory() as folder:  # the library writes only to files
        try:
            with native.CompressedMatrixWriter(f"ark:{folder}/one") as writer:
                writer["k"] = np.ascontiguousarray(values)
            content = Path(folder, "one").read_bytes().removeprefix(b"k ")
            read_matrix(io.BytesIO(content), len(content))  # it does not report a write that fails on closing
        except (RuntimeError, DataError) as error:
            raise DataError(f"cannot be compressed, since {tempfile.gettempdir()} is full or unwritable") from error
    return content
