import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli import models
from mmf.cli.batch import command_batch
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Inputs, Jobs, Method, Scheduler
from mmf.errors import DataError, SettingError

if TYPE_CHECKING:
    from mmf.formats.utterance import Utterance

app = typer.Typer()

_TRANSCRIPT_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")


@app.command()
def align(
    inputs: Inputs,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="The transcript of a lone recording.")] = None,
    method: Method = "best",
    form: Annotated[Literal["ctm", "jsonl"], typer.Option("--format")] = "ctm",
    db: DatabaseFolder = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find when each word of a transcript is said.

    Transcripts come from the Kaldi directory or manifest, or from a .txt or .lab file beside each recording.
    """

    settings = (db and db.absolute(), method, None, None)
    models.recognizer(*settings)
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        if text is not None:
            if len(batch.utterances) > 1:
                raise SettingError(f"--text is for one recording, and there are {len(batch.utterances)}")
            batch.utterances = [replace(each, text=text) for each in batch.utterances]
        for _, lines in batch.map(partial(_align_one, settings, form), "Aligning"):
            sys.stdout.write(lines)


def _align_one(settings: tuple, form: str, utterance: "Utterance") -> str:
    from mmf.formats.results import RESULT_FORMS

    result = models.recognizer(*settings).align(utterance.open(), text=_transcript(utterance))
    return RESULT_FORMS[form](utterance, result)


def _transcript(utterance: "Utterance") -> str:
    from mmf.formats.text import read_text

    if utterance.text is not None:
        return utterance.text
    if not (utterance.piped or utterance.start or utterance.end):
        for suffix in _TRANSCRIPT_SUFFIXES:
            if (beside := Path(utterance.path).with_suffix(suffix)).is_file():
                return read_text(beside)
    raise DataError(f"{utterance.path}: {utterance.id} has no transcript: give --text, a `text` column or a .txt file")
