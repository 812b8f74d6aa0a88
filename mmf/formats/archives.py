"""Kaldi's feature archives (`.ark`) and the lists that point into them (`.scp`)."""

import io
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from numpy.typing import ArrayLike

from mmf.errors import DataError, naming
from mmf.files.storage import PathLike, atomic_file
from mmf.formats.htk import read_htk
from mmf.formats.kaldi import check_key, locate, read_table, write_table
from mmf.formats.long_matrices import LongMatrix
from mmf.formats.matrices import BINARY, encode_matrix, open_binary, read_matrix
from mmf.formats.utterance import Utterance, as_id, split_offset
from mmf.units import Floats

FEATS_SCP = "feats.scp"
HTK_SUFFIXES = (".htk", ".mfc", ".fea", ".fbk", ".plp")

_LONGEST_KEY = 4096
_SPECIFIER = re.compile(r"(ark|scp)(?:,[a-z]+)*:")
_SPAN = r"(?::|(\d{1,10}):(\d{1,10}))"
_RANGE = re.compile(rf"\[{_SPAN}(?:,{_SPAN})?\]$")
_ROWS_PAST_THE_END = 3  # Kaldi allows these, for segment times that were rounded


def read_features(source: PathLike, allow_pipes: bool = False) -> Iterator[tuple[str, Floats]]:
    """Yield the ids and matrices of an archive, an scp file, a folder with `feats.scp`, or an HTK file.

    A name may begin with `ark:` or `scp:`. A command in an scp file runs only with `allow_pipes`.
    """
    name = os.fspath(source)
    given = _SPECIFIER.match(name)
    path = Path(name[given.end() :] if given else name)
    form = f".{given[1]}" if given else path.suffix.lower()
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return _read_list(path / FEATS_SCP, allow_pipes)
    if form in HTK_SUFFIXES:
        return iter([(as_id(path.stem), read_htk(path))])
    return _read_list(path, allow_pipes) if form == ".scp" else _read_archive(path)


def write_features(
    path: PathLike,
    matrices: Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike | LongMatrix]],
    *,
    compress: bool = False,
    listed_as: Path | None = None,
) -> None:
    """Write the archive `path` in the order given, and a sorted `.scp` beside it.

    `listed_as` is where the archive will lie, if it is about to be moved.
    """
    path, places = Path(path), {}
    listing, name = path.with_suffix(".scp"), str((listed_as or path).absolute())
    if path.suffix.lower() != ".ark" or not name.isprintable():
        raise DataError(f"{path}: an archive needs a printable name that ends in .ark")
    with atomic_file(path) as scratch:
        with scratch.open("wb") as file:
            for key, matrix in matrices.items() if isinstance(matrices, Mapping) else matrices:
                check_key(key)
                with naming(f"{path}: {key}"):
                    if key in places:
                        raise DataError("the id appears twice")
                    file.write(f"{key} ".encode())
                    places[key] = f"{name}:{file.tell()}"
                    if isinstance(matrix, LongMatrix):
                        matrix.write(file, compress)
                    else:
                        file.write(encode_matrix(matrix, compress))
        listing.unlink(missing_ok=True)  # its offsets must never meet the new archive
    write_table(listing, places)


def list_audio(path: Path) -> list[Utterance]:
    """The recordings in an archive such as Kaldi's `wav-copy` writes."""
    found = []
    with naming(path), open_binary(path) as (file, _):
        while key := _read_key(file):
            found.append(Utterance(key, f"{path}:{file.tell()}"))
            if not (header := file.read(8)).startswith(b"RIFF"):
                raise DataError(f"{key}: is not WAV audio: for an archive of features, use `mmf features`")
            file.seek(int.from_bytes(header[4:], "little"), io.SEEK_CUR)
    return found


def _read_archive(path: Path) -> Iterator[tuple[str, Floats]]:
    with naming(path), open_binary(path) as (file, size):
        while key := _read_key(file):
            with naming(key):
                matrix = read_matrix(file, size)
            yield key, matrix


def _read_key(file: BinaryIO) -> str:
    """Empty at the end of the file."""
    word = bytearray()
    while len(word) <= _LONGEST_KEY and (letter := file.read(1)) and not (word and letter.isspace()):
        word += letter.strip()
    key = word.decode("utf-8-sig", "surrogateescape")
    if len(word) > _LONGEST_KEY or not key.isprintable():
        raise DataError("damaged, or not a Kaldi archive (a .gz file must be unpacked first)")
    return key


def _read_list(path: Path, allow_pipes: bool) -> Iterator[tuple[str, Floats]]:
    for key, entry in read_table(path).items():
        with naming(f"{path}: {key}"):
            span = _RANGE.search(entry)
            matrix = _read_entry(entry[: span.start()] if span else entry, path.parent, allow_pipes)
            if span:
                rows = _slice(span[1], span[2], len(matrix), _ROWS_PAST_THE_END)
                matrix = matrix[rows, _slice(span[3], span[4], matrix.shape[1], 0)]
        yield key, matrix


def _read_entry(entry: str, folder: Path, allow_pipes: bool) -> Floats:
    if not entry:
        raise DataError("names no file")
    if entry.endswith("|"):
        if not allow_pipes:
            raise DataError("is a shell command: pass --allow-pipes to run it")
        done = subprocess.run(entry[:-1], shell=True, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise DataError(f"its command exited with {done.returncode}")
        return read_matrix(io.BytesIO(done.stdout), len(done.stdout))
    name, offset = split_offset(entry)
    path = Path(locate(name, folder))
    with naming(path), open_binary(path) as (file, size):
        start = file.read(16)
        if offset is not None or start.startswith(BINARY) or start.lstrip().startswith(b"["):
            file.seek(min(offset or 0, size))
            return read_matrix(file, size)
    return read_htk(path)


def _slice(first: str | None, last: str | None, length: int, tolerance: int) -> slice:
    """Kaldi's ranges include their ends."""
    if first is None or last is None:
        return slice(None)
    if not int(first) <= int(last) < length + tolerance or int(first) >= length:
        raise DataError(f"the range {first}:{last} does not lie within 0:{length - 1}")
    return slice(int(first), int(last) + 1)
