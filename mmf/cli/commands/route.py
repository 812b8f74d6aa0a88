import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Inputs, Jobs, OutFolder, Scheduler, SnrEstimator

app = typer.Typer()


@app.command()
def route(
    inputs: Inputs,
    out: OutFolder,
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Split a data set into one Kaldi directory for each selected model, for another recognizer."""
    from mmf.jobs.route import route
    from mmf.jobs.shared import FrontEndSettings

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        for model, ids in route(batch, FrontEndSettings(db, snr_estimator), out).items():
            report(f"{out / model}: {len(ids)} utterance(s)")
