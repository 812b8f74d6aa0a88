"""Trains the word models with hmmlearn's `GMMHMM.fit`, on word segments cut by forced alignment.

hmmlearn has no embedded training, so `sil` and `sp` come from the built-in set that made the alignment.
"""

import logging
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mmf.errors import require
from mmf.features.gaussians import GaussianMixtures
from mmf.hmm import ModelSet, viterbi
from mmf.hmm.baum_welch import split_gaussians
from mmf.hmm.conversion import from_hmmlearn, to_hmmlearn
from mmf.training.model_sets import TrainingSet
from mmf.training.settings import Schedule
from mmf.units import Floats

_SEPARATOR = 1e3  # a frame far from any feature
_SEGMENTS_A_SEQUENCE = 40
_TINY_COUNT = 1e-3  # keeps a Gaussian that no frame visits finite


def fit_from_scratch(data: TrainingSet, aligner: ModelSet, schedule: Schedule) -> ModelSet:
    """Start each word from its segments cut evenly, and fit two passes at each mixture size."""
    segments, topology = _word_segments(data, aligner), aligner.topology
    mixtures, transitions = aligner.densities.unstack(), aligner.transitions.copy()
    for word, examples in segments.items():
        states = topology.word_states[word]
        for state, parts in zip(
            states, zip(*(np.array_split(each, len(states)) for each in examples), strict=True), strict=True
        ):
            frames = np.concatenate(parts)
            variance = np.maximum(frames.var(axis=0), schedule.variance_floor * data.variance).astype(np.float32)
            mixtures[state] = (np.ones(1, np.float32), frames.mean(axis=0)[None], variance[None])
            transitions[state] = 0.6, 0.4, 0
    model = ModelSet(topology, GaussianMixtures.stack(mixtures), transitions)
    for size in sorted(set(schedule.word_gaussians)):
        model = replace(model, densities=split_gaussians(model.densities, [size] * topology.states))
        model = _fit_words(model, segments, schedule.variance_floor * data.variance, 2)
    return model


def fit_from_seed(data: TrainingSet, aligner: ModelSet, seed: ModelSet, schedule: Schedule, passes: int) -> ModelSet:
    words = aligner.topology.silence_states.start
    densities = GaussianMixtures.stack(seed.densities.unstack()[:words] + aligner.densities.unstack()[words:])
    model = ModelSet(seed.topology, densities, np.concatenate((seed.transitions[:words], aligner.transitions[words:])))
    return _fit_words(model, _word_segments(data, aligner), schedule.variance_floor * data.variance, passes)


def _word_segments(data: TrainingSet, aligner: ModelSet) -> dict[str, list[Floats]]:
    segments = defaultdict(list)
    for network, features in data.utterances:
        path = viterbi(network, network.weights(aligner.transitions), aligner.densities.log_likelihoods(features))
        for word, first, end in path.words if path else ():
            segments[word].append(features[first:end])
    return segments


def _fit_words(model: ModelSet, segments: dict[str, list[Floats]], variance_floor: Floats, passes: int) -> ModelSet:
    """Segments are joined by a frame that only the last, exit state can emit, and that state leads to the first.

    So every segment must pass through the whole word, which hmmlearn would not otherwise demand.
    """

    class Floored(require("hmmlearn.hmm", "recipes").GMMHMM):  # type: ignore[misc]
        def _init(self, *_: object) -> None:
            """The parameters are set already, and the default would run k-means only to discard it."""
            self._init_covar_priors()
            self._fix_priors_shape()

        def _do_mstep(self, stats: dict) -> None:
            stats["post_mix_sum"] += _TINY_COUNT
            stats["post_sum"] += _TINY_COUNT * self.n_mix
            stats["m_n"] += _TINY_COUNT * self.means_
            super()._do_mstep(stats)
            self.covars_: Floats = np.maximum(self.covars_, variance_floor)

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    separator = np.full((1, len(variance_floor)), _SEPARATOR)
    for word, examples in segments.items():
        fitted = to_hmmlearn(model, word, subclass=Floored, n_iter=passes, tol=-np.inf)
        fitted.means_[-1], fitted.transmat_[-1] = _SEPARATOR, fitted.startprob_
        lengths = np.add.reduceat([len(each) + 1 for each in examples], range(0, len(examples), _SEGMENTS_A_SEQUENCE))
        fitted.fit(np.concatenate([part for each in examples for part in (each, separator)]), lengths)
        model = from_hmmlearn(model, word, fitted)
    return model
