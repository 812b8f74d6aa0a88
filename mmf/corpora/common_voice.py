"""Common Voice's first `cv-valid-dev`: 4,076 sentences in many voices and microphones, with no speaker ids."""

import csv
from pathlib import Path

from mmf.corpora.splits import Part
from mmf.formats.utterance import Utterance

_PARTS = {"train": slice(-600), "development": slice(-600, -400), "test": slice(-400, None)}


def utterances(folder: Path, part: Part) -> list[Utterance]:
    with (folder / "asr/cv-valid-dev.csv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))[_PARTS[part]]
    return [Utterance(Path(row["filename"]).stem, str(folder / "asr" / row["filename"]), row["text"]) for row in rows]
