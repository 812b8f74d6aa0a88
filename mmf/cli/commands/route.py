from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.models import front_end
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Inputs, Jobs, OutFolder, Scheduler, SnrEstimator

if TYPE_CHECKING:
    from mmf.formats.utterance import Utterance
    from mmf.frontend import Environment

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
    from mmf.formats.folders import atomic_folder
    from mmf.formats.kaldi import write_table
    from mmf.formats.utterance import as_id
    from mmf.integrations.kaldi import check_model_names, read_side_tables, write_valid_directory

    settings = (db and db.absolute(), snr_estimator)
    check_model_names(front_end(*settings).database.sets)
    with command_batch(inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        side_tables = read_side_tables(inputs)
        tables: dict[str, dict[str, str]] = {"utt2noise": {}, "utt2snr": {}, "utt2model": {}}
        groups: dict[str, list[Utterance]] = {}
        notes = {}
        with atomic_folder(out) as scratch:
            task = partial(_route_one, settings, scratch, out.resolve())
            for _, (utterance, found, model) in batch.map(task, "Routing"):
                groups.setdefault(model, []).append(utterance)
                values = (as_id(found.noise or "none"), "nan" if found.snr_db is None else f"{found.snr_db:.2f}", model)
                for table, value in zip(tables.values(), values, strict=True):
                    table[utterance.id] = value
            for model, utterances in sorted(groups.items()):
                notes[model] = write_valid_directory(scratch / model, utterances, side_tables)
            for name, table in tables.items() if groups else ():
                write_table(scratch / name, table)
        for model, remarks in notes.items():
            report("; ".join([f"{out / model}: {len(groups[model])} utterance(s)", *remarks]))


def _route_one(
    settings: tuple[Path | None, str | None], scratch: Path, out: Path, utterance: "Utterance"
) -> "tuple[Utterance, Environment, str]":
    from mmf.integrations.kaldi import make_readable, model_name
    from mmf.router import choose_route

    listener = front_end(*settings)
    environment = listener.analyze(utterance.open())
    model = model_name(choose_route(environment, listener.database.sets))
    return make_readable(utterance, scratch / model, out / model), environment, model
