from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mmf.cli.messages import report
from mmf.cli.models import front_end
from mmf.cli.options import AllowPipes, DatabaseFolder, Inputs, Jobs, OutFolder, Scheduler, SnrEstimator

if TYPE_CHECKING:
    from mmf.formats.utterance import Utterance
    from mmf.frontend import Environment

app = typer.Typer()

_DEFAULT_MODEL = "multi-style"


@app.command()
def route(
    inputs: Inputs,
    out: OutFolder,
    db: DatabaseFolder = None,
    snr_estimator: SnrEstimator = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Split a data set into one Kaldi directory for each selected model, for another recognizer."""
    from mmf.cli.batch import Batch
    from mmf.errors import DataError
    from mmf.formats.kaldi import write_directory, write_table
    from mmf.router import choose_route

    if out.is_file() or (out.is_dir() and any(out.iterdir())):  # a model's stale folder would be decoded again
        raise DataError(f"{out}: is not empty: choose a new folder")
    settings = (db and db.absolute(), snr_estimator)
    conditions = front_end(*settings).database.sets
    batch = Batch(inputs, allow_pipes, jobs, scheduler)
    tables: dict[str, dict[str, str]] = {"utt2noise": {}, "utt2snr": {}, "utt2model": {}}
    groups: dict[str, list[Utterance]] = {}
    for utterance, found in batch.map(partial(_environment, settings), "Routing"):
        model = str(choose_route(found, conditions) or _DEFAULT_MODEL).replace("/", "_")
        groups.setdefault(model, []).append(utterance)
        values = (found.noise or "none", "nan" if found.snr_db is None else f"{found.snr_db:.2f}", model)
        for table, value in zip(tables.values(), values, strict=True):
            table[utterance.id] = value
    for model, utterances in sorted(groups.items()):
        write_directory(out / model, utterances)
        report(f"{out / model}: {len(utterances)} utterance(s)")
    for name, table in tables.items() if groups else ():
        write_table(out / name, table)
    batch.finish()


def _environment(settings: tuple[Path | None, str | None], utterance: "Utterance") -> "Environment":
    return front_end(*settings).analyze(utterance.open())
