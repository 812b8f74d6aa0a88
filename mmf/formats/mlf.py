"""HTK master label files."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from mmf.errors import DataError
from mmf.formats.utterance import as_id

HEADER = "#!MLF!#"
_PAUSES = frozenset({"sil", "sp", "!enter", "!exit", "<s>", "</s>"})
_TIMED = re.compile(r"\d+\s+\d+\s+(\S+)")
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")


def parse_mlf(lines: Iterable[tuple[int, str]], path: Path) -> list[tuple[int, str, str]]:
    """The line number, id and words of each entry, without pauses, from the numbered lines after the header.

    The id is the pattern without `*/` and its suffix. Of an absolute path only the base name counts, as in
    HTK, unless base names repeat.
    """
    entries: list[tuple[int, PurePosixPath, list[str]]] = []
    inside = alternative = False
    for number, line in lines:
        if line.upper() == HEADER:  # files joined with cat
            continue
        if not inside:
            name = PurePosixPath(line.strip('"').replace("\\", "/").removeprefix("*/"))
            if line[0] != '"' or line[-1] != '"' or not name.stem:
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
    return [
        (number, as_id(name.name if name.is_absolute() and not repeats else str(name).lstrip("/")), " ".join(words))
        for number, name, words in entries
    ]


def _unescaped(word: str) -> str:
    """HTK writes each byte outside ASCII in octal, and a backslash before a leading quote."""
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8)]), word.encode())
    return data.decode(errors="backslashreplace")
