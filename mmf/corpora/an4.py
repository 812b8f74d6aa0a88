"""AN4, the CMU Census database: 84 speakers spell names and say numbers, dates and commands, at 16 kHz."""

from pathlib import Path

from mmf.formats.text import numbered_lines
from mmf.formats.utterance import Utterance


def utterances(folder: Path, parts: tuple[str, ...] = ("train", "test")) -> list[Utterance]:
    """`parts` are the publisher's, not the open benchmark's."""
    found = []
    for part in parts:
        files = {Path(line).name: line for _, line in numbered_lines(folder / f"etc/an4_{part}.fileids")}
        for _, line in numbered_lines(folder / f"etc/an4_{part}.transcription"):
            *words, label = (word for word in line.lower().split() if word not in ("<s>", "</s>"))
            key = label.strip("()")
            path = folder / "wav" / f"{files[key]}.wav"
            found.append(Utterance(key, str(path), " ".join(words), path.parent.name))
    return found
