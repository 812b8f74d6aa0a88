from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, Inputs, Jobs, MixInputChannel, OutFolder, Scheduler, Seed

app = typer.Typer()


@app.command()
def mix(
    inputs: Inputs,
    noise: Annotated[
        Path, typer.Option(metavar="FILE|DIR", help="The noise recording, or a folder with a file or subfolder a type.")
    ],
    out: OutFolder,
    snr: Annotated[
        list[float] | None,
        typer.Option(
            metavar="DB",
            help="Active speech over noise, both through G.712; repeatable. [default for a folder of noises: 5 10 20]",
        ),
    ] = None,
    channel: Annotated[Literal["none", "g712", "mirs"], typer.Option(help="The output's filter.")] = "none",
    seed: Seed = 0,
    input_channel: MixInputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write Aurora-style noisy copies.

    With a folder of noises or several SNRs, write a Kaldi training directory for each model that `route` names.
    """
    from mmf.jobs.mix import MixSettings, mix

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if len(folders := mix(batch, MixSettings(noise, tuple(snr or ()), channel, seed), out)) > 1:
            report(f"wrote {out}: {len(folders)} training directories")
