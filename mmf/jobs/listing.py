"""A job's list of utterances, which point to the audio where it is: a manifest, or a Kaldi directory."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mmf.audio import Source
from mmf.errors import DataError
from mmf.files.output import Output, visible_files
from mmf.formats.manifest import MANIFEST_SUFFIXES
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import Tables, make_readable, write_valid_directory
from mmf.jobs.batch import Batch


@dataclass(frozen=True)
class Listing:
    out: Path
    scratch: Path

    @property
    def is_manifest(self) -> bool:
        return _is_manifest(self.out)

    def companion(self, name: str) -> Path:
        """Where to write a file that goes with the list."""
        return self.scratch / _companion_name(self.out, name)

    def usable(self, utterance: Utterance, source: Source) -> Utterance:
        """The utterance as the list can hold it."""
        return utterance if self.is_manifest else make_readable(utterance, source, self.scratch)

    def write_directory(self, utterances: Sequence[Utterance], side_tables: Tables) -> None:
        for note in write_valid_directory(self.scratch, utterances, side_tables, (self.scratch, self.out.resolve())):
            logging.getLogger(__name__).warning("%s: %s", self.out, note)


@contextmanager
def staged_listing(batch: Batch, out: Path, job: str, companions: Sequence[str] = ()) -> Iterator[Listing]:
    """What is written replaces the earlier result of the same `job`. A place that will not do is refused at once."""
    if _is_manifest(out):
        if out.is_dir():
            raise DataError(f"{out}: is a folder, and its suffix asks for a manifest")
        if any(each.piped for each in batch.utterances):
            raise DataError(f"{out}: a manifest cannot hold the commands of a wav.scp: write a Kaldi directory")
        output = Output(out.parent, f"{job}-{out.name}", batch.files)
        output.check([out.name, *(_companion_name(out, name) for name in companions)])
    elif out.is_file() or (out.suffix[1:].isalpha() and not out.exists()):
        raise DataError(f"{out}: is a file's name: give a folder, or a manifest ending in .csv, .tsv or .jsonl")
    else:
        output = Output(out, job, batch.files)
        output.check(visible_files(out))
    with output.replacing() as scratch:
        yield Listing(out, scratch)


def _is_manifest(out: Path) -> bool:
    return out.suffix.lower() in MANIFEST_SUFFIXES


def _companion_name(out: Path, name: str) -> str:
    return f"{out.name}.{name}" if _is_manifest(out) else name
