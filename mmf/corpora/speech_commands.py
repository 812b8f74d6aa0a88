"""Part of Speech Commands: one-second clips of nine words, from strangers with their own microphones."""

from pathlib import Path

from mmf.corpora.splits import Part
from mmf.formats.utterance import Utterance

DIGITS = ("zero", "one", "five", "eight")
OTHER_WORDS = ("down", "go", "up", "left", "right")
NEVER_TRAINED = ("five", "eight", "down", "go", "up")  # they show what carries over to words that were not heard alone
_PARTS = {"0": "test", "1": "test", "2": "test", "3": "development"}  # by the first letter of a speaker's id


def utterances(folder: Path, part: Part) -> list[Utterance]:
    """Either copy of the corpus. The training part lacks the words that are never trained."""
    clips = {(path.parent.name, path.stem): path for path in sorted(folder.rglob("*_nohash_*.wav"))}
    return [
        Utterance(f"{word}-{name}", str(path), word, name.partition("_")[0])
        for (word, name), path in clips.items()
        if _PARTS.get(name[0], "train") == part and not (part == "train" and word in NEVER_TRAINED)
    ]
