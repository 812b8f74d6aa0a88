import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mmf.cli import models
from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Inputs, Jobs, Scheduler, SnrEstimator
from mmf.errors import SettingError, require

if TYPE_CHECKING:
    from mmf.audio import Source
    from mmf.formats.utterance import Utterance
    from mmf.frontend import FrontEnd

app = typer.Typer()


@app.command()
def analyze(
    inputs: Inputs,
    form: Annotated[Literal["table", "csv", "jsonl"], typer.Option("--format")] = "table",
    window: Annotated[
        float | None, typer.Option(min=1, max=600, metavar="SECONDS", help="Report long files in windows.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Draw each recording as PATH/id.png, or a lone one as a .png, .svg or .pdf."),
    ] = None,
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Report each recording's noise, SNRs and model set."""
    from mmf.formats.tables import to_csv, to_jsonl, to_text

    settings = (db and db.absolute(), snr_estimator)
    models.front_end(*settings)
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if plot:
            _check_plot(plot, len(batch.utterances))
        rows = []
        for _, found in batch.map(partial(_analyze_one, settings, window, plot and plot.absolute()), "Analysing"):
            if form == "jsonl":
                sys.stdout.write(to_jsonl(found))
            else:
                rows += found
        if rows:
            sys.stdout.write(to_csv(rows) if form == "csv" else to_text(rows))


def _check_plot(plot: Path, recordings: int) -> None:
    from mmf.jobs.plot import PICTURE_SUFFIXES

    require("matplotlib", "plot")
    if plot.suffix.lower() not in PICTURE_SUFFIXES:
        if plot.is_file() or (plot.suffix[1:].isalpha() and not plot.exists()):
            raise SettingError(f"{plot}: --plot takes a folder, or a name ending in {', '.join(PICTURE_SUFFIXES)}")
    elif recordings > 1:
        raise SettingError(f"{plot}: is one picture, and there are {recordings} recordings: give --plot a folder")


def _analyze_one(
    settings: tuple, window: float | None, plot: Path | None, utterance: "Utterance"
) -> list[dict[str, Any]]:
    from mmf.audio.pieces import split_evenly

    source, front_end = utterance.open(), models.front_end(*settings)
    names: dict[str, Any] = {"id": utterance.id, "path": utterance.path}
    if window is None:
        rows = [names | _measure(front_end, source)]
    else:
        rows = [{**names, "start": start, **_measure(front_end, part)} for start, part in split_evenly(source, window)]
    if plot:
        from mmf.formats.outputs import output_path
        from mmf.jobs.overview import survey
        from mmf.jobs.plot import PICTURE_SUFFIXES, draw_overview

        if plot.suffix.lower() not in PICTURE_SUFFIXES:
            plot = output_path(plot, utterance).with_suffix(".png")
        seconds = rows[-1].get("start", 0) + rows[-1]["seconds"]
        draw_overview(plot, utterance.id, survey(front_end, source, seconds, window))
    return rows


def _measure(front_end: "FrontEnd", source: "Source") -> dict[str, Any]:
    from mmf.audio.metering import MeteredSource
    from mmf.formats.results import rounded

    metered = MeteredSource(source)
    environment = front_end.analyze(metered)
    model_set = front_end.select(environment)
    shown = {"seconds": metered.seconds, **vars(environment), "clipped_fraction": metered.clipped_fraction}
    return rounded({**shown, "model_set": model_set and str(model_set)})
