"""A text file of phrases, one a line."""

from pathlib import Path

from mmf.files.storage import PathLike
from mmf.formats.text import numbered_lines


def read_phrases(path: PathLike) -> list[str]:
    """Blank lines, and lines that begin with `#`, are left out."""
    return [line for _, line in numbered_lines(Path(path)) if not line.startswith("#")]
