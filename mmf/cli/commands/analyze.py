import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mmf.cli import models
from mmf.cli.options import AllowPipes, DatabaseFolder, Inputs, Jobs, Scheduler, SnrEstimator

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
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Report each recording's noise, SNRs and model set."""
    from mmf.cli.batch import Batch
    from mmf.formats.tables import to_csv, to_jsonl, to_text

    settings = (db and db.absolute(), snr_estimator)
    models.front_end(*settings)
    batch = Batch(inputs, allow_pipes, jobs, scheduler)
    rows = []
    for _, found in batch.map(partial(_analyze_one, settings, window), "Analysing"):
        if form == "jsonl":
            sys.stdout.write(to_jsonl(found))
        else:
            rows += found
    if rows:
        sys.stdout.write(to_csv(rows) if form == "csv" else to_text(rows))
    batch.finish()


def _analyze_one(settings: tuple, window: float | None, utterance: "Utterance") -> list[dict[str, Any]]:
    from mmf.audio.pieces import split_evenly

    source, front_end = utterance.open(), models.front_end(*settings)
    names = {"id": utterance.id, "path": utterance.path}
    if window is None:
        return [names | _measure(front_end, source)]
    return [{**names, "start": start, **_measure(front_end, part)} for start, part in split_evenly(source, window)]


def _measure(front_end: "FrontEnd", source: "Source") -> dict[str, Any]:
    from mmf.audio.metering import MeteredSource
    from mmf.formats.results import rounded

    metered = MeteredSource(source)
    environment = front_end.analyze(metered)
    model_set = front_end.select(environment)
    shown = {"seconds": metered.seconds, **vars(environment), "clipped_fraction": metered.clipped_fraction}
    return rounded({**shown, "model_set": model_set and str(model_set)})
