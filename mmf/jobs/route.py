"""`mmf route`: one Kaldi directory for each selected model, for another recognizer."""

import logging
from functools import partial
from pathlib import Path

from mmf.files.output import new_folder
from mmf.formats.kaldi import write_table
from mmf.formats.utterance import Utterance, as_id
from mmf.frontend import Environment, FrontEnd
from mmf.integrations.kaldi import check_model_names, make_readable, model_name, read_side_tables, write_valid_directory
from mmf.jobs.batch import Batch
from mmf.jobs.shared import FrontEndSettings, Shared
from mmf.router import decide_route


def route(batch: Batch, settings: FrontEndSettings, out: Path) -> dict[str, list[str]]:
    """Write the directories into the new folder `out`, and return the ids in each by its name."""
    front_end = Shared(settings)
    check_model_names(front_end.get().database.conditions)
    side_tables = read_side_tables(batch.inputs)
    tables: dict[str, dict[str, str]] = {"utt2noise": {}, "utt2snr": {}, "utt2model": {}}
    groups: dict[str, list[Utterance]] = {}
    with new_folder(out) as scratch:
        for _, (utterance, found, model) in batch.map(partial(_route_one, front_end, scratch), "Routing"):
            groups.setdefault(model, []).append(utterance)
            values = (as_id(found.noise or "none"), "nan" if found.snr_db is None else f"{found.snr_db:.2f}", model)
            for table, value in zip(tables.values(), values, strict=True):
                table[utterance.id] = value
        for model, utterances in sorted(groups.items()):
            for note in write_valid_directory(scratch / model, utterances, side_tables, (scratch, out.resolve())):
                logging.getLogger(__name__).warning("%s: %s", out / model, note)
        for name, table in tables.items() if groups else ():
            write_table(scratch / name, table)
    return {model: [each.id for each in groups[model]] for model in sorted(groups)}


def _route_one(shared: Shared[FrontEnd], scratch: Path, utterance: Utterance) -> tuple[Utterance, Environment, str]:
    front_end, source = shared.get(), utterance.open()
    environment, condition = decide_route(front_end.analyze(source), front_end.database.conditions)
    model = model_name(condition)
    return make_readable(utterance, source, scratch / model), environment, model
