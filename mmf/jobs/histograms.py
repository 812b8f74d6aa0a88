"""Draws the rows of `mmf analyze` as histograms, to show a corpus at a glance."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmf.formats.tables import Row
from mmf.jobs.plot import picture, shortened

_NUMBERS = {
    "seconds": ("length, s", 1),
    "snr_db": ("SNR, dB", 1),
    "speech_fraction": ("time with speech, %", 100),
    "bandwidth_hz": ("bandwidth, kHz", 1e-3),
    "clipped_fraction": ("clipped samples, %", 100),
}
_BINS, _MOST_NOISES, _LONGEST_NAME = 30, 10, 20


def draw_histograms(path: Path, rows: Sequence[Row]) -> None:
    with picture(path, (10, 5.6)) as figure:
        figure.set_layout_engine("constrained")
        speechless, hours = sum(row["snr_db"] is None for row in rows), sum(row["seconds"] for row in rows) / 3600
        figure.suptitle(f"{len(rows):,} recordings, {hours:.3g} hours; {speechless:,} without speech")
        *panels, noises = figure.subplots(2, 3).flat
        for axes, (name, (label, scale)) in zip(panels, _NUMBERS.items(), strict=True):
            values = np.array([row[name] for row in rows if row[name] is not None], float) * scale
            axes.hist(values, _BINS, range=(values.min(initial=0), values.max(initial=0) or 1))
            axes.set(xlabel=label, ylabel="recordings")
            axes.locator_params("y", integer=True)
        _draw_noises(noises, rows)


def _draw_noises(axes: Any, rows: Sequence[Row]) -> None:
    names = (row["noise"] if row["familiar"] else "(unfamiliar)" if row["noise"] else "(none)" for row in rows)
    counts = dict(Counter(names).most_common(_MOST_NOISES)[::-1])
    axes.barh(range(len(counts)), list(counts.values()), tick_label=[shortened(name, _LONGEST_NAME) for name in counts])
    axes.set_xlabel("recordings, by noise")
    axes.locator_params("x", integer=True)
