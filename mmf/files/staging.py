"""Scratch folders, in which a result is built out of sight, and the locks by which writers take turns."""

import os
import platform
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

JOURNAL = "UNFINISHED-MMF-RUN"  # finished files on their way into the folder that holds this one
SCRATCH_PREFIX = ".mmf-scratch-"


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep this machine's other writers out. The lock leaves no file, and ends with its process. Windows has none."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder, hidden below `parent`. Those that killed runs left there are removed.

    Its own parent is removed with it, and so can hold working files.
    """
    parent.mkdir(parents=True, exist_ok=True)
    prefix = f"{SCRATCH_PREFIX}{zlib.crc32(platform.node().encode()):08x}-"  # another machine's locks cannot be seen
    with ExitStack() as held:
        with locked(parent):
            for other in parent.glob(f"{prefix}*") if sys.platform != "win32" else ():
                with suppress(OSError), locked(other, wait=False):
                    shutil.rmtree(other)
            holder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).absolute()
            held.callback(shutil.rmtree, holder, ignore_errors=True)
            held.enter_context(locked(holder))
        (holder / "new").mkdir()  # with the user's usual permissions, which `holder` lacks
        yield holder / "new"


def renamed(scratch: Path, folder: Path) -> bool:
    """False if another run filled `folder` first."""
    try:
        scratch.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True
