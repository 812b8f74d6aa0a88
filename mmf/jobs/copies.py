"""A folder of audio made from a data set: `DIR/id.wav`, with the transcripts carried along.

Its list is a Kaldi directory if an input was one, and otherwise a manifest if there is text. A later batch adds to it.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from mmf.files.output import Output
from mmf.formats.inputs import FOLDER_MANIFEST
from mmf.formats.kaldi import WAV_SCP, check_key, is_kaldi
from mmf.formats.manifest import read_manifest, write_manifest
from mmf.formats.outputs import output_names, output_path
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import (
    ALL_TABLES,
    read_valid_directory,
    seconds_for_kaldi,
    write_readable_copy,
    write_valid_directory,
)
from mmf.jobs.batch import Batch

_log = logging.getLogger(__name__)


def write_copies(
    batch: Batch, task: Callable[[Path, Utterance], None], description: str, out: Path, also_read: Iterable[Path] = ()
) -> list[Utterance]:
    """`task` writes an utterance's audio into the scratch folder that it is given. Return the copies in `out`."""
    output, names = Output(out, "copies", [*batch.files, *also_read]), output_names(batch.utterances)
    listings = _listings(batch, output)
    output.check([*names, *(listings - {WAV_SCP}), *(ALL_TABLES if WAV_SCP in listings else ())])
    for each in batch.utterances if WAV_SCP in listings else ():
        check_key(each.id)
    written: list[Utterance] = []
    with output.adding(lambda scratch: _write_listings(batch, output, scratch, written)) as scratch:
        written += (utterance for utterance, _ in batch.map(partial(task, scratch), description))
    renewed = {each.id for each in written}
    for name, key in names.items():
        if key not in renewed and name in output.recorded and (out / name).exists():
            _log.warning("%s: is left from an earlier run", out / name)
    return [_copy_of(each, out) for each in written]


def _listings(batch: Batch, output: Output) -> set[str]:
    listings = {name for name in output.recorded.keys() & {WAV_SCP, FOLDER_MANIFEST} if (output.folder / name).exists()}
    if any(map(is_kaldi, batch.readable_inputs)):
        return listings | {WAV_SCP}
    has_labels = any(each.text is not None or each.speaker for each in batch.utterances)
    return listings or ({FOLDER_MANIFEST} if has_labels else set())


def _write_listings(batch: Batch, output: Output, scratch: Path, written: list[Utterance]) -> Iterable[str]:
    """List the earlier copies and the new, and return the tables that this replaces."""
    if not (listings := _listings(batch, output)):
        return ()
    rows = {each.id: _copy_of(each, scratch) for each in [*_earlier_copies(output, listings), *written]}
    if FOLDER_MANIFEST in listings:
        write_manifest(scratch / FOLDER_MANIFEST, list(rows.values()))
    if WAV_SCP not in listings:
        return ()
    new, out = {each.id for each in written}, output.folder.absolute()
    listed = [_in_16_bits(_copy_of(each, scratch if each.id in new else out), scratch) for each in rows.values()]
    for note in write_valid_directory(scratch, listed, {}, (scratch, out)):
        _log.warning("%s: %s", output.folder, note)
    return ALL_TABLES


def _earlier_copies(output: Output, listings: set[str]) -> list[Utterance]:
    """Those that are still there. Until the folder had a list, its copies were known by their names alone."""
    folder, kept = output.folder, {name for name in listings if (output.folder / name).exists()}
    if WAV_SCP in kept:
        copies = read_valid_directory(folder)
    elif kept:
        copies = [replace(each, text=each.text or None) for each in read_manifest(folder / FOLDER_MANIFEST)]
    else:
        copies = [Utterance(name.removesuffix(".wav"), name) for name in output.recorded if name.endswith(".wav")]
    return [each for each in copies if output_path(folder, each).exists()]


def _copy_of(utterance: Utterance, folder: Path) -> Utterance:
    return Utterance(utterance.id, str(output_path(folder, utterance)), utterance.text, utterance.speaker)


def _in_16_bits(copy: Utterance, scratch: Path) -> Utterance:
    """Kaldi reads no other depth, so it is given a second copy."""
    return copy if seconds_for_kaldi(copy.path) else write_readable_copy(copy, copy.open(), scratch)
