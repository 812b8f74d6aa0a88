"""The stage that makes a noise type's training examples for the regression estimator."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmf.corpora import moodist, sentences, splits
from mmf.corpora.location import corpus_folder
from mmf.experiments.global_snr.trials import ARRAYS, read_arrays, speech_of
from mmf.experiments.stages import Stage
from mmf.snr.contours import SAMPLE_RATE
from mmf.training.snr.regression import Examples, ExampleSettings, make_examples


def training_scenes() -> list[str]:
    """The Moodist scenes whose first halves may be trained on."""
    return sorted(set(moodist.scenes(corpus_folder("moodist"))) - set(splits.SET_B))


def examples_stage(scene: str, corpus: str, parts: tuple[str, ...], settings: ExampleSettings) -> Stage:
    return Stage(_regression_examples, sentences.folders(), scene=scene, corpus=corpus, parts=parts, settings=settings)


def read_examples(folders: Iterable[Path]) -> Examples:
    """The examples of several stages, joined."""
    return Examples(*map(np.concatenate, zip(*(read_arrays(folder).values() for folder in folders), strict=True)))


def _regression_examples(out: Path, scene: str, corpus: str, parts: tuple[str, ...], settings: ExampleSettings) -> None:
    speech = [each.samples for part in parts for each in speech_of(corpus, part, SAMPLE_RATE)]
    noise = moodist.read_half(moodist.scenes(corpus_folder("moodist"))[scene], "train", SAMPLE_RATE)
    np.savez(out / ARRAYS, *make_examples(speech, noise, settings, f"{scene} with {corpus}"))
