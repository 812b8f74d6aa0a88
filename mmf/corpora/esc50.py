"""ESC-50: 2,000 five-second clips of 50 everyday sounds. This copy is at 16 kHz, with each clip in five pieces."""

import re
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile
from mmf.corpora.splits import Part
from mmf.units import Hertz, Samples

_PIECES = 5
_DEVELOPMENT_FOLD = "5"
_ESC10_CLASSES = (0, 1, 10, 11, 12, 20, 21, 38, 40, 41)
_PIECES_FOLDER = "Binary_Drone_Audio/unknown"


def clips(folder: Path, meta_folder: Path, part: Part) -> list[str]:
    """ESC-10 is the test part. Only clips under CC0 or CC BY are trained on."""
    credits = (meta_folder / "LICENSE").read_text(encoding="utf-8")
    free = set(re.findall(r"^- \[(\S+)\.ogg\].*\[CC(?:0|-BY)\]\s*$", credits, re.MULTILINE))
    names = (path.stem[:-1] for path in sorted((folder / _PIECES_FOLDER).glob("[1-5]-*0.wav")))
    chosen = [name for name in names if _part(name) == part]
    return [name for name in chosen if part != "train" or name.rpartition("-")[0] in free]


def read_clip(folder: Path, name: str, sample_rate: Hertz) -> Samples:
    pieces = (folder / _PIECES_FOLDER / f"{name}{piece}.wav" for piece in range(_PIECES))
    return np.concatenate([AudioFile(path).mono(sample_rate) for path in pieces])


def _part(name: str) -> Part:
    fold, *_, sound = name.split("-")
    return "test" if int(sound) in _ESC10_CLASSES else "development" if fold == _DEVELOPMENT_FOLD else "train"
