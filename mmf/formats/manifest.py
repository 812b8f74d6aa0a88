"""Manifests: one row an utterance. Ours, NeMo's, Common Voice's, Hugging Face's and SpeechBrain's differ in names."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from mmf.audio import AudioFile
from mmf.audio.arrays import channel_number
from mmf.errors import DataError, SettingError
from mmf.files.storage import write_file
from mmf.formats.sheets import JSON_SUFFIXES, MissingColumnError, Sheet, plain_name, read_sheet
from mmf.formats.spans import Spans
from mmf.formats.tables import Row, csv_line, to_csv, to_jsonl
from mmf.formats.utterance import Utterance, as_id

MANIFEST_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
CLIPS = "clips"  # Common Voice's paths start in this folder
COLUMNS = ("id", "path", "text", "speaker", "channel", "start", "end")
NAMES = {  # a row's first is used
    "path": (
        *("path", "audio_filepath", "file_name", "wav", "filename", "audio", "file"),
        *("audio_path", "audio_file", "file_path", "filepath", "wav_path", "wav_filename"),
    ),
    "text": ("text", "sentence", "transcription", "transcript", "wrd", "words", "normalized_text"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk_id"),
}
_ALL_CHANNELS = ("", "mono", "stereo", "both", "all")
DATA_ROOT = re.compile(r"\A(\{\w+\}|\$\w+)/+")  # SpeechBrain fills it in when it loads a manifest
_PATHS_TRIED = 20
_plain_name = lru_cache(maxsize=1024)(plain_name)


def read_manifest(path: Path) -> list[Utterance]:
    return sheet_utterances(manifest_sheet(path), path)


def manifest_sheet(path: Path) -> Sheet:
    """The manifest as typed. Its rows are in the order of `read_manifest`'s utterances."""
    return read_sheet(path, NAMES["path"], COLUMNS)


def read_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line numbers and rows under our column names. A table's header is the first line with the `needed` column."""
    sheet = read_sheet(path, NAMES.get(needed, (needed,)), COLUMNS)
    rows = [(number, named_row(row)) for number, row in sheet.rows]
    if all(row.get("path") for _, row in rows) and len({row_id(row) for _, row in rows}) < len(rows):
        for (_, row), each in zip(rows, sheet_utterances(sheet, path), strict=True):
            row["id"] = each.id
    return iter(rows)


def row_id(row: dict[str, Any]) -> str:
    """The `id`, or else the path without its suffix."""
    if given := _text(row, "id"):
        return as_id(given)
    relative = _relative_path(row)
    return as_id(str(relative.parent / relative.stem).lstrip("/")) if relative.name else ""


def path_column(row: Row) -> str | None:
    """The name, as typed, of the column that gives the audio."""
    typed = {_plain_name(name): name for name in row}
    return next((typed[name] for name in NAMES["path"] if name in typed), None)


def named_row(typed: Row) -> dict[str, Any]:
    row = {_plain_name(name): value for name, value in typed.items()}
    for nested in (row.get("wav"), row.get("audio")):  # SpeechBrain's {"file", "start", "stop"}, or datasets' {"path"}
        if isinstance(nested, dict):
            row = nested | row
    for ours, names in NAMES.items():
        if ours not in row:
            for name in names:
                if name in row and not isinstance(row[name], list | dict):
                    row[ours] = row[name]
                    break
    return row


def _text(row: Row, name: str) -> str | None:
    return None if row.get(name) is None else str(row[name]).strip()


def _typed_path(row: Row) -> str:
    return (_text(row, "path") or "").replace("\\", "/")


def _relative_path(row: Row) -> PurePosixPath:
    return PurePosixPath(DATA_ROOT.sub("", _typed_path(row)))


def sheet_utterances(sheet: Sheet, manifest: Path) -> list[Utterance]:
    rows = [(number, named_row(row)) for number, row in sheet.rows]
    if rows and not any("path" in row for _, row in rows):
        raise MissingColumnError(f"{manifest}: no row has a `path`")
    spans, folder = Spans(rows, manifest, lru_cache(maxsize=1)(AudioFile)), _audio_folder(rows, manifest)
    found = []
    for number, row in rows:
        if any(isinstance(row.get(name), list | dict) for name in COLUMNS):
            raise DataError(f"{manifest}:{number}: {', '.join(COLUMNS)} must each be one text or number")
        if (relative := _relative_path(row)).name in ("", ".."):
            raise DataError(f"{manifest}:{number}: the row has no `path` to a file")
        try:
            channel = None if (cell := _text(row, "channel") or "").lower() in _ALL_CHANNELS else channel_number(cell)
        except SettingError as error:
            raise DataError(f"{manifest}:{number}: {error}: rename the column if it means something else") from error
        path, text, speaker = str(folder / relative), _text(row, "text"), _text(row, "speaker") or None
        found.append(Utterance(row_id(row), path, text, speaker, *spans.of(row, number, path), channel=channel))
    uses = Counter(each.id for each in found)
    return [
        each if uses[each.id] == 1 or _text(row, "id") else replace(each, id=_part_id(each))
        for each, (_, row) in zip(found, rows, strict=True)
    ]


def _part_id(part: Utterance) -> str:
    """For one of several rows of a recording: its channel, and its times in milliseconds."""
    channel = [] if part.channel is None else [str(part.channel)]
    times = [f"{round(1000 * time):08}" for time in (part.start, part.end) if time is not None]
    return "-".join([part.id, *channel, *(times if part.start or part.end else [])])


def _audio_folder(rows: list[tuple[int, dict[str, Any]]], manifest: Path) -> Path:
    """Where relative paths start: beside the manifest, unless the first files are where another toolkit looks."""
    folders, first = [manifest.parent, manifest.parent / CLIPS], [row for _, row in rows[:_PATHS_TRIED]]
    if any(DATA_ROOT.match(_typed_path(row)) for row in first):
        folders += manifest.absolute().parents
    if any("audio_filepath" in row or "wav" in row for row in first):
        folders.append(Path())
    names = [name for row in first if not (name := _relative_path(row)).is_absolute()]
    return next((each for each in folders if any(os.path.isfile(each / name) for name in names)), folders[0])  # noqa: PTH113


def write_manifest(path: Path, utterances: Sequence[Utterance]) -> None:
    write_rows(path, [manifest_row(each, path.parent) for each in utterances])


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """The suffix picks the form."""
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    if path.suffix.lower() in JSON_SUFFIXES:
        write_file(path, to_jsonl(rows))
    else:
        write_file(path, to_csv(rows, delimiter) if rows else csv_line(("id", "path"), delimiter))


def manifest_row(each: Utterance, folder: Path) -> dict[str, Any]:
    """For a manifest in `folder`."""
    if each.piped:
        raise DataError(f"{folder}: a manifest cannot hold the command of {each.id}: write a Kaldi directory")
    start = each.start if each.start or each.end else None
    values = (each.id, relative_path(each, folder), each.text, each.speaker, each.channel, start, each.end)
    return {name: value for name, value in zip(COLUMNS, values, strict=True) if value is not None}


def relative_path(utterance: Utterance, folder: Path) -> str:
    parent, name = os.path.split(utterance.path)
    return _way(os.getcwd(), parent, folder) + name  # noqa: PTH109 (a Path for each row would cost more)


@lru_cache(maxsize=256)
def _way(working_folder: str, target: str, origin: Path) -> str:
    way = Path(os.path.relpath(Path(working_folder, target).resolve(), origin.resolve())).as_posix()
    return "" if way == "." else f"{way}/"
