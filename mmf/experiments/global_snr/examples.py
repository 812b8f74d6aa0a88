"""The stage that makes a noise type's training examples for the regression estimator."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmf.corpora import moodist, splits
from mmf.experiments.global_snr.trials import speech_of
from mmf.snr.contours import SAMPLE_RATE
from mmf.training.snr.regression import Examples, ExampleSettings, make_examples

_FILE = "examples.npz"


def training_scenes(corpora: Path) -> list[str]:
    """The Moodist scenes whose first halves may be trained on."""
    return sorted(set(moodist.scenes(corpora / "moodist")) - set(splits.SET_B))


def regression_examples(
    out: Path, corpora: Path, scene: str, corpus: str, parts: tuple[str, ...], settings: ExampleSettings
) -> None:
    speech = [each.samples for part in parts for each in speech_of(corpus, part, SAMPLE_RATE, corpora)]
    noise = moodist.read_half(moodist.scenes(corpora / "moodist")[scene], "train", SAMPLE_RATE)
    np.savez(out / _FILE, *make_examples(speech, noise, settings, f"{scene} with {corpus}"))


def read_examples(folders: Iterable[Path]) -> Examples:
    """The examples of several stages, joined."""
    parts = []
    for folder in folders:
        with np.load(folder / _FILE) as arrays:
            parts.append(list(arrays.values()))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
