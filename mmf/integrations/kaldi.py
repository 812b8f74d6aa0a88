"""Data directories that Kaldi's programs can read and that its `validate_data_dir.sh` accepts."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmf.audio import Source, write_wav
from mmf.audio.containers import Extent, wav_header
from mmf.errors import DataError
from mmf.formats.kaldi import TABLES, WAV_SCP, check_key, is_kaldi, read_table, write_directory, write_table
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance, as_id
from mmf.units import Samples, Seconds

if TYPE_CHECKING:
    from mmf.database import Condition

MULTI_STYLE = "multi-style"
AUDIO_FOLDER = "wav"
ORIGINAL_SPEAKERS, PARTIAL_TEXT = "utt2spk.original", "text.partial"

_UTTERANCE_TABLES = ("feats.scp", "vad.scp", "utt2dur", "utt2num_frames", "utt2lang", "utt2uniq", "utt2warp")
_SPEAKER_TABLES = ("cmvn.scp", "spk2gender", "spk2warp")
_RECORDING_TABLES = ("reco2dur", "reco2file_and_channel")
ALL_TABLES = (*TABLES, ORIGINAL_SPEAKERS, PARTIAL_TEXT, *_UTTERANCE_TABLES, *_SPEAKER_TABLES, *_RECORDING_TABLES)
_MOST_TAG_BYTES = 4096  # any more after the samples may be audio that a wrong header hides
_NOT_A_FILE_NAME = re.compile(r"([|\s\]]|:\d+)$")  # Kaldi sees a command, a range or an offset

Tables = Mapping[str, Mapping[str, str]]


def model_name(condition: "Condition | None") -> str:
    """The name of a model's data directory, the same for training and decoding."""
    return re.sub(r"[\s/\\]", "_", str(condition)) if condition else MULTI_STYLE


def make_readable(utterance: Utterance, source: Source, folder: Path) -> Utterance:
    """Kaldi reads only 16-bit WAV, and one channel. Other audio is copied from the opened `source` into `folder`."""
    check_key(utterance.id)
    if source.channels > 1 or utterance.channel is not None:  # its scripts allow no channel in `segments`
        return write_readable_copy(utterance, source, folder)
    if utterance.piped:
        return utterance
    if (seconds := seconds_for_kaldi(utterance.path)) is None:
        return write_readable_copy(utterance, source, folder)
    return replace(utterance, end=seconds) if (utterance.end or 0) > seconds else utterance


def write_readable_copy(utterance: Utterance, source: Source, folder: Path) -> Utterance:
    path, peak = output_path(folder / AUDIO_FOLDER, utterance), 0.0

    def measured() -> Iterator[Samples]:
        nonlocal peak
        for block in source.mono_blocks():
            peak = max(peak, float(np.abs(block).max(initial=0)))
            yield block

    write_wav(path, measured(), source.sample_rate)
    if peak > 1:
        write_wav(path, (block / peak for block in source.mono_blocks()), source.sample_rate)
    return Utterance(utterance.id, str(path), utterance.text, utterance.speaker)


