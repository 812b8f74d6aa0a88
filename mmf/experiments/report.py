"""An experiment's output: one Markdown page, with a CSV file for each table and a PNG for each figure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmf.errors import require
from mmf.formats.tables import Row, to_csv, to_markdown
from mmf.storage import atomic_file, write_file


class Report:
    def __init__(self, folder: Path, title: str) -> None:
        self.folder = folder
        self._parts = [f"# {title}\n\nWritten by `mmf run` from the recipe `{title}.toml`.\n"]

    def text(self, paragraph: str) -> None:
        self._parts.append(f"{paragraph}\n")

    def table(self, name: str, title: str, rows: Sequence[Row], decimals: int = 2) -> None:
        self.data(name, rows, decimals)
        self._parts.append(f"## {title}\n\n{to_markdown(rows, decimals)}")

    def data(self, name: str, rows: Sequence[Row], decimals: int = 2) -> None:
        """A CSV file that is too large for the page."""
        rounded = [
            {key: round(float(value), decimals) if isinstance(value, float) else value for key, value in row.items()}
            for row in rows
        ]
        write_file(self.folder / f"{name}.csv", to_csv(rounded))

    @contextmanager
    def figure(self, name: str, title: str, width: float = 7, height: float = 4) -> Iterator[Any]:
        """Yield a Matplotlib `Figure` to draw on; sizes are in inches."""
        figure = require("matplotlib.figure", "recipes").Figure((width, height), layout="constrained")
        yield figure
        with atomic_file(self.folder / f"{name}.png") as scratch:
            figure.savefig(scratch, format="png", dpi=100)
        self._parts.append(f"## {title}\n\n![{title}]({name}.png)\n")

    def finish(self) -> str:
        page = "\n".join(self._parts)
        write_file(self.folder / "README.md", page)
        return page
