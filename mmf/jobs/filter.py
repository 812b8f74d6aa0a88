"""`mmf filter`: the utterances that pass limits."""

import logging
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmf.errors import DataError, SettingError
from mmf.files.output import Output, visible_files
from mmf.formats.manifest import MANIFEST_SUFFIXES, whole_rows, write_manifest
from mmf.formats.tables import Row
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import (
    make_readable,
    read_side_tables,
    write_valid_directory,
)
from mmf.jobs.batch import Batch
from mmf.jobs.shared import Shared
from mmf.snr import Estimator, estimate_snr, load_estimator
from mmf.units import Decibels

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilterSettings:
    min_snr: Decibels | None = None
    max_snr: Decibels | None = None
    measure: str = "snr_db"
    snr_estimator: str = "default"

    def load(self) -> Estimator:
        return load_estimator(self.snr_estimator)


def filter_utterances(batch: Batch, settings: FilterSettings, out: Path) -> list[Utterance]:
    """List the utterances that pass in the manifest or Kaldi directory `out`, and return them."""
    lowest, highest = _limits(settings.min_snr, settings.max_snr)
    estimator, as_manifest = Shared(settings), out.suffix.lower() in MANIFEST_SUFFIXES
    _check_output(out, as_manifest, batch.utterances)
    output = Output(out.parent, out.name, batch.files) if as_manifest else Output(out, "filter", batch.files)
    output.check([out.name] if as_manifest else visible_files(out))
    with output.replacing() as scratch:
        task = partial(_judge, estimator, settings.measure, lowest, highest, None if as_manifest else scratch)
        judged = [outcome for _, outcome in batch.map(task, "Estimating")]
        if not judged:  # if nothing could be read, an earlier result stays
            return []
        kept = [utterance for utterance, _ in judged if utterance]
        if as_manifest:
            write_manifest(scratch / out.name, kept, _original_rows(batch), out.parent)
        else:
            for note in write_valid_directory(scratch, kept, read_side_tables(batch.inputs), (scratch, out.resolve())):
                _log.warning("%s: %s", out, note)
    speechless = sum(snr is None for _, snr in judged)
    _log.info(f"kept {len(kept)} of {len(batch.utterances)} utterances in {out} ({speechless} had no speech)")
    return kept


def _original_rows(batch: Batch) -> dict[str, Row]:
    manifests = (path for path in batch.readable_inputs if path.suffix.lower() in MANIFEST_SUFFIXES and path.is_file())
    return {key: row for path in manifests for key, row in whole_rows(path).items()}


def _judge(
    estimator: Shared[Estimator], measure: str, lowest: float, highest: float, folder: Path | None, utterance: Utterance
) -> tuple[Utterance | None, Decibels | None]:
    snr = getattr(estimate_snr(source := utterance.open(), estimator=estimator.get()), measure)
    if snr is None or not lowest <= snr <= highest:
        return None, snr
    return make_readable(utterance, source, folder) if folder else utterance, snr


def _limits(min_snr: float | None, max_snr: float | None) -> tuple[float, float]:
    if min_snr is None and max_snr is None:
        raise SettingError("give a limit: --min-snr, --max-snr or both")
    lowest, highest = -math.inf if min_snr is None else min_snr, math.inf if max_snr is None else max_snr
    if not lowest <= highest:
        raise SettingError(f"no SNR lies from {lowest} to {highest} dB: check --min-snr and --max-snr")
    return lowest, highest


def _check_output(out: Path, as_manifest: bool, utterances: list[Utterance]) -> None:
    """Refuse, before any work, a place where writing would fail."""
    if as_manifest:
        if out.is_dir():
            raise DataError(f"{out}: is a folder, and its suffix asks for a manifest")
        if any(each.piped for each in utterances):
            raise DataError(f"{out}: a manifest cannot hold the commands of a wav.scp: write a Kaldi directory")
    elif out.is_file() or (out.suffix[1:].isalpha() and not out.exists()):
        raise DataError(f"{out}: is a file's name: give a folder, or a manifest ending in .csv, .tsv or .jsonl")
