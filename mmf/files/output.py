"""How a command's files reach their folder: all together, and never in the place of a person's.

A hidden record in the folder holds the size and checksum of each file that mmf wrote. Only a file that still matches it
is ever replaced or removed.

A new folder appears by one rename. In a folder that exists, the finished files first arrive together as `JOURNAL`
and then move into place. If the writer is killed between the two, `JOURNAL` stays as a sign that readers heed, and
the next writer completes the move.
"""

import json
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath

from mmf.errors import DataError
from mmf.files.staging import JOURNAL, SCRATCH_PREFIX, locked, scratch_folder

_PLAN = ".plan.json"
_INDEXES = ("wav.scp", "feats.scp", "manifest.csv", "README.md")  # they list the others, so go first and arrive last
_MOST_NAMED = 5
_UNRECORDED = ""  # the kind of a result that is never replaced
_LEADS_OUT = re.compile(r"^(/|[A-Za-z]:/)|(^|/)\.\.(/|$)|\\")


class Output:
    """The files in `folder` that belong to one `kind` of result. Nothing among `inputs` is ever replaced.

    Names are relative to the folder, with `/` between their parts.
    """

    def __init__(self, folder: Path, kind: str, inputs: Iterable[str | Path] = ()) -> None:
        self.folder, self._kind, self._inputs = folder, kind, list(inputs)
        self._fingerprints: dict[tuple[str, int, int], str] = {}
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not nearest.is_dir():
            raise DataError(f"{nearest}: is a file, and the output needs a folder")
        with self._turn():
            self.recorded = _read_record(self.folder, self._kind)  # each name's fingerprint

    def check(self, names: Iterable[str]) -> None:
        """Refuse names that hold what must not be replaced. Call it before the work; it is repeated afterwards."""
        with self._turn():
            self.recorded = _read_record(self.folder, self._kind)
            self._check(names)

    def replacing(self) -> AbstractContextManager[Path]:
        """Yield a scratch folder. If the block succeeds and writes anything, that replaces the earlier result."""
        self.check(self.recorded)
        return self.adding(lambda _: self.recorded)

    @contextmanager
    def adding(self, settle: Callable[[Path], Iterable[str]] = lambda _: ()) -> Iterator[Path]:
        """Yield a scratch folder, whose files join the earlier ones if the block succeeds.

        `settle(scratch)` runs last, while other writers wait. It may add files, and returns names that are out of date.
        """
        folder = self.folder.resolve()
        is_new = not folder.exists()
        with scratch_folder(folder.parent if is_new else folder) as scratch, _errors_named_for(scratch, folder):
            yield scratch
            if not any(_files(scratch)):
                return
            with locked(folder.parent) if is_new else nullcontext():
                if not folder.exists():
                    self._seal(scratch, settle)
                    scratch.rename(folder)
                    return
            with self._turn():
                (scratch / _PLAN).write_text(json.dumps({"kind": self._kind, "remove": self._seal(scratch, settle)}))
                try:
                    scratch.rename(folder / JOURNAL)
                    _complete(folder)
                except KeyboardInterrupt:
                    _complete(folder)
                    raise

    def _seal(self, scratch: Path, settle: Callable[[Path], Iterable[str]]) -> list[str]:
        """Write the new record, and return the files to remove."""
        self.recorded = _read_record(self.folder, self._kind)
        outdated, written = set(settle(scratch)) & self.recorded.keys(), list(_files(scratch))
        self._check([*written, *outdated])
        if self._kind != _UNRECORDED:
            record = {name: fingerprint for name, fingerprint in self.recorded.items() if name not in outdated}
            record |= {name: _fingerprint(scratch / name) for name in written}
            (scratch / _record_name(self._kind)).write_text(json.dumps(record, indent=0, sort_keys=True) + "\n")
        return sorted(outdated.difference(written))

    def _check(self, names: Iterable[str]) -> None:
        if not self.folder.exists():
            return
        if foreign := list(islice(filter(self._is_foreign, names), _MOST_NAMED + 1)):
            listed = ", ".join(str(self.folder / name) for name in foreign[:_MOST_NAMED])
            raise DataError(
                f"{listed}{' and more' * (len(foreign) > _MOST_NAMED)}: not as this command left it, "
                "and would be overwritten or made wrong: move it away, or choose another output"
            )

    def _is_foreign(self, name: str) -> bool:
        path = self.folder / name
        try:
            status = path.lstat()
        except NotADirectoryError:
            blocking = next(each for each in path.parents if each.exists())
            raise DataError(f"{blocking}: is a file, and the output needs a folder") from None
        except (OSError, ValueError):  # nothing is there, or nothing can be, which writing will report
            return False
        if os.path.realpath(path) in self._sources:
            raise DataError(f"{path}: is an input and would be overwritten: choose another output")
        if name not in self.recorded or not stat.S_ISREG(status.st_mode):
            return True
        if (version := (name, status.st_mtime_ns, status.st_ino)) not in self._fingerprints:
            self._fingerprints[version] = _fingerprint(path)
        return self._fingerprints[version] != self.recorded[name]

    @cached_property
    def _sources(self) -> set[str]:
        return {os.path.realpath(path) for path in self._inputs if "\0" not in str(path)}

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Keep other writers out, after completing the move of one that was killed."""
        with locked(self.folder) if self.folder.exists() else nullcontext():
            if (plan := self.folder / JOURNAL / _PLAN).exists():
                killed = json.loads(plan.read_bytes())
                self.recorded = _read_record(self.folder, killed["kind"])
                waiting = set(_files(plan.parent)) - {_PLAN, _record_name(killed["kind"])}
                self._check([*waiting, *killed["remove"]])
            _complete(self.folder)
            yield


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that fills `folder`, which must be new or empty: earlier files would pass for new ones."""

    def check_empty(_: object = None) -> list[str]:
        if folder.exists() and any(not each.name.startswith(SCRATCH_PREFIX) for each in folder.iterdir()):
            raise DataError(f"{folder}: is not empty: choose a new folder")
        return []

    output = Output(folder, _UNRECORDED)
    check_empty()
    with output.adding(check_empty) as scratch:  # another run may get there first
        yield scratch


