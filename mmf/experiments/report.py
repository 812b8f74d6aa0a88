"""An experiment's output: one Markdown page, with a CSV file for each table and a PNG and a PDF for each figure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmf.errors import require
from mmf.files.output import Output
from mmf.files.storage import atomic_file, write_file
from mmf.formats.tables import Row, to_csv, to_markdown

_PAGE = "README.md"
_FONTS = {"pdf.fonttype": 42}
_SIGNATURE = "Written by `mmf run`"


class Report:
    """Its files go into `draft`, if one is given, on their way to `folder`."""

    def __init__(self, folder: Path, title: str, draft: Path | None = None) -> None:
        self.folder, self._draft = folder, draft or folder
        self._tables: list[str] = []
        self._parts = [f"# {title}\n\n{_SIGNATURE} from the recipe `{title}.toml`.\n"]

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
        write_file(self._draft / f"{name}.csv", to_csv(rounded))
        self._tables.append(f"[{name}]({name}.csv)")

    @contextmanager
    def figure(self, name: str, title: str, width: float = 7, height: float = 4) -> Iterator[Any]:
        """Yield a Matplotlib `Figure` to draw on; sizes are in inches."""
        figure = require("matplotlib.figure", "recipes").Figure((width, height), layout="constrained")
        yield figure
        with atomic_file(self._draft / f"{name}.png") as scratch:
            figure.savefig(scratch, format="png", dpi=100)
        # Publishers refuse Matplotlib's usual Type 3 fonts. With no date, equal runs give equal files.
        with atomic_file(self._draft / f"{name}.pdf") as scratch, require("matplotlib", "recipes").rc_context(_FONTS):
            figure.savefig(scratch, format="pdf", dpi=200, metadata={"CreationDate": None})
        self._parts.append(f"## {title}\n\n[![{title}]({name}.png)]({name}.pdf)\n")

    def finish(self) -> str:
        page = "\n".join([*self._parts, *([f"As CSV: {', '.join(self._tables)}.\n"] if self._tables else [])])
        write_file(self._draft / _PAGE, page)
        return page


@contextmanager
def drafted_report(folder: Path, title: str) -> Iterator[Report]:
    """It replaces an earlier report, with all that report's tables and figures, only if the block succeeds."""
    output = Output(folder, "report")
    output.check([_PAGE])
    with output.replacing() as draft:
        yield Report(folder, title, draft)
