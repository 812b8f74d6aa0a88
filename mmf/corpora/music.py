"""Five tracks of Asterisk's music on hold, 18 minutes in all, at 8 kHz."""

from pathlib import Path

from mmf.corpora.splits import Part

_PARTS = {"train": slice(2), "development": slice(2, 3), "test": slice(3, None)}


def tracks(folder: Path, part: Part) -> list[Path]:
    return sorted(folder.glob("*.wav"))[_PARTS[part]]
