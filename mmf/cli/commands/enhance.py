from pathlib import Path
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutFolder, Scheduler

app = typer.Typer()


@app.command()
def enhance(
    inputs: Inputs,
    out: OutFolder,
    for_asr: Annotated[
        bool,
        typer.Option("--for-asr", help="Write what the hook gives Whisper or wav2vec2: only noisy audio is changed."),
    ] = False,
    method: Annotated[
        Literal["dd", "tsnr", "mtsnr", "noncausal", "best"], typer.Option(help="The a priori SNR estimator.")
    ] = "best",
    floor: Annotated[
        float | None,
        typer.Option(metavar="DB", help="The lowest gain: -12 is gentle. [default: -40 for best, else none]"),
    ] = None,
    mu: Annotated[float, typer.Option(help="The gain is (SNR / (mu + SNR)) ^ beta.")] = 1,
    beta: Annotated[float, typer.Option(help="See --mu. Larger values remove more noise, and more speech.")] = 1,
    tracker: Annotated[
        Literal["presence", "pauses"], typer.Option(help="The classical methods' noise tracker.")
    ] = "presence",
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="A network for best, from its recipe.")] = None,
    depth: Annotated[Literal["16", "24", "float"], typer.Option(help="Bits a sample. Kaldi reads only 16.")] = "16",
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write copies with less noise, as DIR/id.wav."""
    from mmf.jobs.enhance import EnhanceSettings, enhance

    settings = EnhanceSettings(
        method=method, floor_db=floor, mu=mu, beta=beta, tracker=tracker, model=model, for_asr=for_asr, depth=depth
    )
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        enhance(batch, settings, out)
