"""A folder of audio made from a data set: `DIR/id.wav`, with the transcripts carried along."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from mmf.errors import DataError
from mmf.files.staging import JOURNAL, staged_folder
from mmf.formats.inputs import FOLDER_MANIFEST
from mmf.formats.kaldi import TABLES, WAV_SCP, is_kaldi, read_table, write_directory
from mmf.formats.manifest import whole_rows, write_manifest
from mmf.formats.utterance import Utterance

_LISTINGS = {FOLDER_MANIFEST: (FOLDER_MANIFEST,), WAV_SCP: TABLES}
_COLUMNS = {"id", "path", "text", "speaker"}
_LONGEST_NAME_BYTES, _LONGEST_ID_BYTES = 255, 900


def output_path(folder: Path, utterance: Utterance) -> Path:
    relative = PurePosixPath(f"{utterance.id}.wav")
    if relative.is_absolute() or ".." in relative.parts or "\\" in utterance.id or "\0" in utterance.id:
        raise DataError(f"{utterance.path}: its id {utterance.id!r} would lead out of the output: give it another")
    longest = max(len(part.encode(errors="replace")) for part in relative.parts)
    if longest > _LONGEST_NAME_BYTES or len(utterance.id.encode(errors="replace")) > _LONGEST_ID_BYTES:
        raise DataError(f"{utterance.path}: its id is too long for a file's name: give it another")
    return folder / relative


def check_output_folder(folder: Path, inputs: Sequence[Path], utterances: Sequence[Utterance]) -> None:
    """Refuse, before any work, a folder where writing would replace an input, another output or a person's list."""
    if folder.is_file():
        raise DataError(f"{folder}: is a file, and the output needs a folder")
    sources = {os.path.realpath(path) for path in inputs}
    sources |= {os.path.realpath(each.path) for each in utterances if not each.piped}
    targets: dict[Path, str] = {}
    for each in utterances:
        if "\0" not in each.id and (other := targets.setdefault(folder / f"{each.id}.wav", each.id)) != each.id:
            raise DataError(f"{each.path}: the ids {other!r} and {each.id!r} name one file: change one")
    tables = [folder / FOLDER_MANIFEST, *([folder, folder / WAV_SCP] if is_kaldi(folder) else [])]
    for target in [*targets, *tables]:
        if os.path.realpath(target) in sources:
            raise DataError(f"{target}: is an input and would be overwritten: choose another output folder")
    if listing := _listing_for(inputs, utterances):
        present = [name for name in _LISTINGS[listing] if (folder / name).exists()]
        if present and not (_earlier_ids(folder, listing) or (folder / JOURNAL).exists()):
            raise DataError(
                f"{folder / present[0]}: is not mmf's and would be overwritten: choose another output folder"
            )


def write_copies(folder: Path, inputs: Sequence[Path], write: Callable[[Path], list[Utterance]]) -> list[Utterance]:
    """`write` fills a scratch folder and returns the utterances that succeeded. They join `folder` together."""
    written: list[Utterance] = []
    with staged_folder(folder, _LISTINGS, lambda scratch: _outdated_tables(folder, scratch, written)) as scratch:
        written += write(scratch)
        listing = _listing_for(inputs, written)
        place = folder if listing == WAV_SCP else scratch  # only a manifest's paths are relative
        copies = [Utterance(each.id, str(output_path(place, each)), each.text, each.speaker) for each in written]
        if listing == WAV_SCP:
            write_directory(scratch, copies)
        elif listing:
            write_manifest(scratch / listing, copies)
    return [Utterance(each.id, str(output_path(folder, each)), each.text, each.speaker) for each in written]


def _listing_for(inputs: Sequence[Path], utterances: Sequence[Utterance]) -> str | None:
    """A Kaldi directory if an input was one, else a manifest if there is text."""
    if utterances and any(map(is_kaldi, inputs)):
        return WAV_SCP
    return FOLDER_MANIFEST if any(each.text is not None or each.speaker for each in utterances) else None


def _earlier_ids(folder: Path, listing: str) -> set[str]:
    """Those in a listing that an earlier run wrote. One that a person wrote or added to gives none."""
    try:
        if listing == WAV_SCP:
            paths = {} if (folder / "segments").exists() else read_table(folder / listing)
        else:
            rows = whole_rows(folder / listing)
            paths = {key: row.get("path", "") if row.keys() <= _COLUMNS else "" for key, row in rows.items()}
    except DataError:
        return set()
    return set(paths) if all(f"/{path}".endswith(f"/{key}.wav") for key, path in paths.items()) else set()


def _outdated_tables(folder: Path, scratch: Path, written: Sequence[Utterance]) -> Iterator[str]:
    """An earlier run's transcripts must not pass for those of the audio that replaces its own."""
    ids = {each.id for each in written}
    for listing, tables in _LISTINGS.items():
        if (scratch / listing).exists() or ids & _earlier_ids(folder, listing):
            for name in tables:
                if (folder / name).is_file() and not (scratch / name).exists():
                    logging.getLogger(__name__).info("%s: removed, since it described earlier audio", folder / name)
                    yield name
