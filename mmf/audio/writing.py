"""Writes WAV files whole or not at all."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import soundfile

from mmf.errors import AudioError
from mmf.files.storage import atomic_file
from mmf.units import Hertz, Samples


class _BufferedFile(soundfile.SoundFile):
    def flush(self) -> None:
        """Otherwise closing waits for the disk, which would dominate thousands of short files."""


def write_wav(
    path: Path, blocks: Iterable[Samples], sample_rate: Hertz, channels: int = 1, subtype: str = "PCM_16"
) -> None:
    """The default depth is the only one that Kaldi reads. A full disk raises `OSError`."""
    with atomic_file(path) as scratch:
        name = scratch if sys.platform == "win32" else os.fsencode(scratch)
        try:
            with _BufferedFile(name, "w", sample_rate, channels, subtype, format="WAV") as sound:
                for block in blocks:
                    sound.write(block)
        except soundfile.LibsndfileError as error:
            with scratch.open("ab") as file:  # libsndfile says only "System error": this gets the system's words
                file.write(bytes(1 << 16))
            raise AudioError(f"{path}: cannot be written ({error.error_string.rstrip('.')})") from error
