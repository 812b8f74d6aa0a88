"""`mmf analyze`: each recording's noise, SNRs and model set."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mmf.audio import Source
from mmf.audio.metering import MeteredSource
from mmf.audio.pieces import split_evenly
from mmf.errors import SettingError, require
from mmf.files.output import Output
from mmf.formats.outputs import output_names, output_path
from mmf.formats.results import rounded
from mmf.formats.tables import Row
from mmf.formats.utterance import Utterance
from mmf.frontend import FrontEnd
from mmf.jobs.batch import Batch
from mmf.jobs.overview import survey
from mmf.jobs.plot import PICTURE_SUFFIXES, draw_overview
from mmf.jobs.shared import FrontEndSettings, Shared
from mmf.units import Seconds


@dataclass(frozen=True)
class AnalyzeSettings(FrontEndSettings):
    window: Seconds | None = None  # a row for each window, in the place of one a recording
    plot: Path | None = None  # a folder of pictures, or the picture of a lone recording


def analyze(batch: Batch, settings: AnalyzeSettings) -> Iterator[Row]:
    """Yield the rows of the command's table, in the order of the utterances."""
    front_end = Shared(settings)
    with _pictures(batch, settings.plot) if settings.plot else nullcontext() as plot:
        for _, rows in batch.map(partial(_analyze_one, front_end, settings.window, plot), "Analysing"):
            yield from rows


@contextmanager
def _pictures(batch: Batch, plot: Path) -> Iterator[Path]:
    """Yield the scratch path that stands for `plot`."""
    _check_plot(plot, len(batch.utterances))
    lone = plot.suffix.lower() in PICTURE_SUFFIXES
    output = Output(plot.parent if lone else plot, "pictures", batch.files)
    output.check([plot.name] if lone else output_names(batch.utterances, ".png"))
    with output.adding() as scratch:
        yield scratch / plot.name if lone else scratch


def _check_plot(plot: Path, recordings: int) -> None:
    require("matplotlib", "plot")
    if plot.suffix.lower() not in PICTURE_SUFFIXES:
        if plot.is_file() or (plot.suffix[1:].isalpha() and not plot.exists()):
            raise SettingError(f"{plot}: --plot takes a folder, or a name ending in {', '.join(PICTURE_SUFFIXES)}")
    elif recordings > 1:
        raise SettingError(f"{plot}: is one picture, and there are {recordings} recordings: give --plot a folder")


def _analyze_one(
    shared: Shared[FrontEnd], window: Seconds | None, plot: Path | None, utterance: Utterance
) -> list[dict[str, Any]]:
    source, front_end = utterance.open(), shared.get()
    names: dict[str, Any] = {"id": utterance.id, "path": utterance.path}
    if window is None:
        rows = [names | _measure(front_end, source)]
    else:
        rows = [{**names, "start": start, **_measure(front_end, part)} for start, part in split_evenly(source, window)]
    if plot:
        if plot.suffix.lower() not in PICTURE_SUFFIXES:
            plot = output_path(plot, utterance, ".png")
        seconds = rows[-1].get("start", 0) + rows[-1]["seconds"]
        draw_overview(plot, utterance.id, survey(front_end, source, seconds, window))
    return rows


def _measure(front_end: FrontEnd, source: Source) -> dict[str, Any]:
    metered = MeteredSource(source)
    environment = front_end.analyze(metered)
    model_set = front_end.select(environment)
    shown = {"seconds": metered.seconds, **vars(environment), "clipped_fraction": metered.clipped_fraction}
    return rounded({**shown, "model_set": model_set and str(model_set)})
