"""Finds the reference of each hypothesis: by id, by line, by time or by an MLF's pattern."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import TypeAlias

from mmf.errors import DataError, naming
from mmf.formats.mlf import Patterns, has_wildcards
from mmf.formats.text import read_text
from mmf.formats.time_marks import ByTrack, StmSegment, TimedWord, Track, share_out, spoken, track_ids
from mmf.formats.transcripts import TranscriptFile, check_lengths, read_transcripts

Texts: TypeAlias = dict[str, str]

_OTHER_NAMES = {"a": "1", "b": "2", "1": "a", "2": "b"}  # of the two sides of a call


def read_paired(
    reference: Path, hypotheses: Sequence[Path], ids: bool | None = None
) -> tuple[TranscriptFile, list[Texts]]:
    """The references, and the texts of each file of hypotheses under the references' ids.

    `ids` says whether plain lines begin with one. If it is None and the files leave that in doubt, they are refused.
    """
    if ids is False:
        return _paired_by_line([reference, *hypotheses])
    said, paired = read_transcripts(reference), []
    origins: dict[str, str | None] = {}  # of the references that hypotheses call for: whose text each has, if any
    for path in hypotheses:
        heard = read_transcripts(path)
        if ids is None and said.doubtful_ids and (heard.doubtful_ids or not heard.texts):
            raise DataError(
                f"{reference}: cannot tell whether {next(iter(said.texts))[:40]!r} is an id or a word: "
                "pass --ids if each line begins with its id, or --no-ids to pair the lines in order"
            )
        with naming(path):
            paired.append(_under_reference_ids(said, heard, origins))
        check_lengths(paired[-1], path)
    if origins or said.patterns:
        unused = {*origins.values(), *(key for key, pattern in said.patterns.items() if has_wildcards(pattern))}
        texts = {key: text for key, text in said.texts.items() if key not in unused}
        said = TranscriptFile(texts | {key: said.texts[origin] if origin else "" for key, origin in origins.items()})
    return said, paired


def _paired_by_line(paths: list[Path]) -> tuple[TranscriptFile, list[Texts]]:
    """A blank line is an utterance with no words, unless nothing follows it in any file."""
    files = [read_text(path).removesuffix("\n").split("\n") for path in paths]
    count = max((number for lines in files for number, line in enumerate(lines, 1) if line.strip()), default=0)
    numbered = []
    for path, lines in zip(paths, files, strict=True):
        if len(lines) < count:
            raise DataError(f"{path}: has {len(lines)} lines, but with no ids it needs the other file's {count}")
        numbered.append({str(number): line for number, line in enumerate(lines[:count], 1)})
        check_lengths(numbered[-1], path)
    return TranscriptFile(numbered[0]), numbered[1:]


def _under_reference_ids(said: TranscriptFile, heard: TranscriptFile, origins: dict[str, str | None]) -> Texts:
    if heard.segments is not None:
        raise DataError("an STM can only be the reference, which comes first")
    if said.segments is not None:
        if heard.words is None:
            raise DataError("an STM reference is scored by time, so the hypothesis must be a CTM")
        return _by_time(said.segments, heard.words)
    if heard.words and said.words:
        return _by_track(said.words, heard.words, origins)
    if heard.words and not heard.texts.keys() <= said.texts.keys():
        return _by_recording(said.texts, heard.words)
    if said.patterns:
        return _by_pattern(said.patterns, heard, origins)
    if heard.patterns:
        return _by_path(said.texts, heard)
    return heard.texts


def _spellings(track: Track) -> list[Track]:
    recording, channel = track[0].casefold(), track[1].casefold()
    return [(recording, channel), (recording, _OTHER_NAMES.get(channel, channel))]


def _same_tracks(said: Sequence[Track], heard: Sequence[Track]) -> dict[Track, Track]:
    """The reference's track for each of `heard` that has one."""
    known = {_spellings(track)[turn]: track for turn in (1, 0) for track in said} | {track: track for track in said}
    found = {track: same for track in heard if (same := known.get(track) or known.get(_spellings(track)[0]))}
    if repeated := [track for track, count in Counter(found.values()).items() if count > 1]:
        raise DataError(f"channel {repeated[0][1]} of {repeated[0][0]!r} goes by two names")
    return found


def _by_time(segments: ByTrack[StmSegment], words: ByTrack[TimedWord]) -> Texts:
    same = _same_tracks(list(segments), list(words))
    if unknown := [track for track in words if track not in same]:
        raise DataError(f"the references have no channel {unknown[0][1]} of a recording {unknown[0][0]!r}")
    return {key: text for track in words for key, text in share_out(words[track], segments[same[track]])}


def _by_track(said: ByTrack[TimedWord], heard: ByTrack[TimedWord], origins: dict[str, str | None]) -> Texts:
    """A CTM has no line for a channel where nobody speaks, so either file may lack one that the other has."""
    same, said_ids, texts = _same_tracks(list(said), list(heard)), track_ids(said), {}
    recordings = {recording.casefold() for recording, _ in said}
    calls = {recording.casefold() for recording, channel in said if channel.casefold() in _OTHER_NAMES}
    for track, key in track_ids(heard).items():
        recording, channel = _spellings(track)[0]
        if track in same:
            key = said_ids[same[track]]
        elif (recording in recordings and key != track[0]) or (recording in calls and channel in _OTHER_NAMES):
            origins[key := "-".join(track)] = None
        texts[key] = spoken(heard[track])
    return texts


def _by_recording(references: Texts, heard: ByTrack[TimedWord]) -> Texts:
    """Channels are scored apart where the references have the ids `recording-channel`, and merged where not."""
    known, merged = {key.casefold(): key for key in references}, defaultdict[str, list[TimedWord]](list)
    for track, words in heard.items():
        apart = (known[key] for key in map("-".join, _spellings(track)) if key in known)
        merged[track[0] if track[0].casefold() in known else next(apart, track[0])] += words
    return {key: spoken(sorted(words, key=itemgetter(0))) for key, words in merged.items()}


def _by_pattern(patterns: dict[str, str], heard: TranscriptFile, origins: dict[str, str | None]) -> Texts:
    """An entry that serves several files is a reference for each of them."""
    exact, folded = Patterns(patterns), Patterns({key: pattern.casefold() for key, pattern in patterns.items()})
    names = heard.patterns or {key: key for key in heard.texts}
    entries = {key: exact.find(name) or folded.find(name.casefold()) for key, name in names.items()}
    uses, ids = Counter(entries.values()), []
    for key, entry in entries.items():
        shared = entry is not None and (uses[entry] > 1 or has_wildcards(patterns[entry]))
        if shared:
            origins[key] = entry
        ids.append(key if shared else entry or key)
    return _renamed(heard.texts, ids)


def _by_path(references: Texts, heard: TranscriptFile) -> Texts:
    """An MLF names files by their paths, which end in the references' ids."""
    known, ids = {key.casefold(): key for key in references}, []
    for key, name in heard.patterns.items():
        parts = name.casefold().split("/")
        endings = (known.get("/".join(parts[start:])) for start in range(len(parts)))
        ids.append(key if key in references else next(filter(None, endings), key))
    return _renamed(heard.texts, ids)


def _renamed(texts: Texts, ids: list[str]) -> Texts:
    if repeated := [key for key, count in Counter(ids).items() if count > 1]:
        raise DataError(f"the id {repeated[0]!r} appears twice")
    return dict(zip(ids, texts.values(), strict=True))
