"""Manifests in CSV, TSV or JSON Lines: `path`, and optionally `id`, `text`, `speaker`, `start` and `end`."""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from mmf.errors import DataError
from mmf.formats.tables import restore_cell, to_csv, to_jsonl
from mmf.formats.text import numbered_lines, read_text
from mmf.formats.utterance import Utterance, as_id
from mmf.storage import write_file

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MANIFEST_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
_COLUMNS = ("id", "path", "text", "speaker", "start", "end")
_DELIMITERS = ",\t;|"
_MOST_TITLE_LINES = 50


def read_manifest(path: Path) -> list[Utterance]:
    return [_utterance(row, path, number) for number, row in read_rows(path, "path")]


def read_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line numbers and rows, keyed in lower case. A table's header is the first line with the `needed` column."""
    return _json_rows(path) if path.suffix.lower() in JSON_SUFFIXES else _table_rows(path, needed)


def row_id(row: dict[str, Any]) -> str:
    """The `id`, or else the path without its suffix."""
    if (given := row.get("id")) is not None and str(given).strip():
        return as_id(str(given).strip())
    relative = _relative_path(row)
    return as_id(str(relative.parent / relative.stem).lstrip("/")) if relative.name else ""


def _relative_path(row: dict[str, Any]) -> PurePosixPath:
    return PurePosixPath(str(row.get("path") or "").strip().replace("\\", "/"))


def write_manifest(path: Path, utterances: Sequence[Utterance]) -> None:
    """The suffix picks the form. Audio paths are written relative to the manifest."""
    rows = []
    for each in utterances:
        if each.piped:
            raise DataError(f"{path}: a manifest cannot hold the command of {each.id}: write a Kaldi directory")
        relative = Path(os.path.relpath(Path(each.path).resolve(), path.parent.resolve())).as_posix()
        values = (each.id, relative, each.text, each.speaker, each.start or None, each.end)
        rows.append({name: value for name, value in zip(_COLUMNS, values, strict=True) if value is not None})
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    if path.suffix.lower() in JSON_SUFFIXES:
        write_file(path, to_jsonl(rows))
    else:
        write_file(path, to_csv(rows, delimiter) if rows else f"id{delimiter}path\n")


def _json_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in numbered_lines(path):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise DataError(f"{path}:{number}: expected one JSON object a line")
        yield number, {name.strip().lower(): value for name, value in row.items()}


def _table_rows(path: Path, needed: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = io.StringIO(read_text(path)).readlines()
    try:
        above, delimiter, header = _find_header(lines, path, needed)
        # Strict, or one stray quote would swallow the rows after it.
        reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        for raw in reader:
            number, cells = above + 1 + reader.line_num, [restore_cell(cell.strip()) for cell in raw]
            if any(cells[len(header) :]):
                raise DataError(f"{path}:{number}: more cells than the header: quote text that holds {delimiter!r}")
            if any(cells) and [cell.lower() for cell in cells] != header:
                yield number, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}: malformed table, check its quotes ({error})") from error


def _find_header(lines: list[str], path: Path, needed: str) -> tuple[int, str, list[str]]:
    """The header's line index, the delimiter that it shows, and its cells."""
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if needed in header:
                if repeated := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise DataError(f"{path}:{index + 1}: the column {repeated[0]!r} appears twice")
                return index, delimiter if len(header) > 1 else "\t", header
    raise DataError(f"{path}: no header with a `{needed}` column")


def _utterance(row: dict[str, Any], manifest: Path, number: int) -> Utterance:
    if any(isinstance(row.get(name), list | dict) for name in _COLUMNS):
        raise DataError(f"{manifest}:{number}: {', '.join(_COLUMNS)} must each be one text or number")
    cells = {name: str(row[name]).strip() for name in _COLUMNS if row.get(name) is not None}
    relative = _relative_path(row)
    if relative.name in ("", "..") or "\0" in str(relative):
        raise DataError(f"{manifest}:{number}: the row has no `path` to a file")
    try:
        start, end = (float(cells[name].replace(",", ".")) if cells.get(name) else None for name in _COLUMNS[-2:])
    except ValueError as error:
        raise DataError(f"{manifest}:{number}: `start` and `end` must be seconds") from error
    if not 0 <= (start or 0) < (1e9 if end is None else end) <= 1e9:
        raise DataError(f"{manifest}:{number}: `end` must come after `start`, and neither before 0")
    path = str(manifest.parent / relative)
    return Utterance(row_id(row), path, cells.get("text"), cells.get("speaker") or None, start or 0, end)
