"""An output folder of many files that appears whole or not at all."""

import io
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from mmf.errors import DataError
from mmf.units import Hertz, Samples


def check_new_folder(folder: Path) -> None:
    """Files of an earlier run would pass for this one's, so only a new or empty folder will do."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(f"{folder}: is not empty: choose a new folder")
    if folder.resolve() == Path.cwd() or folder.resolve().is_mount():
        raise DataError(f"{folder}: is the working folder or a mount point: name a new folder inside it")


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield an absolute scratch folder that becomes `folder` if the block succeeds and writes anything."""
    check_new_folder(folder)
    scratch = folder.resolve().with_name(f".{secrets.token_hex(8)}.part")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if any(scratch.iterdir()):
            check_new_folder(folder)  # another run may have got there first
            scratch.replace(folder.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_scratch_wav(path: Path, samples: Samples, sample_rate: Hertz) -> None:
    """As `write_wav`, without the wait for the disk, which would dominate thousands of short files."""
    soundfile.write(content := io.BytesIO(), samples, sample_rate, "PCM_16", format="WAV")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getbuffer())
