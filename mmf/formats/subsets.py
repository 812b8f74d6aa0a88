"""Writes some rows of the manifests that were read, as a manifest of the same form."""

import json
import re
from collections import UserString
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmf.files.storage import write_file
from mmf.formats.manifest import (
    COLUMNS,
    DATA_ROOT,
    MANIFEST_SUFFIXES,
    NAMES,
    manifest_row,
    manifest_sheet,
    named_row,
    path_column,
    relative_path,
    row_id,
    sheet_utterances,
)
from mmf.formats.sheets import JSON_SUFFIXES, Sheet, plain_name
from mmf.formats.tables import Row, csv_line, to_csv, to_jsonl
from mmf.formats.utterance import Utterance

_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+([eE][+-]?\d+)?")


def write_subset(path: Path, utterances: Sequence[Utterance], inputs: Sequence[Path], folder: Path) -> None:
    """`utterances` came from `inputs`, and the manifest will lie in `folder`.

    A row of a manifest keeps all its columns. Only a path that would no longer lead to its audio changes, and an id
    is added. Inputs that call one thing by different names are joined under our own names.
    """
    sheets = {
        each: manifest_sheet(each) for each in inputs if each.suffix.lower() in MANIFEST_SUFFIXES and each.is_file()
    }
    originals = {
        each.id: row
        for manifest, sheet in sheets.items()
        for each, (_, row) in zip(sheet_utterances(sheet, manifest), sheet.rows, strict=True)
    }
    in_place = len(inputs) == 1 and inputs[0].parent.resolve() == folder.resolve()
    rows = [
        _kept_row(originals[each.id], each, folder, in_place) if each.id in originals else manifest_row(each, folder)
        for each in utterances
    ]
    if len(inputs) > 1 and _names_clash(rows):
        rows, sheets = [manifest_row(each, folder) for each in utterances], {}
    form, delimiter = _form(path, sheets)
    is_ours = form != "bare" and all(plain_name(path_column(row) or "path") == "path" for row in rows)
    if (
        is_ours
        or form == "keyed"
        or any(row_id(named_row(row)) != each.id for row, each in zip(rows, utterances, strict=True))
    ):
        rows = [_with_id(row, each.id) for row, each in zip(rows, utterances, strict=True)]
    spellings: dict[str, str] = {}  # manifests that are joined must agree on `Path` or `path`
    rows = [{_spelled(name, spellings): value for name, value in row.items()} for row in rows]
    write_file(path, _encoded(rows, form, delimiter, next(iter(originals.values()), ("id", "path"))))


def _kept_row(row: Row, utterance: Utterance, folder: Path, in_place: bool) -> dict[str, Any]:
    cells, kept = named_row(row), dict(row)
    if utterance.channel is not None and cells.get("channel") in (None, ""):
        kept[next((name for name in row if plain_name(name) == "channel"), "channel")] = utterance.channel
    typed = str(cells["path"]).strip()
    if in_place or Path(typed).is_absolute():
        return kept
    column = path_column(row) or "path"
    # SpeechBrain's paths do not start beside the manifest.
    needs_absolute = plain_name(column) == "wav" or DATA_ROOT.match(typed)
    moved = str(Path(utterance.path).resolve()) if needs_absolute else relative_path(utterance, folder)
    nested = row[column]
    return kept | {column: nested | {path_column(nested): moved} if isinstance(nested, dict) else moved}


def _with_id(row: dict[str, Any], key: str) -> dict[str, Any]:
    if (column := next((name for name in row if plain_name(name) == "id"), None)) is None:
        return {"id": key, **row}
    return row if row_id({"id": row[column]}) else row | {column: key}


def _names_clash(rows: list[dict[str, Any]]) -> bool:
    used = {plain_name(name) for name in {name for row in rows for name in row}}
    return any(len(used.intersection(names)) > 1 for names in NAMES.values()) and len({tuple(row) for row in rows}) > 1


def _spelled(name: str, spellings: dict[str, str]) -> str:
    known = name.strip().lower()
    return spellings.setdefault(known, name) if known in COLUMNS else name


def _form(path: Path, sheets: dict[Path, Sheet]) -> tuple[str, str]:
    """That of the inputs, if they agree and the suffix is theirs."""
    suffix = path.suffix.lower()
    given = {(manifest.suffix.lower(), sheet.form, sheet.delimiter) for manifest, sheet in sheets.items()}
    given.discard((".csv", "table", "\t"))  # a lone column reads as one
    if len(given) == 1 and (only := given.pop())[0] == suffix:
        return only[1:]
    return "lines" if suffix in JSON_SUFFIXES else "table", "\t" if suffix == ".tsv" else ","


def _encoded(rows: list[dict[str, Any]], form: str, delimiter: str, header: Iterable[str]) -> str:
    if form == "lines":
        return to_jsonl(rows)
    if form in ("array", "keyed"):
        whole = rows if form == "array" else {row.pop("id"): row for row in rows}
        return json.dumps(whole, ensure_ascii=False, indent=2) + "\n"
    if not rows:
        return csv_line(header, delimiter)
    if form == "bare":
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines = [names, *([" ".join(re.split("[\t\n]", str(row.get(name, "")))) for name in names] for row in rows)]
        return "".join("\t".join(line) + "\n" for line in lines)
    return to_csv([{name: _cell(value) for name, value in row.items()} for row in rows], delimiter)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    # A signed number is no formula: in this wrapper it is written as typed, with no apostrophe.
    return UserString(value) if isinstance(value, str) and _SIGNED_NUMBER.fullmatch(value) else value
