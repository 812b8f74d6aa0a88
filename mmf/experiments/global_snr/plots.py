"""The two kinds of figure in the SNR reports."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmf.formats.tables import Row
from mmf.units import Floats

_WORST_SHOWN = 8  # dB


def draw_lines(axes: Any, rows: Sequence[Row], x_label: str) -> None:
    """The first column is x, and each other column a line."""
    x_name, *names = rows[0]
    ticks = [row[x_name] for row in rows]
    for name in names:
        axes.plot(ticks, [row[name] for row in rows], marker="o", label=name)
    axes.set(xlabel=x_label, ylabel="mean absolute error (dB)", xticks=ticks, ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()


def draw_matrix(axes: Any, errors: Floats, rows: Sequence[Any], columns: Sequence[Any]) -> None:
    """Darker is better."""
    axes.imshow(errors, vmin=0, vmax=_WORST_SHOWN, aspect="auto")
    for (row, column), error in np.ndenumerate(errors):
        colour = "white" if error < 0.6 * _WORST_SHOWN else "black"
        axes.text(column, row, f"{error:.{int(error < 9.95)}f}", ha="center", va="center", color=colour, size=7)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xticks(range(len(columns)), columns, rotation=90 if isinstance(columns[0], str) else 0)
