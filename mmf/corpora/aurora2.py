"""Aurora-2: TIDigits strings in eight noises, as headerless big-endian 8 kHz files. ELRA sells it.

This reader follows the published layout, and has been tested on a miniature tree, not on the real corpus.
"""

import re
from pathlib import Path

import numpy as np

from mmf.audio import AudioArray, AudioFile
from mmf.audio.decoders import AUDIO_SUFFIXES
from mmf.corpora.fsdd import DIGITS
from mmf.errors import DataError
from mmf.formats.transcripts import read_transcripts
from mmf.formats.utterance import Utterance
from mmf.scoring import AuroraCondition
from mmf.units import Samples

SAMPLE_RATE = 8000
NOISES = {
    "A": ("subway", "babble", "car", "exhibition"),
    "B": ("restaurant", "street", "airport", "station"),
    "C": ("subway", "street"),
}
_NAME = re.compile(r"([MF][A-Z]{2})_([1-9ZO]+)[AB]", re.IGNORECASE)
_WORDS = {"Z": "zero", "O": "oh"} | {str(number): word for number, word in enumerate(DIGITS) if number}
_MULTI_CONDITION = re.compile(r"CLEAN[1-4]|N[1-4]_SNR\d+", re.IGNORECASE)


def clean_training_folder(root: Path) -> Path:
    return _find(root, "TRAIN", "CLEAN")


def multi_condition_folders(root: Path) -> list[Path]:
    train = _find(root, "TRAIN")
    folders = sorted(folder for folder in train.iterdir() if _MULTI_CONDITION.fullmatch(folder.name))
    if not folders:
        raise DataError(f"{train}: has no multi-condition folders, such as CLEAN1 and N1_SNR20")
    return folders


def test_folder(root: Path, condition: AuroraCondition) -> Path:
    number = NOISES[condition.test_set].index(condition.noise) + 1
    name = f"CLEAN{number}" if condition.snr_db is None else f"N{number}_SNR{condition.snr_db:g}"
    return _find(root, f"TEST{condition.test_set}", name)


def utterances(folder: Path, labels: tuple[Path, ...] = ()) -> list[Utterance]:
    """Words come from the MLFs in `labels` where they list a file, and from its name otherwise."""
    listed = {Path(key).name.upper(): text for path in labels for key, text in read_transcripts(path).texts.items()}
    found = []
    for path in sorted(folder.glob("[!.]*.08")):
        if not (name := _NAME.fullmatch(path.stem)):
            raise DataError(f"{path}: not an Aurora-2 name, such as MAH_139OA.08")
        text = listed.get(path.stem.upper()) or " ".join(_WORDS[letter] for letter in name[2].upper())
        found.append(Utterance(f"{folder.name}/{path.stem}".upper(), str(path), text, name[1].upper()))
    if not found:
        raise DataError(f"{folder}: holds no .08 files")
    return found


def noise_file(folder: Path, noise: str) -> Path:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.stem.lower() == noise:
            return path
    raise DataError(f"{folder}: has no recording named {noise}")


def read_noise(path: Path) -> Samples:
    """A headerless one may have either byte order. Read in the wrong one, it is far rougher."""
    data = path.read_bytes()
    if path.suffix.lower() in AUDIO_SUFFIXES - {".08"} or data.startswith((b"RIFF", b"NIST")):
        return AudioFile(path).mono(SAMPLE_RATE)
    readings = (AudioArray(np.frombuffer(data, f"{order}i2", len(data) // 2), SAMPLE_RATE, str(path)) for order in "><")
    return min((each.mono() for each in readings), key=lambda samples: np.abs(np.diff(samples)).sum())


def _find(root: Path, *names: str) -> Path:
    """Folder case varies from copy to copy, and some have a SPEECHDATA level."""
    folder = root
    for name in names:
        children = {child.name.upper(): child for child in folder.iterdir()} if folder.is_dir() else {}
        if name not in children and "SPEECHDATA" in children:
            return _find(children["SPEECHDATA"], *names)
        if name not in children:
            raise DataError(f"{folder}: has no folder {name}, so it is not a whole copy of Aurora-2")
        folder = children[name]
    return folder
