"""Reads transcripts for scoring: Kaldi text, sclite trn, HTK MLF, CTM, and manifests."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mmf.errors import DataError
from mmf.formats import mlf
from mmf.formats.kaldi import read_table
from mmf.formats.manifest import MANIFEST_SUFFIXES, read_rows, row_id
from mmf.formats.text import numbered_lines

_Line = tuple[int, str]
_Entry = tuple[int, str, str]  # line number, id, text

_LONGEST_TEXT = 1_000_000  # aligning two texts takes time as the square of their length
_TRN = re.compile(r"((?:.*\s)?)\(([^\s()]+)(?:\s+-?[\d.]+)?\)")  # Sphinx puts a score after the id
_CTM = re.compile(r"\S+\s+\S+\s+\d*\.\d+\s+\d*\.\d+\s+\S+(\s+\S+)?")


@dataclass(frozen=True)
class TranscriptFile:
    texts: dict[str, str]
    speakers: dict[str, str] = field(default_factory=dict)  # empty unless every utterance has one
    conditions: dict[str, str] = field(default_factory=dict)  # likewise


def read_transcripts(path: Path) -> TranscriptFile:
    """The form is told by the suffix, or else by the content. A folder is a Kaldi data directory."""
    found = _read_any_form(path)
    for key, text in found.texts.items():
        if len(text) > _LONGEST_TEXT:
            raise DataError(
                f"{path}: the text of {key[:80]!r} is longer than the limit of {_LONGEST_TEXT:,} characters"
            )
    return found


def _read_any_form(path: Path) -> TranscriptFile:
    if path.is_dir():
        speakers, conditions = (
            read_table(each) if each.exists() else {} for each in (path / "utt2spk", path / "utt2cond")
        )
        return TranscriptFile(read_table(path / "text"), speakers, conditions)
    if path.suffix.lower() in MANIFEST_SUFFIXES:
        return _read_manifest(path)
    lines = [line for line in numbered_lines(path) if not line[1].startswith(";;")]
    suffix = path.suffix.lower()
    if suffix == ".mlf" or (lines and lines[0][1].upper() == mlf.HEADER):
        return TranscriptFile(_unique(mlf.parse_mlf(lines, path), path))
    if suffix == ".ctm" or all(_CTM.fullmatch(line) for _, line in lines):
        return TranscriptFile(_ctm_texts(lines, path))
    if suffix == ".trn" or all(line[-1] == ")" and _TRN.fullmatch(line) for _, line in lines):
        return TranscriptFile(_unique(_trn_entries(lines, path), path))
    fields = ((number, *line.split(maxsplit=1), "") for number, line in lines)
    return TranscriptFile(_unique(((number, key, text) for number, key, text, *_ in fields), path))  # type: ignore[misc]


def _unique(entries: Iterable[_Entry], path: Path) -> dict[str, str]:
    texts: dict[str, str] = {}
    for number, key, text in entries:
        if key in texts:
            raise DataError(f"{path}:{number}: the id {key!r} appears twice")
        texts[key] = text
    return texts


def _trn_entries(lines: list[_Line], path: Path) -> Iterator[_Entry]:
    for number, line in lines:
        if not (match := _TRN.fullmatch(line)):
            raise DataError(f"{path}:{number}: a trn line ends with its id in round brackets")
        yield number, match[2], " ".join(word for word in match[1].split() if word.lower() not in ("<s>", "</s>"))


def _ctm_texts(lines: list[_Line], path: Path) -> dict[str, str]:
    channels: dict[str, dict[str, list[tuple[float, str]]]] = defaultdict(lambda: defaultdict(list))
    for number, line in lines:
        try:
            key, channel, start, _, word, *_ = line.split()
            channels[key][channel].append((float(start), word))
        except ValueError as error:
            raise DataError(f"{path}:{number}: a CTM line is `id channel start duration word`") from error
    return {
        key if len(sides) == 1 else f"{key}-{channel}": " ".join(
            word for _, word in sorted(words, key=lambda pair: pair[0])
        )
        for key, sides in channels.items()
        for channel, words in sides.items()
    }


def _read_manifest(path: Path) -> TranscriptFile:
    rows = [(number, row_id(row), row) for number, row in read_rows(path, "text")]
    for number, key, row in rows:
        if not key or "text" not in row or isinstance(row["text"], list | dict):
            raise DataError(f"{path}:{number}: the row needs an `id` or a `path`, and one `text`")
    texts = ((number, key, "" if row.get("text") is None else str(row["text"])) for number, key, row in rows)
    speakers, conditions = (
        {key: str(row[name]) for _, key, row in rows} if all(row.get(name) for *_, row in rows) else {}
        for name in ("speaker", "condition")
    )
    return TranscriptFile(_unique(texts, path), speakers, conditions)
