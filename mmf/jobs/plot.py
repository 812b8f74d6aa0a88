"""Draws a recording's overview: spectrogram, speech, noise posteriors, SNR and the chosen set, on one time axis."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mmf.errors import require
from mmf.files.storage import atomic_file
from mmf.jobs.overview import Overview
from mmf.units import Floats

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_RANGE_DB = 60
_LETTERS_ACROSS = 100  # about as many as fit along the axis
_LONGEST_NAME, _LONGEST_TITLE = 20, 90
_PLAIN_TEXT = {"text.parse_math": False, "text.usetex": False, "font.size": 9}


@contextmanager
def picture(path: Path, inches: tuple[float, float]) -> Iterator[Any]:
    """Yield a Matplotlib `Figure` to draw on. The path's suffix is one of `PICTURE_SUFFIXES`."""
    with require("matplotlib", "plot").rc_context(_PLAIN_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in a script that the font lacks
        yield (figure := require("matplotlib.figure", "plot").Figure(inches))
        with atomic_file(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=100)


def draw_overview(path: Path, title: str, overview: Overview) -> None:
    with picture(path, (9, 5.6)) as figure:
        figure.subplots_adjust(0.19, 0.09, 0.98, 0.94, hspace=0.18)
        heights = (4, 0.5, np.clip(0.45 * len(overview.noises), 1, 6), 1.8, 0.6)
        spectrogram, speech, noise, snr, model = figure.subplots(5, sharex=True, height_ratios=heights)
        unit, scale = ("h", 3600) if overview.seconds > 7200 else ("min", 60) if overview.seconds > 300 else ("s", 1)
        edges = np.array([*(window.start for window in overview.windows), overview.seconds]) / scale
        spectrogram.set_title(shortened(title, _LONGEST_TITLE))
        _draw_sound(spectrogram, speech, overview, edges[-1])
        _draw_noise(noise, overview, edges)
        _draw_snr(snr, overview, edges)
        _draw_models(model, overview, edges)
        model.set(xlim=(0, edges[-1]), xlabel=f"time, {unit}")


def _draw_sound(spectrogram: Any, speech: Any, overview: Overview, end: float) -> None:
    top = max(float(np.percentile(overview.spectrogram, 99.9)), -200)
    extent = (0, end, 0, overview.top_hz / 1000)
    spectrogram.imshow(
        overview.spectrogram.T, "magma", aspect="auto", vmin=top - _RANGE_DB, vmax=top, origin="lower", extent=extent
    )
    spectrogram.set_ylabel("kHz")
    speech.imshow(overview.speech[None], "Greens", aspect="auto", vmin=0, vmax=1.3, extent=(0, end, 0, 1))
    speech.set_yticks([0.5], ["speech"])


def _draw_noise(axes: Any, overview: Overview, edges: Floats) -> None:
    posteriors, rows = np.array([window.posteriors for window in overview.windows]).T, len(overview.noises)
    axes.pcolormesh(edges, np.arange(rows + 1), posteriors, cmap="Blues", vmin=0, vmax=1.8, rasterized=True)
    axes.set_yticks(np.arange(rows) + 0.5, [shortened(name, _LONGEST_NAME) for name in overview.noises])
    axes.set(ylabel="posterior", ylim=(rows, 0))
    for row, label in enumerate(axes.get_yticklabels()):
        label.set_color(f"C{row}")  # the key to the sets' colours
    for index in range(len(overview.windows)):
        for row in range(rows):
            _label(axes, f"{posteriors[row, index]:.2f}", edges, index, index + 1, row + 0.5)


def _draw_snr(axes: Any, overview: Overview, edges: Floats) -> None:
    levels = np.array([window.environment.snr_db for window in overview.windows], float)
    errors = np.array([window.environment.uncertainty_db or 0 for window in overview.windows])
    known = levels[~np.isnan(levels)]
    low, high = known.min(initial=0) - 5, known.max(initial=20) + 8
    axes.hlines(levels, edges[:-1], edges[1:], "C3")
    band = (np.repeat(values, 2) for values in (levels - errors, levels + errors))
    axes.fill_between(np.repeat(edges, 2)[1:-1], *band, color="C3", alpha=0.2, linewidth=0)
    axes.set(ylabel="SNR, dB", ylim=(low, high))
    axes.grid(axis="y", alpha=0.3)
    for index, level in enumerate(levels):
        text, height = ("no speech", (low + high) / 2) if np.isnan(level) else (f"{level:.1f}", level)
        _label(axes, text, edges, index, index + 1, height + 0.12 * (high - low))


def _draw_models(axes: Any, overview: Overview, edges: Floats) -> None:
    """A colour for each noise, and where there is room, the set's name."""
    first, spans, colours = 0, [], []
    for model_set, run in groupby(window.model_set for window in overview.windows):
        last = first + len(list(run))
        spans.append((edges[first], edges[last] - edges[first]))
        colours.append(f"C{overview.noises.index(model_set.noise)}" if model_set else "0.6")
        _label(axes, str(model_set or "multi-style"), edges, first, last, 0.5)
        first = last
    axes.broken_barh(spans, (0, 1), facecolors=colours, alpha=0.45)
    axes.set_yticks([0.5], ["model set"])
    axes.set_ylim(0, 1)


def _label(axes: Any, text: str, edges: Floats, first: int, last: int, height: float) -> None:
    if (edges[last] - edges[first]) / edges[-1] * _LETTERS_ACROSS > len(text) + 1:
        axes.text((edges[first] + edges[last]) / 2, height, text, ha="center", va="center")


def shortened(text: str, length: int) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return printable if len(printable) <= length else "…" + printable[1 - length :]
