"""`mmf analyze`: each recording's noise, SNRs and model set."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mmf.audio import Source, distinct_channels
from mmf.audio.metering import MeteredSource
from mmf.audio.pieces import split_evenly
from mmf.errors import SettingError, require
from mmf.files.output import Output
from mmf.formats.outputs import output_names, output_path
from mmf.formats.tables import Row, rounded
from mmf.formats.utterance import Utterance
from mmf.frontend import FrontEnd
from mmf.jobs.batch import Batch
from mmf.jobs.histograms import draw_histograms
from mmf.jobs.overview import survey
from mmf.jobs.plot import PICTURE_SUFFIXES, draw_overview
from mmf.jobs.shared import FrontEndSettings, Shared
from mmf.router import decide_route
from mmf.units import Seconds


@dataclass(frozen=True)
class AnalyzeSettings(FrontEndSettings):
    window: Seconds | None = None  # a row for each window, in the place of one a recording
    plot: Path | None = None  # a folder of pictures, or the picture of a lone recording
    histograms: Path | None = None  # a picture of all the rows


def analyze(batch: Batch, settings: AnalyzeSettings) -> Iterator[Row]:
    """Yield the rows of the command's table, in the order of the utterances."""
    front_end, every_row = Shared(settings), []
    with ExitStack() as outputs:
        plot = settings.plot and outputs.enter_context(_pictures(batch, settings.plot))
        histograms = settings.histograms and outputs.enter_context(_picture(batch, settings.histograms))
        for _, rows in batch.map(partial(_analyze_one, front_end, settings.window, plot), "Analysing"):
            every_row += rows if histograms else []
            yield from rows
        if histograms and every_row:
            draw_histograms(histograms, every_row)


def _pictures(batch: Batch, plot: Path) -> AbstractContextManager[Path]:
    """Yields the scratch path that stands for `plot`."""
    require("matplotlib", "plot")
    if plot.suffix.lower() in PICTURE_SUFFIXES:
        if (count := len(batch.utterances)) > 1:
            raise SettingError(f"{plot}: is one picture, and there are {count} recordings: give --plot a folder")
        return _picture(batch, plot)
    if plot.is_file() or (plot.suffix[1:].isalpha() and not plot.exists()):
        raise SettingError(f"{plot}: --plot takes a folder, or a name ending in {', '.join(PICTURE_SUFFIXES)}")
    output = Output(plot, "pictures", batch.files)
    output.check(output_names(batch.utterances, ".png"))
    return output.adding()


@contextmanager
def _picture(batch: Batch, path: Path) -> Iterator[Path]:
    require("matplotlib", "plot")
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise SettingError(f"{path}: a picture's name must end in {', '.join(PICTURE_SUFFIXES)}")
    output = Output(path.parent, "pictures", batch.files)
    output.check([path.name])
    with output.adding() as scratch:
        yield scratch / path.name


def _analyze_one(
    shared: Shared[FrontEnd], window: Seconds | None, plot: Path | None, utterance: Utterance
) -> list[dict[str, Any]]:
    source, front_end = utterance.open(), shared.get()
    names: dict[str, Any] = {"id": utterance.id, "path": utterance.path}
    if window is None:
        rows = [names | row for row in _measure(front_end, source)]
    else:
        windows = split_evenly(source, window)
        rows = [{**names, "start": start, **row} for start, part in windows for row in _measure(front_end, part)]
    if plot:
        if plot.suffix.lower() not in PICTURE_SUFFIXES:
            plot = output_path(plot, utterance, ".png")
        seconds = rows[-1].get("start", 0) + rows[-1]["seconds"]
        _, clearest = next(distinct_channels(source))
        draw_overview(plot, utterance.id, survey(front_end, clearest, seconds, window))
    return rows


def _measure(front_end: FrontEnd, source: Source) -> list[dict[str, Any]]:
    """A row for each channel with a sound of its own. Clipping and bandwidth are those of all channels."""
    metered, rows = MeteredSource(source), []
    found = {channel: front_end.analyze(mono) for channel, mono in distinct_channels(metered)}
    for channel in sorted(found):
        environment, model_set = decide_route(found[channel], front_end.database.conditions)
        shown = {"seconds": metered.seconds, **vars(environment), "clipped_fraction": metered.clipped_fraction}
        shown |= {"model_set": model_set and str(model_set), "bandwidth_hz": metered.bandwidth_hz}
        rows.append(rounded({"channel": channel, **shown} if len(found) > 1 else shown))
    return rows
