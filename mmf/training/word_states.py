"""Finds the Gaussian state that each frame of a transcribed recording is in."""

from collections.abc import Sequence
from typing import NamedTuple

from mmf.hmm import ModelSet, transcript_network, viterbi
from mmf.observation import observe
from mmf.training.settings import Listening
from mmf.units import Integers, Samples


class Aligned(NamedTuple):
    frames: Integers  # their places in the audio
    states: Integers
    words: list[tuple[str, int, int]]  # with the first of these frames, and the one after the last


def align_states(samples: Samples, words: Sequence[str], model: ModelSet, listening: Listening) -> Aligned | None:
    """None if the transcript does not fit."""
    if (observation := observe(samples, listening.features, listening.preprocessing)) is None:
        return None
    network = transcript_network(model.topology, words)
    path = viterbi(network, network.weights(model.transitions), model.densities.log_likelihoods(observation.features))
    return Aligned(observation.frames, path.states, path.words) if path else None
