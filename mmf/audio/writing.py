"""Writes WAV files whole or not at all."""

import os
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import soundfile

from mmf.errors import AudioError
from mmf.files.storage import atomic_file
from mmf.units import Hertz, Samples

_BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4}
_MOST_WAV_BYTES = (1 << 32) - 4096  # the rest is for the header


class _BufferedFile(soundfile.SoundFile):
    def flush(self) -> None:
        """Otherwise closing waits for the disk, which would dominate thousands of short files."""


def write_wav(
    path: Path, blocks: Iterable[Samples], sample_rate: Hertz, channels: int = 1, subtype: str = "PCM_16"
) -> None:
    """The default depth is the only one that Kaldi reads. A full disk raises `OSError`.

    A file that outgrows the 4 GiB which a WAV header can state is written in WAV's long form, RF64.
    """
    blocks, room = iter(blocks), _MOST_WAV_BYTES // (channels * _BYTES[subtype])
    with atomic_file(path) as scratch:
        try:
            with _BufferedFile(_name(scratch), "w", sample_rate, channels, subtype, format="WAV") as sound:
                for block in blocks:
                    if (room := room - len(block)) < 0:
                        break
                    sound.write(block)
            if room < 0:
                _lengthen(scratch, chain([block], blocks))
        except soundfile.LibsndfileError as error:
            with scratch.open("ab") as file:  # libsndfile says only "System error": this gets the system's words
                file.write(bytes(1 << 16))
            raise AudioError(f"{path}: cannot be written ({error.error_string.rstrip('.')})") from error


def _lengthen(path: Path, rest: Iterable[Samples]) -> None:
    with atomic_file(path) as scratch, soundfile.SoundFile(_name(path)) as start:
        exact = "float32" if start.subtype == "FLOAT" else "int32"
        with _BufferedFile(
            _name(scratch), "w", start.samplerate, start.channels, start.subtype, format="RF64"
        ) as sound:
            for block in chain(start.blocks(1 << 18, dtype=exact), rest):
                sound.write(block)


def _name(path: Path) -> Path | bytes:
    return path if sys.platform == "win32" else os.fsencode(path)
