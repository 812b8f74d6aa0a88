from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, OutList, Scheduler

app = typer.Typer()


@app.command("filter")
def filter_by_limits(
    inputs: Inputs,
    out: OutList,
    min_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or above this.")] = None,
    max_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or below this.")] = None,
    min_seconds: Annotated[float | None, typer.Option(min=0, metavar="SECONDS")] = None,
    max_seconds: Annotated[float | None, typer.Option(min=0, metavar="SECONDS")] = None,
    max_clipped: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="0..1", help="The most of the samples that may be clipped.")
    ] = None,
    min_bandwidth: Annotated[
        float | None, typer.Option(min=0, metavar="HZ", help="5000 rejects upsampled telephone audio.")
    ] = None,
    measure: Annotated[
        Literal["full_band_snr_db", "snr_db", "global_snr_db"],
        typer.Option(help="Active speech over noise, in the whole band or the telephone band; or whole-file energies."),
    ] = "full_band_snr_db",
    snr_estimator: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="default, regression, wada, nist, or a folder from train-snr.")
    ] = "default",
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """List the utterances that pass limits, with all measures and reasons. Those without speech never pass."""
    from mmf.jobs.filter import FilterSettings, filter_utterances

    settings = FilterSettings(
        min_snr=min_snr,
        max_snr=max_snr,
        min_seconds=min_seconds,
        max_seconds=max_seconds,
        max_clipped=max_clipped,
        min_bandwidth=min_bandwidth,
        measure=measure,
        snr_estimator=snr_estimator,
    )
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if (result := filter_utterances(batch, settings, out)).measures:
            hours = f"{result.hours(kept_only=True):.4g} of {result.hours(kept_only=False):.4g} hours"
            report(f"kept {len(result.kept)} of {len(batch.utterances)} utterances, {hours}, in {out}")
