"""Texts that can be read in several ways, in sclite's notation: `dial { oh / zero } { uh / @ } five`."""

import re
from collections.abc import Iterator

from mmf.errors import DataError

_OUTSIDE_BRACES = re.compile(r"\s*(\{|\S+)")
_INSIDE_BRACES = re.compile(r"\s*([{}/]|[^\s{}/]+)")


class BranchingText(str):
    """Braces hold the choices, which may nest, and `@` is no word. In any other text these are plain characters."""

    def __init__(self, text: str) -> None:
        for _ in self.tokens():
            pass

    def tokens(self) -> Iterator[tuple[bool, str]]:
        """Each token, after whether it is one of the marks `{`, `/`, `}` and `@`."""
        place = depth = 0
        while found := (_INSIDE_BRACES if depth else _OUTSIDE_BRACES).match(self, place):
            place, token = found.end(), found[1]
            is_mark = token in (("{", "/", "}", "@") if depth else ("{", "@"))
            depth += is_mark * ((token == "{") - (token == "}"))
            yield is_mark, token
        if depth:
            raise DataError("a `{` is never closed")
