"""HTK parameter files: one matrix each, after a 12-byte header."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mmf.errors import DataError, naming
from mmf.files.storage import PathLike, atomic_file
from mmf.formats.long_matrices import LongMatrix
from mmf.formats.matrices import as_matrix, open_binary
from mmf.units import Floats, Seconds

USER = 9  # the parameter kind for columns in an order of one's own
_HEADER, _HEADER_BYTES = "iiHH", 12  # rows, period in 100 ns, bytes a row, kind
_BASE_KIND, _COMPRESSED, _CHECKSUMMED = 0o77, 0o2000, 0o10000
_FLOAT_KINDS = (1, 2, 3, 4, 6, 7, 8, 9, 11)  # not waveforms, integer reflection coefficients or codebook indices
_MOST_COLUMNS = 8191


def write_htk(path: PathLike, matrix: ArrayLike | LongMatrix, period: Seconds = 0.01, kind: int = USER) -> None:
    """Write (frames, columns) as big-endian floats."""
    with naming(path):
        values = matrix if isinstance(matrix, LongMatrix) else as_matrix(matrix)
        if not 0 < values.shape[1] <= _MOST_COLUMNS:
            raise DataError(f"an HTK file holds 1 to {_MOST_COLUMNS} columns, not {values.shape[1]}")
        if not 0 < period < 200 or not 0 < kind < 1 << 16 or kind & (_COMPRESSED | _CHECKSUMMED):
            raise DataError("the period must be in seconds, and the kind without compression or a checksum")
    header = struct.pack(f">{_HEADER}", len(values), round(period * 1e7), 4 * values.shape[1], kind)
    with atomic_file(Path(path)) as scratch, scratch.open("wb") as file:
        file.write(header)
        for block in values.blocks() if isinstance(values, LongMatrix) else [values]:
            file.write(block.astype(">f4").tobytes())


def read_htk(path: PathLike) -> Floats:
    """(frames, columns) of a plain or compressed file, in either byte order."""
    with naming(path), open_binary(Path(path)) as (file, size):
        header = file.read(_HEADER_BYTES)
        for order in "><" if len(header) == _HEADER_BYTES else "":
            rows, _, row_bytes, kind = struct.unpack(order + _HEADER, header)
            fits = size == _HEADER_BYTES + rows * row_bytes + (2 if kind & _CHECKSUMMED else 0)
            if fits and rows >= 0 and row_bytes and kind & _BASE_KIND in _FLOAT_KINDS:
                return _values(file.read(rows * row_bytes), order, row_bytes, bool(kind & _COMPRESSED))
        raise DataError("truncated, or not an HTK feature file")


def _values(data: bytes, order: str, row_bytes: int, compressed: bool) -> Floats:
    columns, rest = divmod(row_bytes, 2 if compressed else 4)
    if rest or (compressed and len(data) < 8 * columns):
        raise DataError("damaged: its header does not fit its rows")
    if not compressed:
        return np.frombuffer(data, f"{order}f4").reshape(-1, columns).astype(np.float32)
    scale, offset = np.frombuffer(data, f"{order}f4", 2 * columns).reshape(2, columns)  # they count as four rows
    with np.errstate(all="ignore"):
        return (np.frombuffer(data, f"{order}i2", offset=8 * columns).reshape(-1, columns) + offset) / scale
