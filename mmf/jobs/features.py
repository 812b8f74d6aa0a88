"""`mmf features`: features or state log-likelihoods, as a Kaldi archive or HTK files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mmf.audio import Source
from mmf.errors import DataError, SettingError, check_choice
from mmf.features.kaldi import KaldiOptions, mfcc_blocks
from mmf.files.output import new_folder
from mmf.files.storage import write_file
from mmf.formats.archives import FEATS_SCP, HTK_SUFFIXES, read_features, write_features
from mmf.formats.htk import write_htk
from mmf.formats.kaldi import check_key, is_kaldi, write_table
from mmf.formats.kaldi_config import read_mfcc_config
from mmf.formats.long_matrices import LongMatrix, gather
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance
from mmf.integrations.export import feature_blocks, log_likelihood_blocks, state_names
from mmf.jobs.batch import Batch
from mmf.jobs.shared import FrontEndSettings, Shared
from mmf.units import Floats, Hertz, Seconds

Matrices: TypeAlias = Iterator[tuple[str, Floats | LongMatrix]]

_STORED_PERIOD: Seconds = 0.01


class _Extractor(NamedTuple):
    compute: Callable[[Source], Iterator[Floats]]
    period: Seconds
    columns: list[str] | None = None
    one_rate: bool = False  # its features follow the audio's rate, so that two rates do not compare


@dataclass(frozen=True)
class ExportSettings:
    kind: str | None = None  # "mfcc", "kaldi-mfcc" or "log-likelihoods"; by default the first, or the second
    form: str = "ark"  # or "compressed-ark", "htk"
    config: Path | None = None  # options for compute-mfcc-feats
    method: str = "best"
    db: Path | None = None

    def __post_init__(self) -> None:
        check_choice("kind", self.kind or "mfcc", ("mfcc", "kaldi-mfcc", "log-likelihoods"))
        check_choice("format", self.form, ("ark", "compressed-ark", "htk"))
        if self.config and self.kind not in (None, "kaldi-mfcc"):
            raise SettingError("--config is for --kind kaldi-mfcc")

    def load(self) -> _Extractor:
        if self.config or self.kind == "kaldi-mfcc":
            options = read_mfcc_config(self.config) if self.config else KaldiOptions()
            compute = partial(mfcc_blocks, options=options)
            return _Extractor(compute, options.frame_shift / 1000, one_rate=not options.sample_frequency)
        if self.kind == "log-likelihoods":
            from mmf.recognition.recognizer import Recognizer  # the other kinds start sooner without it

            recognizer = Recognizer.load(self.db, self.method)
            names, features = state_names(recognizer), recognizer.database.features
            return _Extractor(partial(log_likelihood_blocks, recognizer), features.hop_seconds, names)
        database = FrontEndSettings(self.db, "detector").load().database
        return _Extractor(partial(feature_blocks, database), database.features.hop_seconds)


def export_features(batch: Batch, settings: ExportSettings, out: Path) -> dict[str, int]:
    """Fill the new folder `out`, and return each id's number of frames. Inputs that hold features are converted."""
    stored = [path for path in batch.inputs if _holds_features(path)]
    if stored and (settings.kind or settings.config or len(stored) < len(batch.inputs)):
        raise SettingError(f"{stored[0]}: holds features, which are converted alone: no audio, --kind or --config")
    with new_folder(out) as scratch:
        if stored:
            matrices = (each for path in stored for each in read_features(path, batch.allow_pipes))
            frames = _write(scratch, out.resolve(), matrices, settings.form, _STORED_PERIOD)
        else:
            extractor = Shared(settings)
            frames = _write(
                scratch, out.resolve(), _computed(batch, extractor, scratch), settings.form, extractor.get().period
            )
            if columns := extractor.get().columns:
                write_file(scratch / "states.txt", "".join(f"{name} {index}\n" for index, name in enumerate(columns)))
        if not frames:
            raise DataError(f"{batch.inputs[0]}: gives no matrices")
    return frames


def _computed(batch: Batch, extractor: Shared[_Extractor], scratch: Path) -> Matrices:
    batch.utterances.sort(key=lambda each: each.id)  # Kaldi's programs read a sorted archive in one pass
    rates = set()
    (waiting := scratch.parent / "long").mkdir()  # it goes when the scratch folder does
    for utterance, (matrix, rate) in batch.map(partial(_compute_one, extractor, waiting), "Analysing"):
        rates.add(rate)
        if len(rates) > 1 and extractor.get().one_rate:
            raise SettingError(f"{utterance.path}: the rates differ: put a --sample-frequency in a --config file")
        yield utterance.id, matrix
        if isinstance(matrix, LongMatrix):
            matrix.path.unlink()


def _compute_one(
    extractor: Shared[_Extractor], waiting: Path, utterance: Utterance
) -> tuple[Floats | LongMatrix, Hertz]:
    check_key(utterance.id)
    source = utterance.open()
    return gather(extractor.get().compute(source), waiting), source.sample_rate


def _holds_features(path: Path) -> bool:
    named = path.suffix.lower() in (".ark", ".scp", *HTK_SUFFIXES) and not path.is_dir()
    return not is_kaldi(path) and (named or (path / FEATS_SCP).is_file())


def _write(scratch: Path, out: Path, matrices: Matrices, form: str, period: Seconds) -> dict[str, int]:
    """Fill `scratch`, which will become `out`, and return the matrices' lengths."""

    def counted() -> Matrices:
        for key, matrix in matrices:
            if key in lengths:
                raise DataError(f"the id {key!r} appears twice")
            lengths[key] = len(matrix)
            yield key, matrix

    lengths: dict[str, int] = {}
    if form == "htk":
        for key, matrix in counted():
            write_htk(scratch / _htk_name(key), matrix, period)
        write_table(scratch / FEATS_SCP, {key: str(out / _htk_name(key)) for key in lengths})
    else:
        write_features(scratch / "feats.ark", counted(), compress=form != "ark", listed_as=out / "feats.ark")
    write_table(scratch / "utt2num_frames", {key: str(length) for key, length in lengths.items()})
    return lengths


def _htk_name(key: str) -> Path:
    return output_path(Path(), Utterance(key, key), ".htk")
