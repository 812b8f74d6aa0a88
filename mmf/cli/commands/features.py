from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mmf.cli import models
from mmf.cli.batch import command_batch
from mmf.cli.messages import report
from mmf.cli.options import AllowPipes, DatabaseFolder, InputChannel, Jobs, Method, OutFolder, Scheduler

if TYPE_CHECKING:
    from mmf.audio import Source
    from mmf.features.kaldi import KaldiOptions
    from mmf.formats.utterance import Utterance
    from mmf.jobs.batch import Batch
    from mmf.units import Floats

app = typer.Typer()

Matrices = Iterator[tuple[str, "Floats"]]


@app.command()
def features(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Audio inputs; or .ark, .scp and HTK files to convert.")
    ],
    out: OutFolder,
    kind: Annotated[
        Literal["mfcc", "kaldi-mfcc", "log-likelihoods"] | None,
        typer.Option(case_sensitive=False, help="[default: mfcc, the models' own; with --config, kaldi-mfcc]"),
    ] = None,
    form: Annotated[Literal["ark", "compressed-ark", "htk"], typer.Option("--format", case_sensitive=False)] = "ark",
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Options for compute-mfcc-feats.")] = None,
    method: Method = "best",
    db: DatabaseFolder = None,
    input_channel: InputChannel = None,
    allow_pipes: AllowPipes = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write features or state log-likelihoods as a Kaldi archive or HTK files."""
    from mmf.errors import SettingError
    from mmf.formats.folders import atomic_folder

    stored = [path for path in inputs if _holds_features(path)]
    if stored and (kind or config or len(stored) < len(inputs)):
        raise SettingError(f"{stored[0]}: holds features, which are converted alone: no audio, --kind or --config")
    if config and kind not in (None, "kaldi-mfcc"):
        raise SettingError("--config is for --kind kaldi-mfcc")
    with command_batch([] if stored else inputs, allow_pipes, jobs, scheduler, channel=input_channel) as batch:
        batch.utterances.sort(key=lambda each: each.id)  # Kaldi's programs read a sorted archive in one pass
        with atomic_folder(out) as scratch:
            if stored:
                matrices, period = _stored(stored, allow_pipes), 0.01
            elif config or kind == "kaldi-mfcc":
                matrices, period = _kaldi_mfccs(batch, config)
            elif kind == "log-likelihoods":
                matrices, period = _log_likelihoods(batch, db and db.absolute(), method, scratch)
            else:
                matrices, period = _model_features(batch, db and db.absolute())
            if not (count := _write(scratch, out.resolve(), matrices, form, period)):
                if batch.failures:
                    return
                raise SettingError(f"{inputs[0]}: holds no matrices")
        report(f"wrote {out / 'feats.scp'}: {count} utterance(s)")


def _holds_features(path: Path) -> bool:
    from mmf.formats.archives import FEATS_SCP, HTK_SUFFIXES
    from mmf.formats.kaldi import is_kaldi

    named = path.suffix.lower() in (".ark", ".scp", *HTK_SUFFIXES) and not path.is_dir()
    return not is_kaldi(path) and (named or (path / FEATS_SCP).is_file())


def _stored(paths: list[Path], allow_pipes: bool) -> Matrices:
    from mmf.formats.archives import read_features

    return (each for path in paths for each in read_features(path, allow_pipes))


def _kaldi_mfccs(batch: "Batch", config: Path | None) -> tuple[Matrices, float]:
    from mmf.errors import SettingError
    from mmf.features.kaldi import KaldiOptions
    from mmf.formats.kaldi_config import read_mfcc_config

    def at_one_rate() -> Matrices:
        rates = set()
        for utterance, (matrix, rate) in batch.map(partial(_apply, partial(_kaldi_mfcc, options)), "Analysing"):
            rates.add(options.sample_frequency or rate)
            if len(rates) > 1:
                raise SettingError(f"{utterance.path}: the rates differ: put a --sample-frequency in a --config file")
            yield utterance.id, matrix

    options = read_mfcc_config(config) if config else KaldiOptions()
    return at_one_rate(), options.frame_shift / 1000


def _log_likelihoods(batch: "Batch", db: Path | None, method: str, scratch: Path) -> tuple[Matrices, float]:
    from mmf.files.storage import write_file
    from mmf.integrations.export import state_names

    database = models.recognizer(db, method, None, None).database
    names = state_names(database.multi_style.topology)
    write_file(scratch / "states.txt", "".join(f"{name} {column}\n" for column, name in enumerate(names)))
    return _each(batch, partial(_scores, db, method)), database.features.hop_seconds


def _model_features(batch: "Batch", db: Path | None) -> tuple[Matrices, float]:
    return _each(batch, partial(_cepstra, db)), models.front_end(db, "detector").database.features.hop_seconds


def _each(batch: "Batch", compute: "Callable[[Source], Floats]") -> Matrices:
    return ((utterance.id, matrix) for utterance, (matrix, _) in batch.map(partial(_apply, compute), "Analysing"))


def _apply(compute: "Callable[[Source], Floats]", utterance: "Utterance") -> "tuple[Floats, int]":
    from mmf.formats.kaldi import check_key

    check_key(utterance.id)
    source = utterance.open()
    return compute(source), source.sample_rate


def _kaldi_mfcc(options: "KaldiOptions", source: "Source") -> "Floats":
    from mmf.features.kaldi import compute_mfcc

    return compute_mfcc(source, options)


def _scores(db: Path | None, method: str, source: "Source") -> "Floats":
    from mmf.integrations.export import state_log_likelihoods

    return state_log_likelihoods(models.recognizer(db, method, None, None), source)


def _cepstra(db: Path | None, source: "Source") -> "Floats":
    from mmf.integrations.export import model_features

    return model_features(source, database=models.front_end(db, "detector").database)


def _write(scratch: Path, out: Path, matrices: Iterable[tuple[str, "Floats"]], form: str, period: float) -> int:
    """Fill `scratch`, which will become `out`, and count the matrices."""
    from mmf.errors import DataError
    from mmf.formats.archives import FEATS_SCP, write_features
    from mmf.formats.htk import write_htk
    from mmf.formats.kaldi import write_table

    def counted() -> Matrices:
        for key, matrix in matrices:
            if key in lengths:
                raise DataError(f"the id {key!r} appears twice")
            lengths[key] = str(len(matrix))
            yield key, matrix

    lengths: dict[str, str] = {}
    if form == "htk":
        for key, matrix in counted():
            write_htk(scratch / _htk_name(key), matrix, period)
        write_table(scratch / FEATS_SCP, {key: str(out / _htk_name(key)) for key in lengths})
    else:
        write_features(scratch / "feats.ark", counted(), compress=form != "ark", listed_as=out / "feats.ark")
    write_table(scratch / "utt2num_frames", lengths)
    return len(lengths)


def _htk_name(key: str) -> Path:
    from mmf.formats.outputs import output_path
    from mmf.formats.utterance import Utterance

    return output_path(Path(), Utterance(key, key)).with_name(f"{key.rpartition('/')[2]}.htk")
