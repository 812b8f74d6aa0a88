from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, Scheduler

app = typer.Typer()


@app.command("filter")
def filter_by_snr(
    inputs: Inputs,
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="A manifest (.csv, .tsv, .jsonl), or with no suffix a Kaldi directory.")
    ],
    min_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or above this.")] = None,
    max_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or below this.")] = None,
    measure: Annotated[
        Literal["snr_db", "global_snr_db"],
        typer.Option(help="Active speech over noise in the telephone band, or whole-file energies."),
    ] = "snr_db",
    snr_estimator: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="default, regression, wada, nist, or a folder from train-snr.")
    ] = "default",
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """List the utterances whose SNR passes a limit. Those without speech never pass."""
    from mmf.jobs.filter import FilterSettings, filter_utterances

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        filter_utterances(batch, FilterSettings(min_snr, max_snr, measure, snr_estimator), out)
