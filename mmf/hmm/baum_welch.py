"""One pass of embedded Baum-Welch: gather statistics over whole utterances, then re-estimate."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from mmf.features.gaussians import GaussianMixtures
from mmf.hmm.forward_backward import forward_backward
from mmf.hmm.model_set import ModelSet
from mmf.hmm.network import WordNetwork
from mmf.runtime.compiled import compiled
from mmf.runtime.lanes import WIDTH, exp, larger, load, log, spread, store
from mmf.units import Floats, Integers

_LEAST_FRAMES = 2.0  # a Gaussian or state seen less than this keeps its parameters
_LEAST_WEIGHT = 1e-5
_LEAST_TRANSITION = 1e-3
_NEGLIGIBLE = 1e-6
_INERTIA, _LEAST_INERTIA = 2, 10  # the old Gaussian's weight in MMI: for each of its rivals' frames, and in frames
_SCALES = (1, 0.1, 0.01)  # under a badly mismatched model the right path leaves the beam, unless scores are flattened


@dataclass
class Statistics:
    moments: Floats  # (gaussians, 2 dimensions + 1): posterior-weighted sums of [x, x², 1]
    transition_counts: Floats  # shaped like the transitions
    log_likelihood: float = 0
    unaligned: list[int] = field(default_factory=list)  # positions of the utterances that no path fits


def accumulate(model: ModelSet, utterances: Iterable[tuple[WordNetwork, Floats]], sharpness: float = 1) -> Statistics:
    """Each utterance is a network and its (frames, dimensions) features. Paths count by a power, `sharpness`."""
    statistics = Statistics(np.zeros(model.densities.projection.shape), np.zeros(model.transitions.shape))
    prepared: dict[WordNetwork, tuple] = {}
    for position, (network, features) in enumerate(utterances):
        if network not in prepared:
            prepared[network] = _restrict(model, network, sharpness)
        graph, probabilities, gaussians, offsets, arc_totals = prepared[network]
        expanded = _expand(features.T)
        scores = model.densities.projection[gaussians] @ expanded.T
        log_likelihoods = np.ascontiguousarray(_sum_mixtures(scores, offsets)[:, : len(features)])
        for scale in _SCALES:
            log_likelihood, posteriors, arc_counts = forward_backward(
                graph, probabilities, log_likelihoods * (scale * sharpness)
            )
            if log_likelihood > -np.inf:
                break
        else:
            statistics.unaligned.append(position)
            continue
        statistics.log_likelihood += log_likelihood / scale
        arc_totals += arc_counts
        _add_moments(statistics.moments, posteriors, scores, log_likelihoods, expanded, gaussians, offsets)
    for network, (*_, arc_totals) in prepared.items():
        trained = network.parameters >= 0
        np.add.at(statistics.transition_counts.ravel(), network.parameters[trained], arc_totals[trained])
    return statistics


def reestimate(model: ModelSet, statistics: Statistics, variance_floor: Floats, prior_frames: float = 0) -> ModelSet:
    """The maximum-likelihood update. `prior_frames` of the pooled variance steady those of rare Gaussians."""
    old = model.densities
    counts = statistics.moments[:, -1:]
    seen = counts >= _LEAST_FRAMES
    means, squares = np.hsplit(statistics.moments[:, :-1] / np.maximum(counts, _LEAST_FRAMES), 2)
    scatter = counts * (squares - means**2) * seen
    pooled = scatter.sum(axis=0) / max((counts * seen).sum(), _LEAST_FRAMES)
    variances = (scatter + prior_frames * pooled) / np.maximum(counts + prior_frames, _LEAST_FRAMES)
    densities = GaussianMixtures(
        _weights(counts[:, 0], old).astype(np.float32),
        np.where(seen, means, old.means).astype(np.float32),
        np.where(seen, np.maximum(variances, variance_floor), old.variances).astype(np.float32),
        old.offsets,
    )
    return ModelSet(model.topology, densities, _transitions(statistics.transition_counts, model.transitions))


def separate(model: ModelSet, said: Statistics, possible: Statistics) -> ModelSet:
    """Extended Baum-Welch for MMI: towards the frames of the transcripts, and away from those of any words."""
    old = model.densities
    own = np.column_stack((old.means, old.variances + old.means.astype(float) ** 2, np.ones(len(old.means))))
    inertia = _INERTIA * possible.moments[:, -1:] + _LEAST_INERTIA
    while True:
        moments = said.moments - possible.moments + inertia * own
        means, squares = np.hsplit(moments[:, :-1] / moments[:, -1:], 2)
        variances = squares - means**2
        if not (rash := (variances < old.variances / 2).any(axis=1)).any():
            densities = replace(old, means=means.astype(np.float32), variances=variances.astype(np.float32))
            return replace(model, densities=densities)
        inertia[rash] *= 2


def split_gaussians(densities: GaussianMixtures, sizes: Iterable[int]) -> GaussianMixtures:
    """Grow each mixture to its size by splitting its heaviest Gaussian, 0.2 deviations each way."""
    grown = []
    for (weights, means, variances), size in zip(densities.unstack(), sizes, strict=True):
        while len(weights) < size:
            pair = [int(weights.argmax()), -1]
            rows = [*range(len(weights)), pair[0]]
            weights, means, variances = weights[rows], means[rows], variances[rows]
            weights[pair] /= 2
            means[pair] += np.outer([0.2, -0.2], np.sqrt(variances[-1]))
        grown.append((weights, means, variances))
    return GaussianMixtures.stack(grown)


def _weights(counts: Floats, old: GaussianMixtures) -> Floats:
    def state_totals(values: Floats) -> Floats:
        return np.repeat(np.add.reduceat(values, old.offsets[:-1]), np.diff(old.offsets))

    totals = state_totals(counts)
    weights = np.where(totals >= _LEAST_FRAMES, np.maximum(counts, _LEAST_WEIGHT * totals), old.weights)
    return weights / state_totals(weights)


def _transitions(counts: Floats, old: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    floored = np.where(totals >= _LEAST_FRAMES, np.maximum(counts, _LEAST_TRANSITION * totals) * (old > 0), old)
    return floored / floored.sum(axis=1, keepdims=True)


def _restrict(model: ModelSet, network: WordNetwork, sharpness: float) -> tuple:
    """The network with its states renumbered from 0, so that only their Gaussians are scored."""
    states, renumbered = np.unique(network.graph.states, return_inverse=True)
    firsts = model.densities.offsets[states]
    sizes = model.densities.offsets[states + 1] - firsts
    offsets = np.concatenate(([0], np.cumsum(sizes)))
    gaussians = np.repeat(firsts - offsets[:-1], sizes) + np.arange(offsets[-1])
    graph = network.graph._replace(states=renumbered.astype(np.uint32))
    probabilities = network.probabilities(model.transitions) ** sharpness
    return graph, probabilities, gaussians, offsets, np.zeros(len(network.parameters))


@compiled()
def _expand(tracks: Floats) -> Floats:
    """From (dimensions, frames): `[x, x², 1]` for each frame, then rows of zeros up to a multiple of `WIDTH`."""
    width, frames = tracks.shape
    expanded = np.zeros((frames + -frames % WIDTH, 2 * width + 1), np.float32)
    for frame in range(frames):
        for column in range(width):
            value = tracks[column, frame]
            expanded[frame, column], expanded[frame, width + column] = value, value * value
        expanded[frame, -1] = 1
    return expanded


@compiled()
def _sum_mixtures(scores: Floats, offsets: Integers) -> Floats:
    """The log-sum-exp of each mixture's rows. Unlike recognition, training needs each Gaussian's score too."""
    columns = scores.shape[1]
    sums = np.empty((len(offsets) - 1, columns), np.float32)
    for mixture in range(len(sums)):
        for first in range(0, columns, WIDTH):
            peak, total = load(scores, offsets[mixture] * columns + first), spread(0)
            for row in range(offsets[mixture] + 1, offsets[mixture + 1]):
                peak = larger(peak, load(scores, row * columns + first))
            for row in range(offsets[mixture], offsets[mixture + 1]):
                total = total + exp(load(scores, row * columns + first) - peak)
            store(sums, mixture * columns + first, peak + log(total))
    return sums


@compiled()
def _add_moments(
    moments: Floats,
    posteriors: Floats,
    scores: Floats,
    log_likelihoods: Floats,
    expanded: Floats,
    gaussians: Integers,
    offsets: Integers,
) -> None:
    for frame in range(posteriors.shape[0]):
        for state in range(posteriors.shape[1]):
            if posteriors[frame, state] < _NEGLIGIBLE:
                continue
            for row in range(offsets[state], offsets[state + 1]):
                share = posteriors[frame, state] * np.exp(scores[row, frame] - log_likelihoods[state, frame])
                if share >= _NEGLIGIBLE:
                    gaussian = gaussians[row]
                    for column in range(expanded.shape[1]):
                        moments[gaussian, column] += np.float64(share) * expanded[frame, column]
