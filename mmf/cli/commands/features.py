from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Jobs, Method, OutFolder, Scheduler

app = typer.Typer()


@app.command()
def features(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Audio inputs; or .ark, .scp and HTK files to convert.")
    ],
    out: OutFolder,
    kind: Annotated[
        Literal["mfcc", "kaldi-mfcc", "log-likelihoods"] | None,
        typer.Option(case_sensitive=False, help="[default: mfcc, the models' own; with --config, kaldi-mfcc]"),
    ] = None,
    form: Annotated[Literal["ark", "compressed-ark", "htk"], typer.Option("--format", case_sensitive=False)] = "ark",
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Options for compute-mfcc-feats.")] = None,
    method: Method = "best",
    db: DatabaseFolder = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write features or state log-likelihoods as a Kaldi archive or HTK files."""
    from mmf.jobs.features import ExportSettings, export_features

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if frames := export_features(batch, ExportSettings(kind, form, config, method, db), out):
            report(f"wrote {out / 'feats.scp'}: {len(frames)} utterance(s)")
