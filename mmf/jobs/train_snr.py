"""`mmf train-snr`: the regression SNR estimator, for a user's own noises."""

from functools import partial
from pathlib import Path

import numpy as np

from mmf.audio import AudioFile, Source
from mmf.errors import AudioError, DataError, require
from mmf.files import storage
from mmf.formats.inputs import read_noise_types
from mmf.formats.utterance import Utterance
from mmf.jobs.batch import Batch
from mmf.runtime.parallel import Workers
from mmf.runtime.progress import track
from mmf.runtime.seeds import seeded
from mmf.snr.contours import SAMPLE_RATE
from mmf.snr.estimate import MODEL_KIND
from mmf.snr.pieces import SHORTEST, Pieces
from mmf.training.snr.regression import Examples, ExampleSettings, make_examples, train_regression
from mmf.units import Samples

# More than this adds nothing to a linear model, and would cost memory.
_SPEECH_SECONDS = 3600
_MOST_UTTERANCES = 300
_NOISE_SECONDS = 1200


def train_snr(batch: Batch, noise: Path, settings: ExampleSettings, out: Path) -> list[str]:
    """Store at `out` an estimator for the noise types in the folder `noise`, and return their names."""
    storage.check_replaceable(out, MODEL_KIND)
    noises = read_noise_types(noise)
    if len(noises) > 1:  # only the selector needs them
        require("torch", "train")
        require("onnx", "train")
    chosen = seeded(settings.seed).permutation(len(batch.utterances))[:_MOST_UTTERANCES]
    batch.utterances = [batch.utterances[index] for index in sorted(chosen)]
    speech = [samples for _, samples in batch.map(partial(_speech, len(chosen)), "Reading speech")]
    if not speech:
        raise DataError(f"{batch.inputs[0]}: holds no speech that can be used")
    made = Workers(batch.workers.jobs).map(partial(_examples, speech, settings), list(noises.items()))
    examples = dict(zip(noises, track(made, "Mixing", len(noises)), strict=True))
    train_regression(examples, seed=settings.seed).save(out)
    return list(noises)


def _speech(utterances: int, utterance: Utterance) -> Samples:
    return _opening(utterance.open(), _SPEECH_SECONDS / utterances)


def _examples(speech: list[Samples], settings: ExampleSettings, noise: tuple[str, list[Path]]) -> Examples:
    name, paths = noise
    recordings = [_opening(AudioFile(path), max(_NOISE_SECONDS / len(paths), 1)) for path in paths]
    return make_examples(speech, np.concatenate(recordings), settings, name)


def _opening(source: Source, seconds: float) -> Samples:
    """About the first `seconds` of sound, at the estimator's rate."""
    held: list[Samples] = []
    for piece in Pieces(source.mono_blocks(SAMPLE_RATE), SAMPLE_RATE, min(seconds, 60)):
        held.append(piece)
        if sum(map(len, held)) >= seconds * SAMPLE_RATE:
            break
    if not held:
        raise AudioError(f"{source.name}: holds less than {SHORTEST} s of sound")
    return np.concatenate(held)
