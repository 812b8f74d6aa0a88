"""Reads rows from CSV, TSV and JSON, whatever their columns mean."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from mmf.errors import DataError
from mmf.formats.tables import restore_cell
from mmf.formats.text import read_text

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITERS = ",\t;|"
_MOST_TITLE_LINES = 50
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")

_Rows: TypeAlias = list[tuple[int, dict[str, Any]]]


class MissingColumnError(DataError):
    """The file is a list of something else."""


class Sheet(NamedTuple):
    """The rows as typed, with their line numbers, and what it takes to write them back.

    In a "bare" table, as in Common Voice's, a quote is text like any other. A "keyed" file is one JSON object, as
    SpeechBrain's are, whose keys become each row's `id`.
    """

    rows: _Rows
    form: Literal["table", "bare", "lines", "array", "keyed"]
    delimiter: str = ","


def read_sheet(path: Path, needed: Collection[str], unique: Collection[str] = ()) -> Sheet:
    """A table's header is its first line with one of the `needed` columns. The `unique` ones may not be repeated."""
    if path.suffix.lower() in JSON_SUFFIXES:
        return _read_json(path)
    lines = io.StringIO(read_text(path)).readlines()
    above, delimiter, header = _find_header(lines, path, needed)
    lowered, body = [name.lower() for name in header], lines[above + 1 :]
    if repeated := [name for name in unique if lowered.count(name) > 1]:
        raise DataError(f"{path}:{above + 1}: the column {repeated[0]!r} appears twice")
    bare = delimiter == "\t" and '"' not in lines[above] and ("client_id" in lowered or _has_bare_quotes(body))
    reader = _reader(body, delimiter, bare)
    names, rows = _distinct(header), []
    try:
        for raw in reader:
            number, cells = above + 1 + reader.line_num, [restore_cell(cell.strip()) for cell in raw]
            if any(cells[len(header) :]):
                raise DataError(f"{path}:{number}: more cells than the header: quote text that holds {delimiter!r}")
            if any(cells) and [cell.lower() for cell in cells] != lowered:
                rows.append((number, dict(zip(names, cells, strict=False))))
    except csv.Error as error:
        raise DataError(f"{path}: malformed table, check its quotes ({error})") from error
    return Sheet(rows, "bare" if bare else "table", delimiter)


def _reader(lines: Iterable[str], delimiter: str, bare: bool = False) -> Any:
    """Strict, or one stray quote would swallow the rows after it."""
    quoting = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]


def _has_bare_quotes(lines: list[str]) -> bool:
    try:
        return any("\n" in cell and "\t" in cell for row in _reader(lines, "\t") for cell in row)
    except csv.Error:
        return True


def _distinct(names: list[str]) -> list[str]:
    """Repeated names are numbered, so that no column hides another."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


def _find_header(lines: list[str], path: Path, needed: Collection[str]) -> tuple[int, str, list[str]]:
    """The header's line index, the delimiter that it shows, and its cells. A title such as "Audio" is one cell."""
    found = [
        (index, delimiter if len(cells) > 1 else "\t", [restore_cell(cell.strip()) for cell in cells])
        for index, line in enumerate(lines[:_MOST_TITLE_LINES])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
        if any(plain_name(cell) in needed for cell in cells)
    ]
    if not found:
        raise MissingColumnError(f"{path}: no header with a `{next(iter(needed))}` column")
    return next((each for each in found if sum(map(bool, each[2])) > 1), found[0])


def plain_name(name: str) -> str:
    """`Start (ms)` is `start_ms`, and `startTime` is `start_time`."""
    return "_".join(re.findall(r"[^\W_]+(?:\.\d+$)?", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


def _read_json(path: Path) -> Sheet:
    text = read_text(path)
    whole = _parsed(text)
    if isinstance(whole, list):
        sheet = Sheet(list(enumerate(whole, 1)), "array")
    elif isinstance(whole, dict) and whole and all(_is_entry(key, row) for key, row in whole.items()):
        sheet = Sheet(list(enumerate(({"id": key, **row} for key, row in whole.items()), 1)), "keyed")
    else:
        sheet = Sheet(list(_json_lines(text)), "lines")
    escapes = "\\u" in text
    for number, row in sheet.rows:
        if not isinstance(row, dict):
            raise DataError(f"{path}:{number}: expected one JSON object a line, or one array or object of them")
        if escapes and _UNWRITABLE.search(json.dumps(row, ensure_ascii=False).replace("\\u0000", "\0")):
            raise DataError(f"{path}:{number}: a \\u escape stands for no character of text")
    return sheet


def _is_entry(key: str, row: Any) -> bool:
    return isinstance(row, dict) and key not in ("wav", "audio")


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    return ((number, _parsed(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
