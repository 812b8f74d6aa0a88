"""Manifests: one row an utterance. Ours, NeMo's, Common Voice's, Hugging Face's and SpeechBrain's differ in names."""

import json
import os
import re
from collections import Counter, UserString
from collections.abc import Iterator, Mapping, Sequence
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
_COLUMNS = ("id", "path", "text", "speaker", "channel", "start", "end")
_NAMES = {  # a row's first is used
    "path": (
        *("path", "audio_filepath", "file_name", "wav", "filename", "audio", "file"),
        *("audio_path", "audio_file", "file_path", "filepath", "wav_path", "wav_filename"),
    ),
    "text": ("text", "sentence", "transcription", "transcript", "wrd", "words", "normalized_text"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk_id"),
}
_ALL_CHANNELS = ("", "mono", "stereo", "both", "all")
_DATA_ROOT = re.compile(r"\A(\{\w+\}|\$\w+)/+")  # SpeechBrain fills it in when it loads a manifest
_PATHS_TRIED = 20
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")
_plain_name = lru_cache(maxsize=1024)(plain_name)


def read_manifest(path: Path) -> list[Utterance]:
    return _utterances(manifest_sheet(path), path)


def manifest_sheet(path: Path) -> Sheet:
    """The manifest as typed. Its rows are in the order of `read_manifest`'s utterances."""
    return read_sheet(path, _NAMES["path"], _COLUMNS)


def whole_rows(path: Path) -> dict[str, Row]:
    """Each utterance's row by its id, with every column under its name as typed."""
    sheet = manifest_sheet(path)
    return {each.id: row for each, (_, row) in zip(_utterances(sheet, path), sheet.rows, strict=True)}


def read_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line numbers and rows under our column names. A table's header is the first line with the `needed` column."""
    sheet = read_sheet(path, _NAMES.get(needed, (needed,)), _COLUMNS)
    rows = [(number, _named(row)) for number, row in sheet.rows]
    if all(row.get("path") for _, row in rows) and len({row_id(row) for _, row in rows}) < len(rows):
        for (_, row), each in zip(rows, _utterances(sheet, path), strict=True):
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
    return next((typed[name] for name in _NAMES["path"] if name in typed), None)


def _named(typed: Row) -> dict[str, Any]:
    row = {_plain_name(name): value for name, value in typed.items()}
    for nested in (row.get("wav"), row.get("audio")):  # SpeechBrain's {"file", "start", "stop"}, or datasets' {"path"}
        if isinstance(nested, dict):
            row = nested | row
    for ours, names in _NAMES.items():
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
    return PurePosixPath(_DATA_ROOT.sub("", _typed_path(row)))


def _utterances(sheet: Sheet, manifest: Path) -> list[Utterance]:
    rows = [(number, _named(row)) for number, row in sheet.rows]
    if rows and not any("path" in row for _, row in rows):
        raise MissingColumnError(f"{manifest}: no row has a `path`")
    spans, folder = Spans(rows, manifest, lru_cache(maxsize=1)(AudioFile)), _audio_folder(rows, manifest)
    found = []
    for number, row in rows:
        if any(isinstance(row.get(name), list | dict) for name in _COLUMNS):
            raise DataError(f"{manifest}:{number}: {', '.join(_COLUMNS)} must each be one text or number")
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
    if any(_DATA_ROOT.match(_typed_path(row)) for row in first):
        folders += manifest.absolute().parents
    if any("audio_filepath" in row or "wav" in row for row in first):
        folders.append(Path())
    names = [name for row in first if not (name := _relative_path(row)).is_absolute()]
    return next((each for each in folders if any(os.path.isfile(each / name) for name in names)), folders[0])  # noqa: PTH113


def write_manifest(
    path: Path, utterances: Sequence[Utterance], originals: Mapping[str, Row] | None = None, folder: Path | None = None
) -> None:
    """The suffix picks the form. Paths are relative to the manifest, or to the `folder` that it will move to.

    An utterance that has a row in `originals` keeps it whole: only a missing id and a relative path change.
    """
    originals, rows = originals or {}, []
    spellings: dict[str, str] = {}  # manifests that are joined must agree on `Path` or `path`
    for each in utterances:
        if each.piped:
            raise DataError(f"{path}: a manifest cannot hold the command of {each.id}: write a Kaldi directory")
        relative = Path(os.path.relpath(Path(each.path).resolve(), (folder or path.parent).resolve())).as_posix()
        values = (each.id, relative, each.text, each.speaker, each.channel, each.start or None, each.end)
        row = {name: value for name, value in zip(_COLUMNS, values, strict=True) if value is not None}
        if each.id in originals:
            row = _moved(originals[each.id], each.id, relative)
        rows.append({_spelled(name, spellings): value for name, value in row.items()})
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    if path.suffix.lower() in JSON_SUFFIXES:
        write_file(path, to_jsonl(rows))
    elif rows:
        write_file(path, to_csv([{name: _cell(value) for name, value in row.items()} for row in rows], delimiter))
    else:
        write_file(path, csv_line(next(iter(originals.values()), ("id", "path")), delimiter))


def _moved(row: Row, key: str, relative: str) -> dict[str, Any]:
    """The row for a manifest in another folder, where its path may no longer give its id."""
    names, cells = {name.strip().lower(): name for name in row}, _named(row)
    moved = dict(row) if "id" in names else {"id": key, **row}
    if "id" in names and not row_id({"id": cells["id"]}):
        moved[names["id"]] = key
    if _relative_path(cells).is_absolute() or _DATA_ROOT.match(_typed_path(cells)):
        return moved
    column = path_column(row) or "path"
    if isinstance(nested := row[column], dict):
        return moved | {column: nested | {path_column(nested): relative}}
    return moved | {column: relative}


def _spelled(name: str, spellings: dict[str, str]) -> str:
    known = name.strip().lower()
    return spellings.setdefault(known, name) if known in _COLUMNS else name


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    # A signed number is no formula: in this wrapper it is written as typed, with no apostrophe.
    return UserString(value) if isinstance(value, str) and _SIGNED_NUMBER.fullmatch(value) else value
