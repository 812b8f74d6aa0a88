"""An output folder of many files that appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmf.errors import DataError
from mmf.files.staging import scratch_folder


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
    with scratch_folder(folder.resolve().parent) as scratch:
        yield scratch
        if any(scratch.iterdir()):
            check_new_folder(folder)  # another run may have got there first
            scratch.replace(folder.resolve())
