import sys
from typing import Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.options import (
    AllowPipes,
    ByRecording,
    DatabaseFolder,
    InputChannel,
    Inputs,
    Jobs,
    LexiconFile,
    Method,
    Scheduler,
)

app = typer.Typer()


@app.command()
def align(
    inputs: Inputs,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="The transcript of a lone recording.")] = None,
    method: Method = "best",
    form: Annotated[Literal["ctm", "jsonl"], typer.Option("--format")] = "ctm",
    by_recording: ByRecording = False,
    db: DatabaseFolder = None,
    lexicon: LexiconFile = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find when each word of a transcript is said.

    Transcripts come from the Kaldi directory or manifest, or from a .txt or .lab file beside each recording.
    """
    from mmf.formats.results import result_lines
    from mmf.jobs.recognize import RecognitionSettings, align

    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        results = align(batch, RecognitionSettings(db, method, lexicon=lexicon), text)
        sys.stdout.writelines(result_lines(form, results, by_recording=by_recording))
