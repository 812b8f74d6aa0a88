"""HTK master label files."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mmf.errors import DataError
from mmf.formats.utterance import as_id

HEADER = "#!MLF!#"
_PAUSES = frozenset({"sil", "sp", "!enter", "!exit", "<s>", "</s>"})
_TIMED = re.compile(r"\d+\s+\d+\s+(\S+)")
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")


class MlfEntry(NamedTuple):
    line: int
    id: str
    text: str  # without pauses
    pattern: str  # without its suffix


class Patterns:
    """Finds a file's entry as HTK does: the first pattern that matches, where `*` is any text and `?` any character."""

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._ids = list(patterns)
        self._literal: dict[str, int] = {}
        self._wild: list[tuple[int, str]] = []
        for place, pattern in enumerate(patterns.values()):
            if has_wildcards(pattern):
                self._wild.append((place, pattern.replace("[", "[[]")))
            else:
                self._literal.setdefault(pattern, place)

    def find(self, name: str) -> str | None:
        """The id whose pattern matches `name`, which has no suffix."""
        parts, beyond = name.split("/"), len(self._ids)
        spellings = [name, *("/".join(["*", *parts[start:]]) for start in range(len(parts)))]
        first = min(self._literal.get(each, beyond) for each in spellings)
        for place, pattern in self._wild:
            if place > first or fnmatchcase(name, pattern) or fnmatchcase(f"/{name}", pattern):
                first = min(first, place)
                break
        return self._ids[first] if first < beyond else None


def has_wildcards(pattern: str) -> bool:
    """Beyond the usual `*/`, which only says that the folder does not matter."""
    return "?" in pattern or "*" in pattern.removeprefix("*/")


def parse_mlf(lines: Iterable[tuple[int, str]], path: Path) -> list[MlfEntry]:
    """The entries in the numbered lines.

    The id is the pattern without `*/` and its suffix. Of an absolute path only the base name counts,
    unless base names repeat.
    """
    entries: list[tuple[int, PurePosixPath, list[str]]] = []
    inside = alternative = False
    for number, line in lines:
        if line.upper() == HEADER:  # files joined with cat
            continue
        if not inside:
            name = PurePosixPath(line.strip('"').replace("\\", "/"))
            if line[0] != '"' or line[-1] != '"' or line.count('"') > 2 or not name.stem:
                raise DataError(f"{path}:{number}: expected a file name in quotes, got {line[:40]!r}")
            entries.append((number, name.parent / name.stem, []))
            inside, alternative = True, False
        elif line == ".":
            inside = False
        elif line == "///":  # only the best hypothesis is scored
            alternative = True
        elif re.fullmatch(r'".*\.(lab|rec)"', line, re.IGNORECASE):
            raise DataError(f"{path}:{number}: the entry before this one has no closing full stop")
        elif not alternative:
            timed = _TIMED.match(line)
            word = (timed[1] if timed else line.split()[0]).strip('"')
            if word.lower() not in _PAUSES:
                entries[-1][2].append(_unescaped(word) if "\\" in word else word)
    if inside:
        raise DataError(f"{path}: truncated: its last entry has no closing full stop")
    repeats = max(Counter(name.name for _, name, _ in entries).values(), default=0) > 1
    return [MlfEntry(number, _id(name, repeats), " ".join(words), as_id(str(name))) for number, name, words in entries]


def _id(name: PurePosixPath, repeats: bool) -> str:
    return as_id(name.name if name.is_absolute() and not repeats else str(name).removeprefix("*/").lstrip("/"))


def _unescaped(word: str) -> str:
    """HTK writes each byte outside ASCII in octal, and a backslash before a leading quote."""
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8)]), word.encode())
    return data.decode(errors="backslashreplace")
