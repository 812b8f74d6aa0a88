"""Trains a database for a noise from the noise's recording alone, on the speech that the database remembers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mmf.adaptation import Jacobian
from mmf.audio import Speech
from mmf.database import Condition, Database, NoisySet
from mmf.database.exemplars import Exemplars
from mmf.errors import ModelError, SettingError
from mmf.features.gaussians import GaussianMixtures
from mmf.noise.classifier import NoiseClassifier
from mmf.observation import observe_bands
from mmf.runtime.seeds import seeded
from mmf.training.model_sets import TrainingSet, train_from_seed
from mmf.training.remixing import SPEECH_LEVEL, SpectralNoise
from mmf.training.settings import Listening, Schedule
from mmf.training.speech import Example, Heard
from mmf.units import Decibels, Samples

_PASSES = 2


def add_noise_type(database: Database, name: str, recordings: Sequence[Samples]) -> Database:
    """`recordings` are mono, at the database's rate.

    The new type gets a set at each SNR that the others have.
    """
    if name in database.classifier.noises:
        raise SettingError(f"the database already knows a noise named {name!r}: give this one another name")
    added = NoiseClassifier.train({name: recordings}, database.features, database.classifier.settings)
    samples, sets = np.concatenate(recordings), dict(database.sets)
    noise, start = SpectralNoise(samples, _listening(database)), database.multi_style
    for snr_db in sorted({condition.snr_db for condition in database.sets}):
        data = TrainingSet(start.topology, _heard(database, noise, snr_db, seeded(0, name, snr_db)))
        trained = train_from_seed(data, start, Schedule(), _PASSES)
        sets[Condition(name, snr_db)] = _steadied(trained, database, snr_db)
    return replace(database, classifier=database.classifier.joined(added), sets=sets)


def _steadied(trained: NoisySet, database: Database, snr_db: Decibels) -> NoisySet:
    """Give half of each state to the nearest set after JAC, which has heard far more speech than the exemplars hold."""
    heard = trained.noise_cepstrum
    nearest = min(
        (each for condition, each in database.sets.items() if condition.snr_db == snr_db),
        key=lambda each: (len(each.model.densities.weights), np.linalg.norm((each.noise_cepstrum - heard)[1:])),
    )  # sets that were added like this one are larger, so they come last
    adapted = Jacobian(nearest.model.densities, nearest.noise_cepstrum, database.features).adapt(
        heard, zero_level=False
    )
    halves = [
        (np.r_[one[0], other[0]] / 2, np.r_[one[1], other[1]], np.r_[one[2], other[2]])
        for one, other in zip(trained.model.densities.unstack(), adapted.unstack(), strict=True)
    ]
    return NoisySet(replace(nearest.model, densities=GaussianMixtures.stack(halves)), heard)


def _heard(database: Database, noise: SpectralNoise, snr_db: Decibels, rng: np.random.Generator) -> Iterator[Heard]:
    exemplars, topology = _exemplars(database), database.multi_style.topology
    unheard = Speech(np.empty(0, np.float32), SPEECH_LEVEL)
    for index in range(len(exemplars)):
        bands, classes, words = exemplars[index]
        only_words = words and classes.max() < topology.states
        if only_words and (observation := observe_bands(noise.add_to(bands, snr_db, rng), database.features)):
            yield Heard(Example(str(index), tuple(topology.words[word] for word in words), unheard), observation)


def _exemplars(database: Database) -> Exemplars:
    if database.exemplars is None:
        raise ModelError("this database remembers no speech to train on: build it again with `mmf train`")
    return database.exemplars


def _listening(database: Database) -> Listening:
    return Listening(database.features, database.preprocessing)
