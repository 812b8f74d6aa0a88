"""NIST's time-marked transcripts: CTM has a word a line, and STM a segment a line."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

from mmf.errors import DataError, naming
from mmf.scoring.branches import BranchingText
from mmf.units import Seconds

Item = TypeVar("Item")
Track: TypeAlias = tuple[str, str]  # a recording, and one of its channels
ByTrack: TypeAlias = dict[Track, list[Item]]
TimedWord: TypeAlias = tuple[Seconds, Seconds, str]  # its start, its duration, and a word or a set of alternatives

CTM_LINE = re.compile(r"\S+\s+\S+\s+(\d*\.\d+\s+\d*\.\d+|\*\s+\*)\s+\S+(\s+\S+){0,3}")
STM_LINE = re.compile(r"\S+\s+\S+\s+\S+\s+(\d*\.\d+|0)\s+\d*\.\d+(\s|$)")
_LABELS = re.compile(r"<(\S*)>(?:\s+|$)")
_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


class StmSegment(NamedTuple):
    line: int
    id: str
    speaker: str
    start: Seconds
    end: Seconds
    labels: str
    text: str

    @property
    def ignored(self) -> bool:
        return "IGNORE_TIME_SEGMENT_IN_SCORING" in self.text.upper()


def parse_stm(lines: Iterable[tuple[int, str]], path: Path) -> ByTrack[StmSegment]:
    """In order of time."""
    tracks: ByTrack[StmSegment] = defaultdict(list)
    for number, line in lines:
        try:
            recording, channel, speaker, start, end, *rest = line.split(maxsplit=5)
            times = float(start), float(end)
        except ValueError as error:
            raise DataError(f"{path}:{number}: an STM line is `recording channel speaker start end words`") from error
        if not 0 <= times[0] <= times[1]:
            raise DataError(f"{path}:{number}: the segment ends before it starts")
        key, text, labels = f"{recording}-{channel}-{speaker}-{start}-{end}", "".join(rest), ""
        if found := _LABELS.match(text):
            labels, text = found[1], text[found.end() :]
        tracks[recording, channel].append(StmSegment(number, key, speaker, *times, labels, text))
    return {track: sorted(segments, key=attrgetter("start")) for track, segments in tracks.items()}


def parse_ctm(lines: Iterable[tuple[int, str]], path: Path) -> ByTrack[TimedWord]:
    """In order of time."""
    tracks: ByTrack[TimedWord] = defaultdict(list)
    begun: dict[Track, int] = {}  # how many words the track had when its open alternatives began
    for number, line in lines:
        try:
            fields = line.split()
            recording, channel, word = fields[0], fields[1], fields[4]
            if word[0] != "<" or word.upper() not in _MARKS:
                tracks[recording, channel].append((float(fields[2]), float(fields[3]), word))
                continue
        except (ValueError, IndexError) as error:
            raise DataError(f"{path}:{number}: a CTM line is `id channel start duration word`") from error
        mark, words = _MARKS[word.upper()], tracks[recording, channel]
        words.append((math.inf, 0, mark))
        if (mark == "{") == ((recording, channel) in begun):
            raise DataError(f"{path}:{number}: {word} is out of place")
        if mark == "{":
            begun[recording, channel] = len(words) - 1
        elif mark == "}":
            first = begun.pop((recording, channel))
            with naming(f"{path}:{number}"):
                words[first:] = _as_one(words[first:])
    if begun:
        raise DataError(f"{path}: truncated: an <ALT_BEGIN> has no <ALT_END>")
    for words in tracks.values():
        words.sort(key=itemgetter(0))
    return dict(tracks)


def _as_one(choices: list[TimedWord]) -> list[TimedWord]:
    """Alternatives stay together, where the last of their words lies. With no word at all they are nothing."""
    if not (timed := [each for each in choices if each[0] < math.inf]):
        return []
    start, text = min(timed)[0], re.sub(r"(?<=[{/]) (?=[/}])", " @ ", " ".join(word for *_, word in choices))
    return [(start, 2 * (max(map(_middle, timed)) - start), BranchingText(text))]


def _middle(word: TimedWord) -> Seconds:
    return word[0] + word[1] / 2


def spoken(words: Sequence[TimedWord]) -> str:
    text = " ".join([word for _, _, word in words])
    return BranchingText(text) if "{" in text and any(isinstance(word, BranchingText) for *_, word in words) else text


def track_ids(tracks: Collection[Track]) -> dict[Track, str]:
    """The recording, or `recording-channel` where it has several."""
    counts = Counter(recording for recording, _ in tracks)
    return {track: track[0] if counts[track[0]] == 1 else "-".join(track) for track in tracks}


def share_out(words: Sequence[TimedWord], segments: Sequence[StmSegment]) -> Iterator[tuple[str, str]]:
    """Each scored segment's id and words. As in sclite, a segment takes the words whose middle comes before its
    end, those of the gap before it too, and the last one takes the rest."""
    end = 0
    for segment in segments:
        start = end
        while end < len(words) and (_middle(words[end]) < segment.end or segment is segments[-1]):
            end += 1
        if not segment.ignored:
            yield segment.id, spoken(words[start:end])
