"""Picovoice's speech-to-intent benchmark: 619 coffee orders, their slots and a kitchen's noise. For testing only."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile
from mmf.files.text import read_text
from mmf.formats.utterance import Utterance
from mmf.units import Decibels, Samples, amplitude

GRAMMAR = Path(__file__).with_name("coffee.gram")
SAMPLE_RATE = 16_000
SNRS_DB = (6, 9, 12, 15, 18, 21, 24)
_FRAME = 2048  # samples


@dataclass(frozen=True)
class Order:
    utterance: Utterance  # it has no transcript
    intent: str
    slots: dict[str, str]

    def is_understood(self, intent: str | None, slots: Mapping[str, str]) -> bool:
        """As the benchmark scores: every labelled slot must be right, and further slots do not count."""
        return intent == self.intent and all(slots.get(name) == value for name, value in self.slots.items())


def orders(folder: Path) -> list[Order]:
    return [
        Order(
            Utterance(Path(name).stem, str(folder / "data/speech/clean" / name)),
            label["intent"],
            {slot: value.strip() for slot, value in label["slots"].items()},
        )
        for name, label in sorted(json.loads(read_text(folder / "data/label/label.json")).items())
        if (folder / "data/speech/clean" / name).is_file()  # six labels have no recording
    ]


def kitchen(folder: Path) -> Samples:
    return AudioFile(folder / "data/noise/kitchen.wav").mono(SAMPLE_RATE)


def mix(speech: Samples, noise: Samples, snr_db: Decibels, rng: np.random.Generator) -> Samples:
    """As the benchmark mixes: the loudest frames of speech and noise set the SNR, and the peak becomes 0.5."""
    start = rng.integers(len(noise) - len(speech))
    stretch = noise[start : start + len(speech)]
    mixture = speech + stretch * (_loudest_frame(speech) / _loudest_frame(stretch) / amplitude(snr_db))
    return mixture / (2 * np.abs(mixture).max())


def _loudest_frame(samples: Samples) -> float:
    return float(np.linalg.norm(samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME), axis=1).max())
