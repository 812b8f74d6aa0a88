"""The Free Spoken Digit Dataset: six men say single digits, tightly trimmed, at 8 kHz. It has no "oh"."""

from pathlib import Path

from mmf.formats.utterance import Utterance

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def utterances(folder: Path, takes: int = 50) -> list[Utterance]:
    """The first `takes` of the 50 recordings of each digit by each speaker."""
    found = []
    for path in sorted(folder.glob("recordings/*.wav")):
        digit, speaker, take = path.stem.split("_")
        if int(take) < takes:
            found.append(Utterance(path.stem, str(path), DIGITS[int(digit)], speaker))
    return found
