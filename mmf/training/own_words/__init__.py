"""Teaches the speech network a user's words, in any language, and measures how well on examples that it has not seen.

The network itself stays as it is, so typed words and earlier trained words keep their scores. Other speech needs no
recordings: the network remembers some, and the user's own words played backwards are more.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmf.database import Database
from mmf.database.speech_network import SpeechNetwork, TrainedWords
from mmf.errors import DataError
from mmf.training.own_words.hearing import Hearing, Recording, remembered_speech, simulate
from mmf.training.own_words.held_out import HeldOut, cross_validate
from mmf.training.settings import NetworkSettings
from mmf.units import Samples

__all__ = ["HeldOut", "Recording", "train_words"]

_STATES_A_GAUSSIAN_STATE = 0.42  # a state for every 60 ms
_FEWEST_STATES = 3


def train_words(
    database: Database,
    network: SpeechNetwork,
    recordings: Sequence[Recording],
    noises: Sequence[Samples],
    settings: NetworkSettings,
    seed: int,
) -> tuple[TrainedWords, HeldOut | None]:
    """`database` holds the words' Gaussians, which show where each state lies. `noises` are at 16 kHz."""
    from mmf.training.own_words.layer import fit_word_layer

    topology = database.multi_style.topology
    sizes = (max(round(count * _STATES_A_GAUSSIAN_STATE), _FEWEST_STATES) for count in topology.state_counts)
    counts = dict(zip(topology.words, sizes, strict=True))
    if not (heard := list(simulate(network, recordings, noises, database, counts, seed))):
        raise DataError("no utterance can be aligned with its transcript")

    def learn(lessons: Sequence[Hearing]) -> TrainedWords:
        hidden, classes = (np.concatenate([getattr(each, name) for each in lessons]) for name in ("hidden", "classes"))
        layer = fit_word_layer(hidden, classes, sum(counts.values()), settings.steps, settings.width, seed)
        return TrainedWords(counts, layer, network.trained_calibration)

    other = remembered_speech(network)
    calibration, held_out = cross_validate(database, network, recordings, heard, other, learn)
    return replace(learn(heard + other), calibration=calibration), held_out
