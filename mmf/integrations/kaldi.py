"""Data directories that Kaldi's programs can read and that its `validate_data_dir.sh` accepts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from mmf.audio import write_wav
from mmf.database import Condition
from mmf.errors import DataError
from mmf.formats.kaldi import check_key, is_kaldi, read_table, write_directory, write_table
from mmf.formats.outputs import output_path
from mmf.formats.utterance import Utterance, as_id

MULTI_STYLE = "multi-style"
AUDIO_FOLDER = "wav"
ORIGINAL_SPEAKERS, PARTIAL_TEXT = "utt2spk.original", "text.partial"

_UTTERANCE_TABLES = ("feats.scp", "vad.scp", "utt2dur", "utt2num_frames", "utt2lang", "utt2uniq", "utt2warp")
_SPEAKER_TABLES = ("cmvn.scp", "spk2gender", "spk2warp")
_RECORDING_TABLES = ("reco2dur", "reco2file_and_channel")
_NOT_A_FILE_NAME = re.compile(r"([|\s\]]|:\d+)$")  # Kaldi sees a command, a range or an offset

Tables = Mapping[str, Mapping[str, str]]


def model_name(condition: Condition | None) -> str:
    """The name of a model's data directory, the same for training and decoding."""
    return re.sub(r"[\s/\\]", "_", str(condition)) if condition else MULTI_STYLE


def make_readable(utterance: Utterance, scratch: Path, out: Path) -> Utterance:
    """Kaldi reads only 16-bit WAV, and one channel. Other audio is copied into `scratch`, which will become `out`."""
    check_key(utterance.id)
    if utterance.piped or _kaldi_reads(utterance.path):
        return utterance
    source = utterance.open()
    gain = np.float32(1 / max(1, *(np.abs(block).max(initial=0) for block in source.mono_blocks())))
    blocks = (block * gain for block in source.mono_blocks())
    write_wav(output_path(scratch / AUDIO_FOLDER, utterance), blocks, source.sample_rate)
    return Utterance(utterance.id, str(output_path(out / AUDIO_FOLDER, utterance)), utterance.text, utterance.speaker)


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


def write_valid_directory(folder: Path, utterances: Sequence[Utterance], side_tables: Tables) -> list[str]:
    """Keep every utterance id, and return notes on what else had to change."""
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
    write_directory(folder, utterances)
    for names, keys in (
        (_UTTERANCE_TABLES, {each.id for each in utterances}),
        (_SPEAKER_TABLES, {as_id(each.speaker or each.id) for each in utterances}),
        (_RECORDING_TABLES, {each.recording or each.id for each in utterances}),
    ):
        for name in names:
            if keys and keys <= (table := side_tables.get(name, {})).keys():
                write_table(folder / name, {key: table[key] for key in keys})
    return notes


def check_model_names(conditions: Iterable[Condition]) -> None:
    names = [model_name(condition).casefold() for condition in conditions]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise DataError(f"two models would share the folder {repeated[0]}: rename a noise")


def _end(utterance: Utterance) -> float:
    source = utterance.open()
    return round(utterance.start + sum(map(len, source.blocks())) / source.sample_rate, 6)


def _kaldi_reads(path: str) -> bool:
    if not path.isprintable() or _NOT_A_FILE_NAME.search(path):
        return False
    try:
        info = soundfile.info(path)
    except (soundfile.SoundFileError, TypeError):  # headerless audio
        return False
    return info.format in ("WAV", "WAVEX") and info.subtype == "PCM_16" and info.channels == 1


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
