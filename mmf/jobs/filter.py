"""`mmf filter`: the utterances that pass limits."""

import logging
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmf.errors import DataError, SettingError
from mmf.files.staging import JOURNAL, staged_folder
from mmf.formats.kaldi import TABLES, WAV_SCP
from mmf.formats.manifest import MANIFEST_SUFFIXES, whole_rows, write_manifest
from mmf.formats.tables import Row
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import ORIGINAL_SPEAKERS, PARTIAL_TEXT, write_valid_directory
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
    _check_output(out, as_manifest, batch.inputs, batch.utterances)
    measured = list(batch.map(partial(_snr, estimator, settings.measure), "Estimating"))
    kept = [utterance for utterance, snr in measured if snr is not None and lowest <= snr <= highest]
    if measured:  # if nothing could be read, an earlier result stays
        if as_manifest:
            write_manifest(out, kept, _original_rows(batch))
        else:
            _write_kaldi(out, kept)
        speechless = sum(snr is None for _, snr in measured)
        _log.info(
            "kept %d of %d utterances in %s (%d had no speech)", len(kept), len(batch.utterances), out, speechless
        )
    return kept


def _original_rows(batch: Batch) -> dict[str, Row]:
    manifests = (path for path in batch.readable_inputs if path.suffix.lower() in MANIFEST_SUFFIXES and path.is_file())
    return {key: row for path in manifests for key, row in whole_rows(path).items()}


def _snr(estimator: Shared[Estimator], measure: str, utterance: Utterance) -> Decibels | None:
    return getattr(estimate_snr(utterance.open(), estimator=estimator.get()), measure)


def _write_kaldi(out: Path, utterances: list[Utterance]) -> None:
    with staged_folder(out, [WAV_SCP], lambda new: [name for name in _tables() if not (new / name).exists()]) as new:
        for note in write_valid_directory(new, utterances, {}):
            _log.warning("%s: %s", out, note)


def _tables() -> set[str]:
    return {*TABLES, ORIGINAL_SPEAKERS, PARTIAL_TEXT}


def _limits(min_snr: float | None, max_snr: float | None) -> tuple[float, float]:
    if min_snr is None and max_snr is None:
        raise SettingError("give a limit: --min-snr, --max-snr or both")
    lowest, highest = -math.inf if min_snr is None else min_snr, math.inf if max_snr is None else max_snr
    if not lowest <= highest:
        raise SettingError(f"no SNR lies from {lowest} to {highest} dB: check --min-snr and --max-snr")
    return lowest, highest


def _check_output(out: Path, as_manifest: bool, inputs: list[Path], utterances: list[Utterance]) -> None:
    """Refuse, before any work, a place where writing would fail or destroy something else."""
    if {out.resolve(), (out / "wav.scp").resolve()} & {path.resolve() for path in inputs}:
        raise DataError(f"{out}: is an input and would be overwritten: choose another output")
    if as_manifest:
        if out.is_dir():
            raise DataError(f"{out}: is a folder, and its suffix asks for a manifest")
        if any(each.piped for each in utterances):
            raise DataError(f"{out}: a manifest cannot hold the commands of a wav.scp: write a Kaldi directory")
    elif out.is_file() or (out.suffix[1:].isalpha() and not out.exists()):
        raise DataError(f"{out}: is a file's name: give a folder, or a manifest ending in .csv, .tsv or .jsonl")
    elif out.is_dir() and {path.name for path in out.glob("[!.]*")} - _tables() - {JOURNAL}:
        raise DataError(f"{out}: holds more than an earlier result: choose a new or empty folder")
