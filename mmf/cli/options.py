"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Audio files, folders, Kaldi directories or manifests."),
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
DatabaseFolder = Annotated[
    Path | None, typer.Option("--db", metavar="DIR", help="A model database, in place of the bundled one.")
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="The most cores to use. [default: all]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
AllowPipes = Annotated[bool, typer.Option("--allow-pipes", help="Run the shell commands in a wav.scp.")]
_CHANNEL_HELP = "Read only this channel: 0, 1, ... or A, B."
InputChannel = Annotated[str | None, typer.Option("--channel", "--input-channel", metavar="N", help=_CHANNEL_HELP)]
MixInputChannel = Annotated[str | None, typer.Option("--input-channel", metavar="N", help=_CHANNEL_HELP)]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same output.")]
Method = Annotated[
    Literal["mtr", "select", "jac", "zjac", "interp", "paper", "best"],
    typer.Option(case_sensitive=False, help="`paper` is interpolation with Z-JAC."),
]
SnrEstimator = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="default, regression, wada, nist, detector, or a trained estimator's folder."),
]
OutList = Annotated[
    Path,
    typer.Option("--out", metavar="PATH", help="A manifest (.csv, .tsv, .jsonl), or with no suffix a Kaldi directory."),
]
LexiconFile = Annotated[
    Path | None, typer.Option("--lexicon", metavar="FILE", help="Your own pronunciations, in CMUdict's form.")
]
ByRecording = Annotated[
    bool, typer.Option("--by-recording", help="In CTM, give a segment's words under its recording's id and times.")
]
