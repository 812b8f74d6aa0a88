from typing import Annotated

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutList, Scheduler

app = typer.Typer()


@app.command()
def segment(
    inputs: Inputs,
    out: OutList,
    pause: Annotated[float, typer.Option(metavar="SECONDS", help="A pause this long ends a stretch.")] = 0.5,
    margin: Annotated[float, typer.Option(metavar="SECONDS", help="Kept on each side of the speech.")] = 0.1,
    longest: Annotated[float, typer.Option(metavar="SECONDS", help="Cut a longer stretch where it is quietest.")] = 30,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """List the stretches of speech in long recordings, with their SNRs."""
    from mmf.jobs.segment import SegmentSettings, segment

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        parts = segment(batch, SegmentSettings(pause, margin, longest), out)
        hours = sum((part.end or 0) - part.start for part in parts) / 3600
        if parts or not batch.failures:
            report(f"found {len(parts)} stretches of speech, {hours:.3g} hours in all, and listed them in {out}")
