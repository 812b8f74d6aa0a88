import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, InputChannel, Inputs, Jobs, Scheduler
from mmf.errors import DataError, SettingError

if TYPE_CHECKING:
    from mmf.formats.tables import Row
    from mmf.formats.utterance import Utterance

app = typer.Typer()


@app.command("filter")
def filter_by_snr(
    inputs: Inputs,
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="A manifest (.csv, .tsv, .jsonl), or with no suffix a Kaldi directory.")
    ],
    min_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or above this.")] = None,
    max_snr: Annotated[float | None, typer.Option(metavar="DB", help="Keep utterances at or below this.")] = None,
    measure: Annotated[
        Literal["snr_db", "global_snr_db"],
        typer.Option(help="Active speech over noise in the telephone band, or whole-file energies."),
    ] = "snr_db",
    snr_estimator: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="default, regression, wada, nist, or a folder from train-snr.")
    ] = "default",
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """List the utterances whose SNR passes a limit. Those without speech never pass."""
    from mmf.formats.inputs import read_input
    from mmf.formats.manifest import MANIFEST_SUFFIXES, whole_rows, write_manifest
    from mmf.snr import load_estimator

    originals: dict[str, Row] = {}

    def read(path: Path, allow_pipes: bool) -> list["Utterance"]:
        utterances = read_input(path, allow_pipes)
        if path.suffix.lower() in MANIFEST_SUFFIXES and path.is_file():
            originals.update(whole_rows(path))
        return utterances

    lowest, highest = _limits(min_snr, max_snr)
    load_estimator(snr_estimator)
    with command_batch(inputs, allow_pipes, jobs, scheduler, read=read, channel=input_channel) as batch:
        as_manifest = out.suffix.lower() in MANIFEST_SUFFIXES
        _check_output(out, as_manifest, inputs, batch.utterances)
        measured = list(batch.map(partial(_snr, snr_estimator, measure), "Estimating"))
        if measured:  # if nothing could be read, an earlier result stays
            kept = [utterance for utterance, snr in measured if snr is not None and lowest <= snr <= highest]
            if as_manifest:
                write_manifest(out, kept, originals)
            else:
                _write_kaldi(out, kept)
            speechless = sum(snr is None for _, snr in measured)
            report(f"kept {len(kept)} of {len(batch.utterances)} utterances in {out} ({speechless} had no speech)")


def _snr(estimator: str, measure: str, utterance: "Utterance") -> float | None:
    from mmf.snr import estimate_snr

    return getattr(estimate_snr(utterance.open(), estimator=estimator), measure)


def _write_kaldi(out: Path, utterances: list["Utterance"]) -> None:
    from mmf.files.staging import staged_folder
    from mmf.formats.kaldi import WAV_SCP
    from mmf.integrations.kaldi import write_valid_directory

    with staged_folder(out, [WAV_SCP], lambda new: [name for name in _tables() if not (new / name).exists()]) as new:
        for note in write_valid_directory(new, utterances, {}):
            report(f"{out}: {note}")


def _tables() -> set[str]:
    from mmf.formats.kaldi import TABLES
    from mmf.integrations.kaldi import ORIGINAL_SPEAKERS, PARTIAL_TEXT

    return {*TABLES, ORIGINAL_SPEAKERS, PARTIAL_TEXT}


def _limits(min_snr: float | None, max_snr: float | None) -> tuple[float, float]:
    if min_snr is None and max_snr is None:
        raise SettingError("give a limit: --min-snr, --max-snr or both")
    lowest, highest = -math.inf if min_snr is None else min_snr, math.inf if max_snr is None else max_snr
    if not lowest <= highest:
        raise SettingError(f"no SNR lies from {lowest} to {highest} dB: check --min-snr and --max-snr")
    return lowest, highest


def _check_output(out: Path, as_manifest: bool, inputs: list[Path], utterances: list["Utterance"]) -> None:
    """Refuse, before any work, a place where writing would fail or destroy something else."""
    from mmf.files.staging import JOURNAL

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
