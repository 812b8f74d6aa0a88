import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Inputs, Jobs, Scheduler, SnrEstimator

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
    histograms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw all the recordings' measures as a .png, .svg or .pdf.")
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
    from mmf.jobs.analyze import AnalyzeSettings, analyze

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        rows = analyze(batch, AnalyzeSettings(db, snr_estimator, window, plot, histograms))
        if form == "jsonl":
            sys.stdout.writelines(to_jsonl([row]) for row in rows)
        elif table := list(rows):
            sys.stdout.write(to_csv(table) if form == "csv" else to_text(table))
