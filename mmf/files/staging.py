"""Builds a result of many files out of sight, so that a folder holds the old result or the new, never a mixture.

A new folder appears by one rename. In a folder that exists, the finished files first arrive together as `JOURNAL`
and then move into place. If the writer is killed between the two, `JOURNAL` stays as a sign that readers heed, and
the next writer completes the move.
"""

import json
import os
import platform
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mmf.errors import DataError

JOURNAL = "UNFINISHED-MMF-RUN"
_PLAN = ".plan.json"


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
    """Yield a new folder, hidden below `parent`. Those that killed runs left there are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    prefix = f".mmf-scratch-{zlib.crc32(platform.node().encode()):08x}-"  # another machine's locks cannot be seen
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


@contextmanager
def staged_folder(folder: Path, index: Iterable[str], outdated: Callable[[Path], Iterable[str]]) -> Iterator[Path]:
    """Yield a scratch folder, whose files join `folder` if the block succeeds.

    The `index` files, which list the others, are removed first and arrive last. `outdated(scratch)` names other
    files at the top of `folder` that would be wrong beside the new ones.
    """
    folder = folder.resolve()
    with scratch_folder(folder if folder.exists() else folder.parent) as scratch:
        try:
            yield scratch
        except OSError as error:
            if error.filename and (failed := Path(os.fsdecode(error.filename))).is_relative_to(scratch):
                error.filename = str(folder / failed.relative_to(scratch))
            raise
        if not (files := _files(scratch)) or (not folder.exists() and renamed(scratch, folder)):
            return
        with locked(folder):
            _complete(folder)
            _check_places(folder, files)
            last = [name for name in index if name in files]
            (scratch / _PLAN).write_text(json.dumps({"remove": [*last, *outdated(scratch)], "last": last}))
            try:
                scratch.rename(folder / JOURNAL)
                _complete(folder)
            except KeyboardInterrupt:
                _complete(folder)
                raise


def renamed(scratch: Path, folder: Path) -> bool:
    """False if another run filled `folder` first."""
    try:
        scratch.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True


def _check_places(folder: Path, files: list[str]) -> None:
    """A move that cannot succeed must not begin."""
    for place in {parent for name in files for parent in Path(name).parents}:
        if (folder / place).is_file():
            raise DataError(f"{folder / place}: is a file, and the output needs a folder")
    for name in files:
        if (folder / name).is_dir():
            raise DataError(f"{folder / name}: is a folder, and the output needs this name for a file")


def _complete(folder: Path) -> None:
    """Each step may be repeated, so this can take up a move that stopped anywhere."""
    if not (journal := folder / JOURNAL).exists():
        return
    if (journal / _PLAN).exists():
        plan, waiting = json.loads((journal / _PLAN).read_bytes()), set(_files(journal)) - {_PLAN}
        for name in plan["remove"]:
            if name in waiting or name not in plan["last"]:
                (folder / Path(name).name).unlink(missing_ok=True)
        for name in sorted(waiting, key=plan["last"].__contains__):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(journal / name, folder / name)
    shutil.rmtree(journal)


def _files(folder: Path) -> list[str]:
    return [str(Path(parent, name).relative_to(folder)) for parent, _, names in os.walk(folder) for name in names]
