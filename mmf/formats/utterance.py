"""An utterance of a data set: where its audio is, and what is known about it."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import lru_cache

from mmf.audio import AudioFile, Source
from mmf.errors import AudioError
from mmf.units import Seconds

_SPACE = re.compile(r"\s")
_OFFSET = re.compile(r":(\d{1,18})$")


@dataclass(frozen=True)
class Utterance:
    """`path` is a file, a place in an ark, or with `piped` a shell command, which runs only if `trusted`."""

    id: str
    path: str
    text: str | None = None
    speaker: str | None = None
    start: Seconds = 0
    end: Seconds | None = None
    recording: str | None = None  # the id in `wav.scp`, where `segments` cuts it
    piped: bool = False
    trusted: bool = False
    channel: int | None = None  # counted from 0; None is all of them

    def open(self) -> Source:
        return self._file().channel(self.channel)

    def _file(self) -> AudioFile:
        if not self.piped:
            name = self.path if self.recording is None else f"{self.path} (segment {self.id})"
            file, offset = split_offset(self.path)
            return AudioFile(file, self.start, self.end, name, offset=offset)
        name = f"{self.id} in wav.scp"
        if not self.trusted:
            raise AudioError(f"{name}: is a shell command: pass --allow-pipes to run it")
        try:
            return AudioFile(_output_of(self.path.removesuffix("|")), self.start, self.end, name)
        except subprocess.CalledProcessError as error:
            complaint = " ".join(error.stderr.decode(errors="replace").split())[-200:]
            raise AudioError(f"{name}: its command exited with {error.returncode}: {complaint}") from error


def split_offset(entry: str) -> tuple[str, int | None]:
    """Kaldi's `wav.ark:123` is what lies at that byte of the file."""
    found = _OFFSET.search(entry)
    return (entry[: found.start()], int(found[1])) if found and not os.path.exists(entry) else (entry, None)  # noqa: PTH110


def as_id(name: str) -> str:
    return _SPACE.sub("_", name)


@lru_cache(maxsize=1)  # consecutive segments share a recording
def _output_of(command: str) -> bytes:
    return subprocess.run(command, shell=True, check=True, stdin=subprocess.DEVNULL, capture_output=True).stdout