def seconds_for_kaldi(path: str) -> Seconds | None:
    """None unless Kaldi takes the name for a file's, and that is 16-bit WAV of the length that its header gives."""
    if not path.isprintable() or _NOT_A_FILE_NAME.search(path) or not os.path.isfile(path):  # noqa: PTH113
        return None
    wav = wav_header(extent := Extent.of(path), head := extent.read())
    if not (wav and wav.is_16_bit_pcm and head.startswith(b"RIFF") and 0 < wav.frame_bytes <= wav.size):
        return None
    whole = 0 <= extent.size - wav.start - wav.size < _MOST_TAG_BYTES
    return round(wav.size // wav.frame_bytes / wav.sample_rate, 6) if whole else None


def read_valid_directory(folder: Path) -> list[Utterance]:
    """The ids, transcripts and speakers that `write_valid_directory` was given."""
    texts, speakers = (
        next((read_table(folder / name) for name in names if (folder / name).exists()), {})
        for names in ((PARTIAL_TEXT, "text"), (ORIGINAL_SPEAKERS, "utt2spk"))
    )
    return [
        Utterance(key, path, texts.get(key), None if speakers.get(key) == key else speakers.get(key))
        for key, path in read_table(folder / WAV_SCP).items()
    ]


def read_side_tables(inputs: Iterable[Path]) -> Tables:
    """The optional tables of the inputs that are Kaldi directories. A key on which they disagree is left out."""
    folders = [path if path.is_dir() else path.parent for path in inputs if is_kaldi(path)]
    tables = {}
    for name in (*_UTTERANCE_TABLES, *_SPEAKER_TABLES, *_RECORDING_TABLES):
        rows = {row for folder in folders if (folder / name).is_file() for row in read_table(folder / name).items()}
        table = dict(rows)
        disputed = {key for key, value in rows if table[key] != value}
        tables[name] = {key: value for key, value in table.items() if key not in disputed}
    return tables


def write_valid_directory(
    folder: Path, utterances: Sequence[Utterance], side_tables: Tables, move: tuple[Path, Path] | None = None
) -> list[str]:
    """Keep every utterance id, and return notes on what else had to change.

    `move` is a scratch folder that holds some of the audio, and the folder that it will become.
    """
    utterances, notes = _distinct_recordings(sorted(utterances, key=lambda each: each.id)), []
    speakers = [as_id(each.speaker or each.id) for each in utterances]
    if speakers != sorted(speakers):
        write_table(folder / ORIGINAL_SPEAKERS, {each.id: as_id(each.speaker or each.id) for each in utterances})
        utterances = [replace(each, speaker=None) for each in utterances]
        notes.append("Kaldi needs ids that sort as their speakers do, so the speakers are in utt2spk.original")
    texts = {each.id: " ".join(each.text.split()) for each in utterances if each.text is not None}
    if 0 < len(texts) < len(utterances):
        write_table(folder / PARTIAL_TEXT, texts)
        utterances = [replace(each, text=None) for each in utterances]
        notes.append("Kaldi needs a transcript for all utterances or none, so the transcripts are in text.partial")
    if any(each.start or each.end is not None or each.recording for each in utterances):  # no end of -1 is valid
        utterances = [replace(each, end=each.end or _end(each)) for each in utterances]
    write_directory(folder, [_moved(each, *move) for each in utterances] if move else utterances)
    for names, keys in (
        (_UTTERANCE_TABLES, {each.id for each in utterances}),
        (_SPEAKER_TABLES, {as_id(each.speaker or each.id) for each in utterances}),
        (_RECORDING_TABLES, {each.recording or each.id for each in utterances}),
    ):
        for name in names:
            if keys and keys <= (table := side_tables.get(name, {})).keys():
                write_table(folder / name, {key: table[key] for key in keys})
    return notes


def check_model_names(conditions: Iterable["Condition"]) -> None:
    names = [model_name(condition).casefold() for condition in conditions]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise DataError(f"two models would share the folder {repeated[0]}: rename a noise")


def _moved(utterance: Utterance, scratch: Path, out: Path) -> Utterance:
    rest = utterance.path.removeprefix(f"{scratch}{os.sep}")
    return utterance if rest == utterance.path else replace(utterance, path=str(out / rest))


def _end(utterance: Utterance) -> float:
    if not utterance.piped and (seconds := seconds_for_kaldi(utterance.path)):
        return seconds
    source = utterance.open()
    return round(utterance.start + sum(map(len, source.blocks())) / source.sample_rate, 6)


def _distinct_recordings(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Two inputs may each have a recording with the same id."""
    paths: dict[str, str] = {}
    renamed = []
    for each in utterances:
        key = given = each.recording or each.id
        while paths.setdefault(key, each.path) != each.path:
            key += "+"
        renamed.append(each if key == given else replace(each, recording=key))
    return renamed
