"""ESC-10: five-second clips of everyday sounds, some padded with digital silence. For testing only."""

from pathlib import Path

import numpy as np

from mmf.audio import AudioFile, resample
from mmf.units import Hertz, Samples


def classes(folder: Path) -> dict[str, list[Path]]:
    """Clips by class, named like `dog-bark` and `sea-waves`."""
    return {
        group.name.split(" - ")[1].lower().replace(" ", "-"): sorted(group.glob("*.ogg"))
        for group in sorted(folder.glob("* - *"))
    }


def read_clip(path: Path, sample_rate: Hertz) -> Samples:
    """A clip without its padding."""
    source = AudioFile(path)
    return resample(np.trim_zeros(source.mono()), source.sample_rate, sample_rate)
