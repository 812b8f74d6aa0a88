"""A matrix too long to hold, which waits in a file and is encoded a block at a time."""

import struct
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mmf.errors import DataError
from mmf.formats.matrices import BINARY, QUARTILE_CODES, plain_header
from mmf.units import Floats

_BLOCK_VALUES = 1 << 21
_LARGEST_CODE = 65535


@dataclass(frozen=True)
class LongMatrix:
    path: Path  # of its rows, as little-endian float32
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def blocks(self) -> Iterator[Floats]:
        columns = self.shape[1]
        with self.path.open("rb") as file:
            while content := file.read(4 * columns * max(1, _BLOCK_VALUES // columns)):
                yield np.frombuffer(content, "<f4").reshape(-1, columns)

    def write(self, file: BinaryIO, compress: bool) -> None:
        """As Kaldi's binary or compressed matrix."""
        if compress:
            self._write_compressed(file)
        else:
            file.write(plain_header(*self.shape))
            file.writelines(block.data for block in self.blocks())

    def _write_compressed(self, file: BinaryIO) -> None:
        """Each column has its least value, quartiles and greatest as 16-bit codes, and then a byte for each row."""
        marks = np.array([np.percentile(block, (0, 25, 75, 100), axis=0) for block in self.blocks()])
        if not np.abs(marks).max() < 1e37:
            raise DataError("infinite values and NaN cannot be compressed")
        marks = np.c_[marks[:, 0].min(axis=0), np.median(marks[:, 1:3], axis=0).T, marks[:, 3].max(axis=0)]
        least, span = np.float32(marks.min()), np.float32(np.ptp(marks) or 1)
        rise = np.arange(4)  # the four codes must differ
        codes = np.maximum.accumulate(np.rint((marks - least) / span * _LARGEST_CODE) - rise, axis=1)
        codes = codes.clip(0, _LARGEST_CODE - 3) + rise
        file.write(BINARY + b"CM " + struct.pack("<ffii", least, span, *self.shape) + codes.astype("<u2").tobytes())
        start, levels = file.tell(), least + codes * span / _LARGEST_CODE
        for block in self.blocks():
            for column, values in enumerate(block.T):
                file.seek(start + column * len(self))
                file.write(np.rint(np.interp(values, levels[column], QUARTILE_CODES)).astype(np.uint8).data)
            start += len(block)


def gather(blocks: Iterable[Floats], folder: Path) -> Floats | LongMatrix:
    """Join blocks of rows: in memory if they are few, and otherwise in a file in `folder`."""
    blocks, held, values = iter(blocks), [], 0
    for block in blocks:
        held.append(block)
        if (values := values + block.size) > _BLOCK_VALUES:
            break
    else:
        return np.concatenate(held)
    rows = 0
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        for block in chain(held, blocks):
            file.write(np.ascontiguousarray(block, "<f4").data)
            rows += len(block)
    return LongMatrix(Path(file.name), (rows, held[0].shape[1]))
