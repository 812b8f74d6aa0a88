"""The columns of a manifest that say which stretch of a recording is meant."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmf.audio import AudioFile
from mmf.errors import AudioError, DataError
from mmf.units import Seconds

_ROLES = {
    **dict.fromkeys(("start", "begin", "onset", "offset", "tmin", "xmin", "t0"), "start"),
    **dict.fromkeys(("end", "stop", "finish", "tmax", "xmax", "t1"), "end"),
    **dict.fromkeys(("duration", "dur"), "duration"),
}
_ROLES_BESIDE_A_START = {"length": "duration", "seconds": "duration"}
_ROLES_WITH_A_UNIT = {"from": "start", "to": "end"}
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000.0),
    **dict.fromkeys(("min", "minutes"), 1 / 60),
    **dict.fromkeys(("sample", "samples"), None),
}
_FILLERS = {"time", "timestamp", "segment", "seg", "utterance", "utt", "clip", "audio", "in", "at"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d?(?:\.\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_LATEST: Seconds = 1e9

_Rows = Sequence[tuple[int, Mapping[str, Any]]]


class _Column(NamedTuple):
    name: str
    per_second: float | None  # None: samples


class Spans:
    """Finds the time columns of `rows`, whose keys are plain names. None may pass unused."""

    def __init__(self, rows: _Rows, manifest: Path, audio: Callable[[str], AudioFile]) -> None:
        self._manifest, self._audio = manifest, audio
        self._columns: dict[str, list[_Column]] = {"start": [], "end": [], "duration": []}
        names = list(dict.fromkeys(name for _, row in rows for name in row))
        unknown = [name for name in names if not self._take(name, names, rows)]
        if self._columns["start"] and (self._columns["end"] or self._columns["duration"]):
            unknown = []  # the stretch is known, so these are times of something else
        if unknown:
            raise DataError(
                f"{manifest}: the column `{unknown[0]}` looks like a time: name it `start` or `end` if it holds "
                "seconds, `start_ms` or `start_samples` for those units, or something else if it is no time"
            )
        _check_commas(rows, [column.name for role in self._columns.values() for column in role], manifest)

    def of(self, row: Mapping[str, Any], number: int, path: str) -> tuple[Seconds, Seconds | None]:
        try:
            start, end, duration = (self._seconds(row, role, number, path) for role in self._columns)
            if start == end == 0 and "stop" in row:  # SpeechBrain's way to say all of it
                return 0, None
            if end is None and duration and (start or self._is_longer(path, duration)):
                end = round((start or 0) + duration, 9)
        except AudioError:  # reading the audio will report it
            return 0, None
        if not 0 <= (start or 0) < (_LATEST if end is None else end) <= _LATEST:
            raise DataError(f"{self._manifest}:{number}: `end` must come after `start`, and neither before 0")
        return start or 0, end

    def _take(self, name: str, names: list[str], rows: _Rows) -> bool:
        """False for a column that seems to hold times, but whose name does not say how to read them."""
        words = re.sub(r"(?<=[a-z])time$", "_time", name).split("_")
        roles = _ROLES | (_ROLES_WITH_A_UNIT if {"time", *_UNITS} & set(words) else {})
        if len(words) == 1 and any(_ROLES.get(other) == "start" for other in names):
            roles = roles | _ROLES_BESIDE_A_START
        if (word := next((each for each in words if each in roles), None)) is None:
            return True
        cells = [cell for _, row in rows if (cell := _cell(row, name))]
        if name not in ("start", "end") and all(_number(cell) is None for cell in cells):  # dates, say
            return True
        role = "end" if word == "offset" and any("onset" in other for other in names) else roles[word]
        if set(words) - {word, *_UNITS, *_FILLERS}:
            return role == "duration"
        unit = next((_UNITS[each] for each in words if each in _UNITS), 1.0)
        if name in ("start", "stop") and _counts_samples(rows):
            unit = None
        self._columns[role].insert(0 if name == role else len(self._columns[role]), _Column(name, unit))
        return True

    def _seconds(self, row: Mapping[str, Any], role: str, number: int, path: str) -> Seconds | None:
        for name, per_second in self._columns[role]:
            if cell := _cell(row, name):
                if (value := _number(cell)) is not None:
                    return value / (per_second or self._audio(path).sample_rate)
                if role != "duration" or any(_cell(row, each.name) for each in self._columns["start"]):
                    unit = "seconds, such as 1234.5" if per_second == 1 else "a number"
                    raise DataError(f"{self._manifest}:{number}: `{name}` must be {unit}, got {cell[:40]!r}")
        return None

    def _is_longer(self, path: str, duration: Seconds) -> bool:
        """A duration that is the whole recording's, rounded, must not cut its end off."""
        return duration > 0 and self._audio(path).stated_seconds > duration + (0.1 if duration % 1 else 1)


def _counts_samples(rows: _Rows) -> bool:
    """SpeechBrain's `start` and `stop`, beside `wav`, do."""
    times = [_cell(row, name) for _, row in rows for name in ("start", "stop")]
    return any("wav" in row and "stop" in row for _, row in rows) and all(each.isdigit() for each in times if each)


def _cell(row: Mapping[str, Any], name: str) -> str:
    return "" if row.get(name) is None else str(row[name]).strip()


def _number(cell: str) -> float | None:
    text = cell.replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return 3600 * float(clock[1] or 0) + 60 * float(clock[2]) + float(clock[3])
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def _check_commas(rows: _Rows, names: list[str], path: Path) -> None:
    """A comma in a time is a decimal one, unless every one might just as well separate thousands."""
    commas = [(number, time) for number, row in rows for name in names if "," in (time := _cell(row, name))]
    if commas and all(_THOUSANDS.fullmatch(time) for _, time in commas):
        number, time = commas[0]
        readings = f"{time.replace(',', '.')} or {time.replace(',', '')}"
        raise DataError(f"{path}:{number}: the time {time} may be {readings}: write it as one of those")
