"""Joins newly trained words to a database's own, which stay exactly as they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmf.database import Database, NoisySet
from mmf.database.speech_network import SpeechNetwork, TrainedWords, WordLayer
from mmf.errors import DataError, ModelError
from mmf.features.gaussians import GaussianMixtures
from mmf.hmm import ModelSet, Topology


def check_extensible(database: Database, words: Sequence[str], source: object) -> None:
    if database.state_network:
        raise ModelError(f"{source}: its network, of format version 1, cannot learn more words: train them all anew")
    if set(words) <= set(database.words):
        raise DataError(f"{source}: has all these words already: to replace them, train without --db")


def with_more_words(database: Database, more: Database) -> Database:
    """In a noise that `more` was not trained in, its words have their multi-style models."""
    new = [word for word in more.words if word not in database.words]
    multi_style = _joined_sets(database.multi_style, more.multi_style, new)
    sets = {
        condition: NoisySet(
            _joined_sets(noisy.model, more.sets[condition].model if condition in more.sets else more.multi_style, new),
            noisy.noise_cepstrum,
        )
        for condition, noisy in database.sets.items()
    }
    network, exemplars = database.network, database.exemplars
    if network and more.network and more.network.trained:
        network = replace(network, trained=_joined_layers(network, more.network.trained, new))
    if exemplars:  # their silence states move up, past the new words'
        silence, moved = (each.topology.silence_states.start for each in (database.multi_style, multi_style))
        classes = exemplars.classes + np.int32(moved - silence) * (exemplars.classes >= silence)
        exemplars = replace(exemplars, classes=classes)
    return replace(database, word_models=multi_style, sets=sets, exemplars=exemplars, network=network)


def _joined_sets(model: ModelSet, more: ModelSet, new: Sequence[str]) -> ModelSet:
    topology, silence = model.topology, model.topology.silence_states.start
    added = [state for word in new for state in more.topology.word_states[word]]
    own, theirs = model.densities.unstack(), more.densities.unstack()
    counts = tuple(len(more.topology.word_states[word]) for word in new)
    return ModelSet(
        Topology(topology.words + tuple(new), topology.state_counts + counts),
        GaussianMixtures.stack([*own[:silence], *(theirs[state] for state in added), *own[silence:]]),
        np.insert(model.transitions, silence, more.transitions[added], axis=0),
    )


def _joined_layers(network: SpeechNetwork, more: TrainedWords, new: Sequence[str]) -> TrainedWords:
    """The two layers stand side by side, since each scores its states against the same "anything else"."""
    kept = np.repeat([word in new for word in more.state_counts], list(more.state_counts.values()))
    counts, (inner, outer) = {word: more.state_counts[word] for word in new}, more.layer
    if (old := network.trained) is None:
        return TrainedWords(counts, WordLayer(inner, outer[:, kept]), more.calibration)
    joined = np.zeros((len(old.layer.outer) + len(outer) - 1, old.layer.outer.shape[1] + kept.sum()), np.float32)
    rows, columns = len(old.layer.outer) - 1, old.layer.outer.shape[1]
    joined[:rows, :columns], joined[-1, :columns] = old.layer.outer[:-1], old.layer.outer[-1]
    joined[rows:, columns:] = outer[:, kept]
    calibration = old.calibration if len(old.state_counts) >= len(new) else more.calibration
    return TrainedWords(old.state_counts | counts, WordLayer(np.hstack((old.layer.inner, inner)), joined), calibration)
