"""The Free Spoken Digit Dataset: six men say single digits, tightly trimmed, at 8 kHz. It has no "oh"."""

from pathlib import Path

from mmf.formats.utterance import Utterance

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def utterances(folder: Path, takes: int = 50) -> list[Utterance]:
    """The first `takes` of the 50 recordings of each digit by each speaker."""
    names = {path: path.stem.split("_") for path in sorted(folder.glob("recordings/*.wav"))}
    found = [
        Utterance(path.stem, str(path), DIGITS[int(digit)], speaker) for path, (digit, speaker, _) in names.items()
    ]
    return [each for each in found if take(each) < takes]


def take(utterance: Utterance) -> int:
    return int(utterance.id.split("_")[2])
