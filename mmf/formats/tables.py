"""Writes rows as aligned text, Markdown, LaTeX, CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

Row: TypeAlias = Mapping[str, Any]

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[*"}  # after a line break, these would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def protect_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def restore_cell(text: str) -> str:
    """Undo `protect_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def rounded(values: dict[str, Any]) -> dict[str, Any]:
    """Decibels to a hundredth, and the rest to what a reader can use."""
    return {
        name: round(value, 2 if name.endswith("_db") else 4) if isinstance(value, float) else value
        for name, value in values.items()
    }


def csv_line(cells: Iterable[Any], delimiter: str = ",") -> str:
    return _csv_lines([cells], delimiter)


def to_csv(rows: Sequence[Row], delimiter: str = ",") -> str:
    columns = _columns(rows)
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    return _csv_lines(lines, delimiter)


def _csv_lines(lines: Iterable[Iterable[Any]], delimiter: str) -> str:
    """They are written with `\\r\\n`, so that a cell that holds either character is quoted."""
    written: list[str] = []
    writer = csv.writer(SimpleNamespace(write=written.append), delimiter=delimiter)
    writer.writerows(map(protect_cell, cells) for cells in lines)
    return "".join(line[:-2] + "\n" for line in written)


def to_jsonl(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def to_text(rows: Sequence[Row], decimals: int = 2) -> str:
    return "".join("  ".join(line).rstrip() + "\n" for line in _aligned_cells(rows, decimals))


def to_markdown(rows: Sequence[Row], decimals: int = 2) -> str:
    header, *body = (
        [re.sub(r"([\\|<\[`*])", r"\\\1", cell.strip()) for cell in line] for line in _aligned_cells(rows, decimals)
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *body])


def to_latex(rows: Sequence[Row], decimals: int = 2) -> str:
    header, *body = (
        " & ".join(cell.strip().translate(_LATEX) for cell in line) + r" \\" for line in _aligned_cells(rows, decimals)
    )
    columns = "".join("l" if isinstance(rows[0].get(name), str) else "r" for name in _columns(rows))
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", header, r"\hline", *body, r"\end{tabular}", ""])


def _aligned_cells(rows: Sequence[Row], decimals: int) -> list[list[str]]:
    """The header and the rows as padded text, numbers to the right. A missing value shows as a dash."""
    columns = []
    for name in _columns(rows):
        values = [row.get(name) for row in rows]
        cells = [name, *(_cell(value, decimals) for value in values)]
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return [list(line) for line in zip(*columns, strict=True)]


def _cell(value: Any, decimals: int) -> str:
    if value is None:
        return "-"
    return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))
