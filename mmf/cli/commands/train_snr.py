from pathlib import Path
from typing import Annotated

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutFolder, Seed

app = typer.Typer()


@app.command("train-snr")
def train_snr(
    inputs: Inputs,
    noise: Annotated[Path, typer.Option(metavar="DIR", help="One file or subfolder for each noise type.")],
    out: OutFolder,
    examples: Annotated[int, typer.Option(metavar="N", max=100_000, help="Noisy clips for each noise type.")] = 800,
    silence: Annotated[
        tuple[float, float], typer.Option(metavar="LEAST MOST", help="Seconds of silence added to each clip.")
    ] = (0, 10),
    seed: Seed = 0,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
) -> None:
    """Train the regression SNR estimator on clean speech and your own noises."""
    from mmf.jobs.train_snr import train_snr
    from mmf.training.snr.regression import ExampleSettings

    with command_batch(inputs, allow_pipes, jobs, channel=input_channel) as batch:
        noises = train_snr(batch, noise, ExampleSettings(examples, silence, seed=seed), out)
        report(f"wrote {out}, for {', '.join(noises)}: pass it as --snr-estimator")
