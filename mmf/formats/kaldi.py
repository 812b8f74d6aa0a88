"""Kaldi data directories: `wav.scp`, `segments`, `text`, `utt2spk` and `spk2utt`."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmf.audio.arrays import channel_number
from mmf.errors import DataError
from mmf.files.storage import write_file
from mmf.formats.text import numbered_lines
from mmf.formats.utterance import Utterance, as_id, split_offset

WAV_SCP = "wav.scp"
TABLES = (WAV_SCP, "segments", "text", "utt2spk", "spk2utt")


def read_table(path: Path) -> dict[str, str]:
    """Lines of a key and the rest of the line."""
    table: dict[str, str] = {}
    for number, line in numbered_lines(path):
        if not (fields := line.lstrip("\ufeff").split(maxsplit=1)):  # joined files keep their byte order marks
            continue
        key, *rest = fields
        if key in table:
            raise DataError(f"{path}:{number}: the id {key!r} appears twice")
        table[key] = rest[0] if rest else ""
    return table


def check_key(key: str) -> None:
    if not key or " " in key or not key.isprintable():
        raise DataError(f"{key!r}: Kaldi allows no space or unprintable character in an id: give it another")


def write_table(path: Path, table: Mapping[str, str]) -> None:
    """Sorted by key, as Kaldi requires."""
    lines = "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table))
    write_file(path, lines.encode(errors="surrogateescape"))


def is_kaldi(path: Path) -> bool:
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises on a long name)
        return _find(path, WAV_SCP) is not None
    return path.name.lower().removesuffix(".txt") == WAV_SCP


def read_directory(folder: Path, allow_pipes: bool = False) -> list[Utterance]:
    recordings = read_table(listing := _find(folder, WAV_SCP) or folder / WAV_SCP)
    texts, speakers = (read_table(each) if each else {} for each in (_find(folder, "text"), _find(folder, "utt2spk")))
    segmented = _find(folder, "segments")
    spans = _read_segments(segmented) if segmented else {key: (key, 0.0, None, None) for key in recordings}
    utterances = []
    for key, (recording, start, end, channel) in spans.items():
        if not (entry := recordings.get(recording)):
            raise DataError(f"{listing}: gives no audio for {recording!r}")
        piped = entry.endswith("|")
        file, _ = split_offset(entry)
        path = entry if piped else locate(file, folder) + entry[len(file) :]
        parent = recording if segmented else None
        utterances.append(
            Utterance(key, path, texts.get(key), speakers.get(key), start, end, parent, piped, allow_pipes, channel)
        )
    return utterances


def write_directory(folder: Path, utterances: Sequence[Utterance]) -> None:
    """Write the tables, `wav.scp` last: only with it does the folder read as a data directory."""
    for utterance in utterances:
        if not utterance.piped and ("\n" in utterance.path or utterance.path.rstrip().endswith("|")):
            raise DataError(f"{utterance.path!r}: Kaldi would read this name as a command: rename the file")
    for name in (WAV_SCP, "segments", "text"):
        (folder / name).unlink(missing_ok=True)
    speakers = {each.id: as_id(each.speaker or each.id) for each in utterances}
    by_speaker: dict[str, list[str]] = {}
    for key in sorted(speakers):
        by_speaker.setdefault(speakers[key], []).append(key)
    write_table(folder / "utt2spk", speakers)
    write_table(folder / "spk2utt", {speaker: " ".join(keys) for speaker, keys in by_speaker.items()})
    if texts := {each.id: " ".join(each.text.split()) for each in utterances if each.text is not None}:
        write_table(folder / "text", texts)
    if any(each.start or each.end is not None or each.recording for each in utterances):
        spans = {each.id: f"{each.recording or each.id} {each.start} {each.end or -1}" for each in utterances}
        write_table(folder / "segments", spans)
    entries = {each.recording or each.id: each.path if each.piped else _absolute(each.path) for each in utterances}
    write_table(folder / WAV_SCP, entries)


def _absolute(path: str) -> str:
    return path if path.startswith("/") else str(Path(path).absolute())


def _read_segments(path: Path) -> dict[str, tuple[str, float, float | None, int | None]]:
    spans = {}
    for key, line in read_table(path).items():
        try:
            recording, first, last, *rest = line.split()
            channel = channel_number(" ".join(rest)) if rest else None
            start, end = (float(each.replace(",", ".")) for each in (first, last))
        except ValueError:
            start = end = math.nan
        if not (0 <= start < end < 1e9 or (0 <= start < 1e9 and end == -1)):
            raise DataError(
                f"{path}: {key!r} needs a recording, a start and a later end in seconds, "
                f"and perhaps a channel from 0, got {line!r}"
            )
        spans[key] = (recording, start, None if end == -1 else end, channel)
    return spans


def locate(entry: str, folder: Path) -> str:
    """Kaldi's relative paths start at the working folder; a directory that was moved has them beside it."""
    try:
        if os.path.exists(entry):  # noqa: PTH110 (a Path for each row would cost more)
            return entry
        typed = os.path.expanduser(entry.strip("\"'").replace("\\", "/"))  # noqa: PTH111 (Path's raises on a strange user)
        return next((str(path) for path in (Path(typed), folder / entry, folder / typed) if path.exists()), entry)
    except OSError as error:
        raise DataError(f"{folder}: {entry[:200]}: {str(error.strerror).lower()}") from error


def _find(folder: Path, name: str) -> Path | None:
    """Windows ignores case, and its editors add `.txt`. To pass over `segments.txt` would give wrong results."""
    found = (
        folder / each
        for base in (name, name.capitalize(), name.upper())
        for each in (base, f"{base}.txt", f"{base}.TXT")
    )
    return next((path for path in found if path.exists()), None)
