"""Turns what a user names (a file, folder, Kaldi directory or manifest) into utterances."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from mmf.audio.arrays import channel_number
from mmf.errors import DataError
from mmf.formats.archives import list_audio
from mmf.formats.audio_folders import audio_files, read_folder
from mmf.formats.kaldi import is_kaldi, read_directory
from mmf.formats.manifest import MANIFEST_SUFFIXES, read_manifest
from mmf.formats.utterance import Utterance, as_id
from mmf.lexicon.words import split_words

FOLDER_MANIFEST = "manifest.csv"
MOST_WORDS, MOST_NOISE_TYPES = 2000, 200


def read_input(path: Path, allow_pipes: bool = False) -> list[Utterance]:
    if is_kaldi(path):
        utterances = read_directory(path if path.is_dir() else path.parent, allow_pipes)
    elif os.path.isdir(path):  # noqa: PTH112 (Path's raises on a long name)
        utterances = read_folder(path)
    elif path.suffix.lower() == ".ark":
        utterances = list_audio(path)
    elif path.suffix.lower() in MANIFEST_SUFFIXES:
        utterances = read_manifest(path)
    else:
        utterances = [Utterance(as_id(path.stem), str(path))]
    if not utterances:
        raise DataError(f"{path}: holds no audio files or utterances")
    return utterances


def on_channel(utterances: list[Utterance], channel: int | str | None) -> list[Utterance]:
    """Choose `channel` for those that name none of their own."""
    if channel is None:
        return utterances
    number = channel_number(channel)
    return [replace(each, channel=number) if each.channel is None else each for each in utterances]


def check_unique(utterances: Iterable[Utterance]) -> None:
    paths: dict[str, str] = {}
    for each in utterances:
        if each.id in paths:
            raise DataError(f"{paths[each.id]} and {each.path} have the same id, {each.id!r}")
        paths[each.id] = each.path


def read_training_data(path: Path, allow_pipes: bool = False) -> list[Utterance]:
    """An input with transcripts, or a folder with one subfolder a word."""
    if path.is_dir() and not is_kaldi(path) and (path / FOLDER_MANIFEST).is_file():
        path = path / FOLDER_MANIFEST
    utterances = read_input(path, allow_pipes)
    check_unique(utterances)
    if path.is_dir() and not is_kaldi(path) and not any(each.text for each in utterances):
        places = [Path(each.path).relative_to(path).parts for each in utterances]
        utterances = [
            replace(each, text=place[0] if len(place) > 1 else None)
            for each, place in zip(utterances, places, strict=True)
        ]
    if not any(each.text for each in utterances):
        raise DataError(f"{path}: has no transcripts: give a `text` file or column, or one subfolder a word")
    # macOS stores accents as separate characters, which would make two words of one.
    utterances = [replace(each, text=each.text and normalize("NFC", each.text)) for each in utterances]
    if (count := len({word for each in utterances for word in split_words(each.text or "")})) > MOST_WORDS:
        raise DataError(f"{path}: {count} different words, and the limit is {MOST_WORDS}")
    return utterances


def read_noise_types(folder: Path) -> dict[str, list[Path]]:
    """One type for each file or subfolder, named after it. A lone file is one type."""
    if not folder.exists():
        raise DataError(f"{folder}: no such folder")
    if folder.is_file():
        return {as_id(folder.stem): [folder]}
    types: dict[str, list[Path]] = {}
    for file in audio_files(folder):
        types.setdefault(as_id(file.relative_to(folder).with_suffix("").parts[0]), []).append(file)
    if not types:
        raise DataError(f"{folder}: holds no noise recordings")
    if len(types) > MOST_NOISE_TYPES:
        raise DataError(
            f"{folder}: {len(types)} noise types, and the limit is {MOST_NOISE_TYPES}: put like files in one subfolder"
        )
    return types
