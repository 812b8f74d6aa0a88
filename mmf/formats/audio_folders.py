"""A folder of audio, with the transcripts that Hugging Face, Common Voice or LibriSpeech keep in it."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from mmf.audio.decoders import AUDIO_SUFFIXES
from mmf.errors import DataError
from mmf.files.staging import JOURNAL
from mmf.formats.kaldi import read_table
from mmf.formats.manifest import CLIPS, read_manifest
from mmf.formats.sheets import MissingColumnError
from mmf.formats.utterance import Utterance, as_id

_HUGGING_FACE = ("metadata.csv", "metadata.jsonl")
_COMMON_VOICE = ("validated.tsv", "train.tsv", "dev.tsv", "test.tsv", "other.tsv", "invalidated.tsv")
_LIBRISPEECH = ".trans.txt"
_NEVER_AUDIO = {
    *(".txt", ".csv", ".tsv", ".json", ".jsonl", ".md", ".lab", ".textgrid", ".pdf", ".xlsx", ".docx", ".db"),
    *(".png", ".jpg", ".jpeg", ".svg", ".npy", ".npz", ".pt", ".pyc", ".htk", ".mfc"),
}
_AUDIO_MARKS = re.compile(
    rb"(RIF[FX]|RF64)....WAVE|FORM....AIF|fLaC|OggS|ID3[\2-\4]|NIST_1A|\.snd|caff\0|#!AMR|\x1aE\xdf\xa3|....ftyp(M4|3g)",
    re.DOTALL,
)
_CONTROL_BYTES = re.compile(rb"[\0-\x08\x0e-\x1a\xff]")
_MOST_NAMED = 5
_log = logging.getLogger(__name__)


def read_folder(folder: Path) -> list[Utterance]:
    """One utterance a file, or the stretches of it that a listing gives. An id is the path below the folder."""
    files = _all_files(folder)
    listed: dict[str, dict[tuple, Utterance]] = defaultdict(dict)
    for each in _listed(files):
        listed[os.path.abspath(each.path)].setdefault((each.start, each.end, each.channel), each)  # noqa: PTH100
    utterances = []
    for file in _audio_among(files, folder):
        relative = file.relative_to(folder)
        key = as_id((relative.with_suffix("") if file.suffix.lower() in AUDIO_SUFFIXES else relative).as_posix())
        rows = list(listed.pop(os.path.abspath(file), {}).values()) if listed else []  # noqa: PTH100
        if len(rows) == 1:
            rows = [replace(rows[0], id=key, path=str(file))]
        utterances += rows or [Utterance(key, str(file))]
    if listed:
        _log.warning("%s: its transcripts list audio that is not in it: %s", folder, _some(sorted(listed)))
    return utterances


def audio_files(folder: Path) -> list[Path]:
    """The audio below a folder, sorted, without hidden files such as macOS's `._` copies."""
    return _audio_among(_all_files(folder), folder)


def _all_files(folder: Path) -> list[Path]:
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        if JOURNAL in folders:
            raise DataError(f"{parent}: mixes two results, since the command that wrote it was killed: run that again")
        seen.add(Path(parent).resolve())
        folders[:] = [name for name in sorted(folders) if name[0] != "." and Path(parent, name).resolve() not in seen]
        found += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(found, key=str)


def _refuse_folder(error: OSError) -> NoReturn:
    """By default its files would be left out without a word."""
    raise DataError(f"{error.filename}: {str(error.strerror).lower()}") from error


def _audio_among(files: list[Path], folder: Path) -> list[Path]:
    """A file with an unknown suffix is judged by its first bytes, and named if it is neither audio nor text."""
    audio, left_out = [], []
    for file in files:
        if (suffix := file.suffix.lower()) in AUDIO_SUFFIXES:
            audio.append(file)
        elif suffix not in _NEVER_AUDIO and file.is_file():
            if _AUDIO_MARKS.match(start := _first_bytes(file)):
                audio.append(file)
            elif _CONTROL_BYTES.search(start):
                left_out.append(str(file.relative_to(folder)))
    if left_out:
        _log.warning("%s: left out, since no audio header was found: %s", folder, _some(left_out))
    return audio


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(1024)
    except OSError:
        return b"\0"  # so that it is named


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED))


def _listed(files: list[Path]) -> Iterator[Utterance]:
    by_stem: dict[Path, Path] = {}
    for file in files:
        if file.name.endswith(_LIBRISPEECH):
            by_stem = by_stem or {each.with_suffix(""): each for each in files if each.suffix.lower() in AUDIO_SUFFIXES}
            for key, text in read_table(file).items():
                yield Utterance(key, str(by_stem.get(file.parent / key, file.parent / key)), text, key.split("-")[0])
        elif file.name in _HUGGING_FACE or (file.name in _COMMON_VOICE and (file.parent / CLIPS).is_dir()):
            try:
                yield from read_manifest(file)
            except MissingColumnError as error:
                _log.warning("%s, so it is not used", error)
