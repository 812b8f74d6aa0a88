"""Arabic Speech Commands: 30 speakers say 40 words ten times each, at 16 kHz. Nothing that ships is trained on it."""

import csv
from pathlib import Path

from mmf.corpora.splits import Part
from mmf.formats.utterance import Utterance, as_id

_TABLES = {"train": "train.csv", "development": "val.csv", "test": "test.csv"}


def utterances(folder: Path, part: Part, takes: int) -> list[Utterance]:
    """The first `takes` of each word by each speaker. A word is named after its folder, which is in English."""
    with (folder / _TABLES[part]).open(encoding="utf-8", newline="") as table:
        paths = sorted(folder / row["file"] for row in csv.DictReader(table))
    return [
        Utterance(as_id(f"{path.parent.name}-{path.stem}"), str(path), as_id(path.parent.name), path.stem[:8])
        for path in paths
        if int(path.stem[-2:]) <= takes
    ]
