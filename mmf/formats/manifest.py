"""Manifests in CSV, TSV or JSON Lines: `path`, and optionally `id`, `text`, `speaker`, `channel`, `start` and `end`."""

import csv
import io
import json
import math
import os
import re
from collections import Counter, UserString
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from mmf.audio.arrays import channel_number
from mmf.errors import DataError, SettingError
from mmf.files.storage import write_file
from mmf.formats.tables import Row, csv_line, restore_cell, to_csv, to_jsonl
from mmf.formats.text import read_text
from mmf.formats.utterance import Utterance, as_id

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MANIFEST_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
_COLUMNS = ("id", "path", "text", "speaker", "channel", "start", "end")
_TIMES = _COLUMNS[-2:]
_DELIMITERS = ",\t;|"
_MOST_TITLE_LINES = 50
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")


def read_manifest(path: Path) -> list[Utterance]:
    rows = list(read_rows(path, "path"))
    _check_commas(rows, path)
    return [_utterance(row, path, number) for number, row in rows]


def read_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line numbers and rows, keyed in lower case. A table's header is the first line with the `needed` column."""
    return ((number, _lowered(row)) for number, row in _typed_rows(path, needed))


def row_id(row: dict[str, Any]) -> str:
    """The `id`, or else the path without its suffix."""
    if (given := row.get("id")) is not None and str(given).strip():
        return as_id(str(given).strip())
    relative = _relative_path(row)
    return as_id(str(relative.parent / relative.stem).lstrip("/")) if relative.name else ""


def _relative_path(row: dict[str, Any]) -> PurePosixPath:
    return PurePosixPath(str(row.get("path") or "").strip().replace("\\", "/"))


def whole_rows(path: Path) -> dict[str, Row]:
    """Each utterance's row by its id, with every column under its name as typed."""
    return {row_id(_lowered(row)): row for _, row in _typed_rows(path, "path")}


def write_manifest(path: Path, utterances: Sequence[Utterance], originals: Mapping[str, Row] | None = None) -> None:
    """The suffix picks the form. Audio paths are written relative to the manifest.

    An utterance that has a row in `originals` keeps it whole: only a missing id and a relative path change.
    """
    originals, rows = originals or {}, []
    spellings: dict[str, str] = {}  # manifests that are joined must agree on `Path` or `path`
    for each in utterances:
        if each.piped:
            raise DataError(f"{path}: a manifest cannot hold the command of {each.id}: write a Kaldi directory")
        relative = Path(os.path.relpath(Path(each.path).resolve(), path.parent.resolve())).as_posix()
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
    names, cells = {name.strip().lower(): name for name in row}, _lowered(row)
    moved = dict(row) if "id" in names else {"id": key, **row}
    if "id" in names and not row_id({"id": cells["id"]}):
        moved[names["id"]] = key
    return moved if _relative_path(cells).is_absolute() else moved | {names["path"]: relative}


def _spelled(name: str, spellings: dict[str, str]) -> str:
    known = name.strip().lower()
    return spellings.setdefault(known, name) if known in _COLUMNS else name


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    # A signed number is no formula: in this wrapper it is written as typed, with no apostrophe.
    return UserString(value) if isinstance(value, str) and _SIGNED_NUMBER.fullmatch(value) else value


def _lowered(row: Row) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in row.items()}


def _typed_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    return _json_rows(path) if path.suffix.lower() in JSON_SUFFIXES else _table_rows(path, needed)


def _json_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """One object a line, or one array of objects, which are then numbered in the place of lines."""
    text = read_text(path)
    rows = _parsed(text) if text.lstrip().startswith("[") else None
    lines = ((number, _parsed(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    escapes = "\\u" in text
    for number, row in enumerate(rows, 1) if isinstance(rows, list) else lines:
        if not isinstance(row, dict):
            raise DataError(f"{path}:{number}: expected one JSON object a line, or one array of them")
        if escapes and _UNWRITABLE.search("".join(each for each in (*row, *row.values()) if isinstance(each, str))):
            raise DataError(f"{path}:{number}: a \\u escape stands for no character of text")
        yield number, row


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _table_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = io.StringIO(read_text(path)).readlines()
    try:
        above, delimiter, typed = _find_header(lines, path, needed)
        header, names = [cell.lower() for cell in typed], _distinct(typed)
        # Strict, or one stray quote would swallow the rows after it.
        reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        for raw in reader:
            number, cells = above + 1 + reader.line_num, [restore_cell(cell.strip()) for cell in raw]
            if any(cells[len(header) :]):
                raise DataError(f"{path}:{number}: more cells than the header: quote text that holds {delimiter!r}")
            if any(cells) and [cell.lower() for cell in cells] != header:
                yield number, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}: malformed table, check its quotes ({error})") from error


def _distinct(names: list[str]) -> list[str]:
    """Repeated names are numbered, so that no column hides another."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


def _find_header(lines: list[str], path: Path, needed: str) -> tuple[int, str, list[str]]:
    """The header's line index, the delimiter that it shows, and its cells."""
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if needed in header:
                if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise DataError(f"{path}:{index + 1}: the column {repeated[0]!r} appears twice")
                return index, delimiter if len(header) > 1 else "\t", [restore_cell(cell.strip()) for cell in cells]
    raise DataError(f"{path}: no header with a `{needed}` column")


def _utterance(row: dict[str, Any], manifest: Path, number: int) -> Utterance:
    if any(isinstance(row.get(name), list | dict) for name in _COLUMNS):
        raise DataError(f"{manifest}:{number}: {', '.join(_COLUMNS)} must each be one text or number")
    cells = {name: str(row[name]).strip() for name in _COLUMNS if row.get(name) is not None}
    relative = _relative_path(row)
    if relative.name in ("", ".."):
        raise DataError(f"{manifest}:{number}: the row has no `path` to a file")
    start, end = (
        _seconds(cells[name], f"{manifest}:{number}: `{name}`") if cells.get(name) else None for name in _TIMES
    )
    if not 0 <= (start or 0) < (1e9 if end is None else end) <= 1e9:
        raise DataError(f"{manifest}:{number}: `end` must come after `start`, and neither before 0")
    path = str(manifest.parent / relative)
    try:
        channel = channel_number(cells["channel"]) if cells.get("channel") else None
    except SettingError as error:
        raise DataError(f"{manifest}:{number}: {error}: rename the column if it means something else") from error
    return Utterance(
        row_id(row), path, cells.get("text"), cells.get("speaker") or None, start or 0, end, channel=channel
    )


def _seconds(cell: str, place: str) -> float:
    try:
        if math.isfinite(seconds := float(cell.replace(",", "."))):
            return seconds
    except ValueError:
        pass
    raise DataError(f"{place} must be seconds, such as 1234.5, got {cell[:40]!r}")


def _check_commas(rows: list[tuple[int, dict[str, Any]]], path: Path) -> None:
    """A comma in a time is a decimal one, unless every one might just as well separate thousands."""
    times = [(number, str(row[name]).strip()) for number, row in rows for name in _TIMES if name in row]
    commas = [(number, time) for number, time in times if "," in time]
    if commas and all(_THOUSANDS.fullmatch(time) for _, time in commas):
        number, time = commas[0]
        readings = f"{time.replace(',', '.')} or {time.replace(',', '')}"
        raise DataError(f"{path}:{number}: the time {time} may be {readings} seconds: write it as one of those")
