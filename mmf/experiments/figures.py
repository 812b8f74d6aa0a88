"""The kinds of figure in the reports. Their series differ by more than colour, so they survive printing in grey."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np

from mmf.units import Floats

Series: TypeAlias = Mapping[str, Sequence[Any]]  # by name: values, or a (value, low, high) for each

DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dvx+"
_HATCHES = ("", "///", "...", "xxx", "---")
_STAGGER = 0.008  # of the x range, so that the series' intervals do not hide one another
_WORST_SHOWN = 8  # dB


def draw_lines(axes: Any, ticks: Sequence[Any], series: Series, **labels: str) -> None:
    """`ticks` are numbers or names."""
    places = np.arange(len(ticks)) if isinstance(ticks[0], str) else np.array(ticks)
    for turn, ((name, points), dashes, marker) in enumerate(zip(series.items(), cycle(DASHES), cycle(MARKERS))):
        values, reach = _with_reach(points)
        shift = 0 if reach is None else (turn - (len(series) - 1) / 2) * _STAGGER * np.ptp(places)
        style = {"linestyle": dashes, "marker": marker, "markersize": 4.5, "elinewidth": 0.7, "capsize": 2}
        axes.errorbar(places + shift, values, reach, label=name, **style)
    axes.set_xticks(places, [each if isinstance(each, str) else f"{each:g}" for each in ticks])
    axes.set(ylim=(0, None), **labels)
    axes.grid(alpha=0.3)
    axes.legend(handlelength=3.5)


def draw_bars(axes: Any, groups: Sequence[str], series: Series, **labels: str) -> None:
    width = 0.8 / len(series)
    for turn, ((name, points), hatch) in enumerate(zip(series.items(), cycle(_HATCHES))):
        values, reach = _with_reach(points)
        places = np.arange(len(groups)) + (turn - (len(series) - 1) / 2) * width
        axes.bar(places, values, width, yerr=reach, capsize=2, hatch=hatch, edgecolor="black", alpha=0.7, label=name)
    axes.set(xticks=range(len(groups)), xticklabels=groups, **labels)
    axes.figure.legend(loc="outside upper center", ncols=len(series))


def draw_matrix(axes: Any, errors: Floats, rows: Sequence[Any], columns: Sequence[Any]) -> None:
    """Darker is better."""
    axes.imshow(errors, vmin=0, vmax=_WORST_SHOWN, aspect="auto")
    for (row, column), error in np.ndenumerate(errors):
        colour = "white" if error < 0.6 * _WORST_SHOWN else "black"
        axes.text(column, row, f"{error:.{int(error < 9.95)}f}", ha="center", va="center", color=colour, size=7)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xticks(range(len(columns)), columns, rotation=90 if isinstance(columns[0], str) else 0)


def _with_reach(points: Sequence[Any]) -> tuple[Floats, Floats | None]:
    """The values, and how far any intervals reach below and above them."""
    values, *bounds = np.reshape(points, (len(points), -1)).T
    return values, np.abs(np.array(bounds) - values) if bounds else None
