"""Reads transcripts for scoring: Kaldi text, sclite trn, HTK MLF, STM, CTM, and manifests."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mmf.errors import DataError, naming
from mmf.formats import mlf, time_marks
from mmf.formats.kaldi import read_table
from mmf.formats.manifest import MANIFEST_SUFFIXES, read_rows, row_id
from mmf.formats.text import numbered_lines
from mmf.scoring.branches import BranchingText

_Line = tuple[int, str]
_Entry = tuple[int, str, str]  # line number, id, text

_LONGEST_TEXT = 1_000_000  # aligning two texts takes time as the square of their length
_TRN = re.compile(r"((?:.*\s)?)\(([^\s()]+)(?:\s+-?[\d.]+)?\)")  # Sphinx puts a score after the id
_ID = re.compile(r"[^\W\d_].*\d|\d.*[^\W\d_]|_|/|\d\W+\d")
_NUMBER_OR_LETTER = re.compile(r"\d+|[a-z]", re.IGNORECASE)
_SAMPLED_LINES = 200


@dataclass(frozen=True)
class TranscriptFile:
    texts: dict[str, str]
    speakers: dict[str, str] = field(default_factory=dict)  # empty unless every utterance has one
    conditions: dict[str, str] = field(default_factory=dict)  # likewise
    patterns: dict[str, str] = field(default_factory=dict)  # of an MLF, by id
    words: time_marks.ByTrack[time_marks.TimedWord] | None = None  # of a CTM
    segments: time_marks.ByTrack[time_marks.StmSegment] | None = None  # of an STM
    doubtful_ids: bool = False  # what was taken for ids may be the first words of lines that have none


def read_transcripts(path: Path) -> TranscriptFile:
    """The form is told by the suffix, or else by the content. A folder is a Kaldi data directory."""
    found = _read_any_form(path)
    check_lengths(found.texts, path)
    return found


def check_lengths(texts: dict[str, str], path: Path) -> None:
    for key, text in texts.items():
        if len(text) > _LONGEST_TEXT:
            raise DataError(
                f"{path}: the text of {key[:80]!r} is longer than the limit of {_LONGEST_TEXT:,} characters"
            )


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
        entries = mlf.parse_mlf(lines, path)
        texts = _unique((each[:3] for each in entries), path)
        return TranscriptFile(texts, patterns={each.id: each.pattern for each in entries})
    if suffix == ".ctm" or (suffix != ".stm" and all(time_marks.CTM_LINE.fullmatch(line) for _, line in lines)):
        words = time_marks.parse_ctm(lines, path)
        texts = {key: time_marks.spoken(words[track]) for track, key in time_marks.track_ids(words).items()}
        return TranscriptFile(texts, words=words)
    if suffix == ".stm" or all(time_marks.STM_LINE.match(line) for _, line in lines):
        return _read_stm(lines, path)
    if suffix == ".trn" or all(line[-1] == ")" and _TRN.fullmatch(line) for _, line in lines):
        return TranscriptFile(_unique(_trn_entries(lines, path), path))
    return _read_kaldi_text(lines, path)


def _unique(entries: Iterable[_Entry], path: Path, advice: str = "") -> dict[str, str]:
    texts: dict[str, str] = {}
    for number, key, text in entries:
        if key in texts:
            raise DataError(f"{path}:{number}: the id {key!r} appears twice{advice}")
        texts[key] = text
    return texts


def _read_kaldi_text(lines: list[_Line], path: Path) -> TranscriptFile:
    sample = [line for _, line in lines[:: len(lines) // _SAMPLED_LINES + 1]]
    doubtful = path.name != "text" and 2 * sum(map(_begins_with_an_id, sample)) < len(sample)
    fields = ((number, line.split(maxsplit=1)) for number, line in lines)
    entries = ((number, parts[0], parts[1] if len(parts) > 1 else "") for number, parts in fields)
    advice = ": if the lines have no ids, pass --no-ids" if doubtful else ""
    return TranscriptFile(_unique(entries, path, advice), doubtful_ids=doubtful)


def _begins_with_an_id(line: str) -> bool:
    """Such as `u1` or `spk_a`; or a number or a letter that is no word, before words that are neither."""
    first, *rest = line.split(maxsplit=3)[:3]
    if _NUMBER_OR_LETTER.fullmatch(first):
        return first.lower() not in ("a", "i") and bool(rest) and not any(map(_NUMBER_OR_LETTER.fullmatch, rest))
    return bool(_ID.search(first[:200]))


def _trn_entries(lines: list[_Line], path: Path) -> Iterator[_Entry]:
    for number, line in lines:
        if not (match := _TRN.fullmatch(line)):
            raise DataError(f"{path}:{number}: a trn line ends with its id in round brackets")
        text = " ".join(word for word in match[1].split() if word.lower() not in ("<s>", "</s>"))
        yield number, match[2], _with_branches(text, path, number)


def _read_stm(lines: list[_Line], path: Path) -> TranscriptFile:
    segments = time_marks.parse_stm(lines, path)
    scored = [each for track in segments.values() for each in track if not each.ignored]
    texts = _unique(((each.line, each.id, _with_branches(each.text, path, each.line)) for each in scored), path)
    labels = {each.id: each.labels for each in scored} if all(each.labels for each in scored) else {}
    return TranscriptFile(texts, {each.id: each.speaker for each in scored}, labels, segments=segments)


def _with_branches(text: str, path: Path, number: int) -> str:
    if "{" not in text and "@" not in text:
        return text
    with naming(f"{path}:{number}"):
        return BranchingText(text)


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
