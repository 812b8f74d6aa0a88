from pathlib import Path
from typing import Annotated

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Jobs, Seed

app = typer.Typer()


@app.command()
def train(
    noise: Annotated[Path, typer.Option(metavar="DIR", help="One file or subfolder a noise type.")],
    out: Annotated[Path, typer.Option(metavar="DB", help="The database folder to write.")],
    data: Annotated[
        Path | None, typer.Argument(help="An input with transcripts, or a folder with one subfolder a word.")
    ] = None,
    db: Annotated[Path | None, typer.Option(metavar="DIR", help="Add the words to those of this database.")] = None,
    states: Annotated[int | None, typer.Option(min=1, max=100, help="[default: follows each word's length]")] = None,
    snr: Annotated[
        list[float] | None, typer.Option(metavar="DB", help="Train a set at this SNR; repeatable. [default: 5 10 20]")
    ] = None,
    preprocessing: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Enhance first, here and in recognition.")
    ] = None,
    network_steps: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="0 trains no network. [default: follows the amount of speech]"),
    ] = None,
    seed: Seed = 0,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
) -> None:
    """Build a model database for your own words and noises. Without DATA, a front end for `route` and `analyze`."""
    from mmf.formats.inputs import read_training_data
    from mmf.jobs.train import TrainSettings, train, train_front_end
    from mmf.runtime.parallel import Workers

    settings = TrainSettings(noise, db, states, tuple(snr or TrainSettings.snrs_db), preprocessing, network_steps, seed)
    if data is None:
        noises = train_front_end(settings, out).classifier.noises
        report(f"wrote {out}: a front end for {', '.join(noises)}, with no words since no DATA was given")
        return
    with command_batch([data], allow_pipes, 1, read=read_training_data, channel=input_channel) as batch:
        if (trained := train(batch, settings, out, Workers(jobs))) is None:
            return
        for key in trained.unaligned:
            report(f"{key}: left out, since it cannot be aligned with its transcript")
        if trained.rare_words:
            counts = ", ".join(f"{word} ({count})" for word, count in trained.rare_words.items())
            report(f"rare words, which need more recordings: {counts}")
        report(
            f"wrote {out}: {len(trained.database.words)} words in {len(trained.database.classifier.noises)} noise types"
        )
        if held_out := trained.held_out:
            apart = "speakers" if held_out.speakers_apart else "recordings"
            report(
                f"on held-out {apart} in simulated noise, under a grammar: {held_out.errors:.1f}% wrong or rejected, "
                f"and {held_out.others_accepted:.1f}% of other speech accepted"
            )