def visible_files(folder: Path) -> Iterator[str]:
    return (name for name in _files(folder) if "/." not in f"/{name}")


@contextmanager
def _errors_named_for(scratch: Path, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename and (failed := Path(os.fsdecode(error.filename))).is_relative_to(scratch):
            error.filename = str(folder / failed.relative_to(scratch))
        raise


def _complete(folder: Path) -> None:
    """Each step may be repeated, so this can take up a move that stopped anywhere."""
    if not (journal := folder / JOURNAL).exists():
        return
    if (journal / _PLAN).exists():
        plan, waiting = json.loads((journal / _PLAN).read_bytes()), set(_files(journal)) - {_PLAN}
        indexes = {name for name in waiting if PurePath(name).name in _INDEXES}
        for name in [*indexes, *plan["remove"]]:
            (folder / name).unlink(missing_ok=True)
        for name in sorted(waiting, key=lambda name: (name == _record_name(plan["kind"]), name in indexes)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(journal / name, folder / name)
    shutil.rmtree(journal)


def _record_name(kind: str) -> str:
    return f".mmf-{kind}.json"


def _read_record(folder: Path, kind: str) -> dict[str, str]:
    """A damaged record vouches for nothing, and none for a file outside its folder."""
    with suppress(FileNotFoundError, ValueError, AttributeError):
        record = json.loads((folder / _record_name(kind)).read_bytes())
        return {name: value for name, value in record.items() if not _LEADS_OUT.search(name)}
    return {}


def _fingerprint(path: Path) -> str:
    checksum = 0
    with path.open("rb", buffering=0) as file:
        for block in iter(partial(file.read, 1 << 17), b""):
            checksum = zlib.crc32(block, checksum)
        return f"{file.tell()} {checksum:08x}"


def _files(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        place = Path(parent).relative_to(folder).as_posix()
        yield from (name if place == "." else f"{place}/{name}" for name in names)
