"""ESC-50: 2,000 five-second clips of 50 everyday sounds. This copy is at 16 kHz, with each clip in five pieces."""

import csv
import re
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile
from mmf.corpora.splits import Part
from mmf.units import Hertz, Samples

_PIECES = 5
_DEVELOPMENT_FOLD = "5"


def clips(meta_folder: Path, part: Part) -> list[str]:
    """ESC-10 is the test part. Only clips under CC0 or CC BY are trained on."""
    credits = (meta_folder / "LICENSE").read_text(encoding="utf-8")
    free = set(re.findall(r"^- \[(\S+)\.ogg\].*\[CC(?:0|-BY)\]\s*$", credits, re.MULTILINE))
    with (meta_folder / "meta/esc50.csv").open(encoding="utf-8", newline="") as table:
        parts = {Path(row["filename"]).stem: _part(row) for row in csv.DictReader(table)}
    chosen = sorted(name for name in parts if parts[name] == part)
    return [name for name in chosen if part != "train" or name.rpartition("-")[0] in free]


def read_clip(folder: Path, name: str, sample_rate: Hertz) -> Samples:
    pieces = (folder / f"Binary_Drone_Audio/unknown/{name}{piece}.wav" for piece in range(_PIECES))
    return np.concatenate([AudioFile(path).mono(sample_rate) for path in pieces])


def _part(row: dict[str, str]) -> Part:
    return "test" if row["esc10"] == "True" else "development" if row["fold"] == _DEVELOPMENT_FOLD else "train"
