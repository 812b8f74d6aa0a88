"""Moodist's field recordings: 22 scenes of 12 to 199 s. They may be used but not redistributed."""

from pathlib import Path
from typing import Literal

from mmf.audio import AudioFile
from mmf.units import Hertz, Samples

_FADE_SECONDS = 3


def scenes(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*/*.mp3"))}


def read_half(path: Path, half: Literal["train", "test"], sample_rate: Hertz) -> Samples:
    """Without the fades, the first half of a scene is for training and the second for testing."""
    fade = _FADE_SECONDS * sample_rate
    samples = AudioFile(path).mono(sample_rate)[fade:-fade]
    middle = len(samples) // 2
    return samples[:middle] if half == "train" else samples[middle:]
