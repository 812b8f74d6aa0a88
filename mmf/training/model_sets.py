"""Trains model sets by embedded Baum-Welch, from a flat start or from a seed set."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mmf.database import NoisySet
from mmf.errors import DataError
from mmf.features.gaussians import GaussianMixtures
from mmf.hmm import ModelSet, Topology, transcript_network
from mmf.hmm.baum_welch import accumulate, reestimate, split_gaussians
from mmf.hmm.model_set import SILENCE_STATES
from mmf.runtime.progress import track
from mmf.training.settings import Schedule
from mmf.training.speech import Heard


class TrainingSet:
    """Features with their transcripts' networks. Passes over it record the utterances that no path fits."""

    def __init__(self, topology: Topology, heard: Iterable[Heard]) -> None:
        self.topology = topology
        self.unaligned: set[str] = set()
        self.ids, self.utterances, noise_cepstra = [], [], []
        network_of = cache(partial(transcript_network, topology))
        for example, observation in heard:
            self.ids.append(example.id)
            self.utterances.append((network_of(example.words), observation.features))
            noise_cepstra.append(observation.noise_cepstrum)
        if not self.utterances:
            raise DataError("there is no speech to train on")
        self.noise_cepstrum = np.mean(noise_cepstra, axis=0)
        frames = sum(len(features) for _, features in self.utterances)
        self.mean = np.sum([each.sum(axis=0) for _, each in self.utterances], axis=0, dtype=float) / frames
        self.variance = (
            np.sum([np.square(each - self.mean).sum(axis=0) for _, each in self.utterances], axis=0) / frames
        )

    def train_once(self, model: ModelSet, schedule: Schedule) -> ModelSet:
        statistics = accumulate(model, self.utterances)
        if len(statistics.unaligned) == len(self.utterances):
            raise DataError("no utterance is long enough for its transcript")
        self.unaligned = {self.ids[position] for position in statistics.unaligned}
        return reestimate(model, statistics, schedule.variance_floor * self.variance, schedule.prior_frames)


def train_from_flat_start(data: TrainingSet, schedule: Schedule) -> ModelSet:
    """As in the Aurora scripts, `sp` and the skips in `sil` come into use after the first round."""
    model = _flat_start(data)
    steps = [(round_, turn) for round_, passes in enumerate(schedule.passes) for turn in range(passes)]
    for round_, turn in track(steps, "Baum-Welch"):
        if turn == 0:
            sizes = [schedule.word_gaussians[round_]] * sum(data.topology.state_counts)
            sizes += [schedule.silence_gaussians[round_]] * SILENCE_STATES
            model = replace(model, densities=split_gaussians(model.densities, sizes))
            if round_ == min(1, len(schedule.passes) - 1):
                model = _with_pauses(model)
        model = data.train_once(model, schedule)
    return model


def train_from_seed(data: TrainingSet, seed: ModelSet, schedule: Schedule, passes: int) -> NoisySet:
    """Growing every set from one seed keeps a state the same sound in all, as interpolation needs."""
    model = seed
    for _ in range(passes):
        model = data.train_once(model, schedule)
    return NoisySet(model, data.noise_cepstrum)


def _flat_start(data: TrainingSet) -> ModelSet:
    topology = data.topology
    state = (np.ones(1, np.float32), data.mean[None].astype(np.float32), data.variance[None].astype(np.float32))
    transitions = np.tile([0.6, 0.4, 0], (topology.states + 2, 1))
    transitions[topology.pause_entry_row] = 0, 0, 1
    return ModelSet(topology, GaussianMixtures.stack([state] * topology.states), transitions)


def _with_pauses(model: ModelSet) -> ModelSet:
    topology, transitions = model.topology, model.transitions.copy()
    ends = [topology.silence_states[0], topology.silence_states[-1]]
    transitions[ends] = transitions[ends] * 0.8 + [0, 0, 0.2]
    transitions[topology.pause_entry_row] = 0, 0.7, 0.3
    return replace(model, transitions=transitions)
