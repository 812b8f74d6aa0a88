import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli.models import recognizer
from mmf.cli.options import AllowPipes, DatabaseFolder, Inputs, Jobs, Method, Scheduler, SnrEstimator

if TYPE_CHECKING:
    from mmf.formats.utterance import Utterance

app = typer.Typer()


@app.command()
def recognize(
    inputs: Inputs,
    method: Method = "best",
    form: Annotated[Literal["text", "jsonl", "ctm"], typer.Option("--format")] = "text",
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    insertion_penalty: Annotated[float | None, typer.Option(help="Higher gives fewer words.")] = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Turn recordings into words."""
    from mmf.cli.batch import Batch

    settings = (db and db.absolute(), method, snr_estimator, insertion_penalty)
    recognizer(*settings)
    batch = Batch(inputs, allow_pipes, jobs, scheduler)
    for _, lines in batch.map(partial(_recognize_one, settings, form), "Recognising"):
        sys.stdout.write(lines)
    batch.finish()


def _recognize_one(settings: tuple, form: str, utterance: "Utterance") -> str:
    from mmf.formats.results import RESULT_FORMS

    return RESULT_FORMS[form](utterance, recognizer(*settings).recognize(utterance.open()))
