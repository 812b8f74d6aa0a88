"""Writes WAV files whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

import soundfile

from mmf.errors import AudioError
from mmf.storage import atomic_file
from mmf.units import Hertz, Samples


def write_wav(
    path: Path, blocks: Iterable[Samples], sample_rate: Hertz, channels: int = 1, subtype: str = "PCM_16"
) -> None:
    """The default depth is the only one that Kaldi reads."""
    try:
        with (
            atomic_file(path) as scratch,
            soundfile.SoundFile(scratch, "w", sample_rate, channels, subtype, format="WAV") as sound,
        ):
            for block in blocks:
                sound.write(block)
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{path}: cannot be written ({error.error_string.rstrip('.')})") from error
