"""State and arc posteriors in a word network."""

import numpy as np

from mmf.hmm.network import Graph
from mmf.runtime.compiled import compiled
from mmf.units import Floats

_BEAM = 1e-200  # far wider than HTK's, and above the slow denormal numbers
_NEGLIGIBLE = 1e-9


@compiled()
def forward_backward(graph: Graph, probabilities: Floats, log_likelihoods: Floats) -> tuple[float, Floats, Floats]:
    """Return the log-likelihood (−inf if no path fits), the (frames, states) posteriors and each arc's count.

    `log_likelihoods` is (states, frames), and `probabilities` has one value an arc.
    """
    states, frames = log_likelihoods.shape
    posteriors, arc_counts = np.zeros((frames, states), np.float32), np.zeros(len(probabilities))
    forward, log_likelihood = _forward(graph, probabilities, log_likelihoods)
    if log_likelihood == -np.inf:
        return log_likelihood, posteriors, arc_counts
    # Going back, each node shares its posterior among the arcs into it, in proportion to their forward mass.
    count, nodes = len(graph.states), forward.shape[1]
    current, earlier = np.zeros(nodes), np.zeros(nodes)
    current[-1] = 1
    for frame in range(frames, -1, -1):
        for node in range(nodes - 1, -1, -1):
            posterior, current[node] = current[node], 0
            if posterior < _NEGLIGIBLE:
                continue
            emitting = node < count
            row, receiver = frame - emitting, earlier if emitting else current
            if emitting:
                posteriors[row, graph.states[node]] += posterior
            first, last = graph.incoming_offsets[node], graph.incoming_offsets[node + 1]
            mass = 0.0
            for position in range(first, last):
                arc = graph.incoming[position]
                mass += forward[row, graph.sources[arc]] * probabilities[arc]
            for position in range(first, last):
                arc = graph.incoming[position]
                share = forward[row, graph.sources[arc]] * probabilities[arc] / mass * posterior
                arc_counts[arc] += share
                receiver[graph.sources[arc]] += share
        current, earlier = earlier, current
    return log_likelihood, posteriors, arc_counts


@compiled()
def _forward(graph: Graph, probabilities: Floats, log_likelihoods: Floats) -> tuple[Floats, float]:
    """Row t holds the forward probabilities after t frames, scaled so that the emitting nodes sum to 1."""
    states, sources, targets = graph.states, graph.sources, graph.targets
    count, frames = len(states), log_likelihoods.shape[1]
    forward = np.zeros((frames + 1, len(graph.incoming_offsets) - 1))
    forward[0, count] = 1
    log_scale = 0.0
    for frame in range(frames + 1):
        row = forward[frame]
        if frame:
            before = forward[frame - 1]
            for arc in range(graph.first_junction_arc):
                row[targets[arc]] += before[sources[arc]] * probabilities[arc]
            peak, total = -np.inf, 0.0
            for node in range(count):
                if row[node] > 0:
                    peak = max(peak, log_likelihoods[states[node], frame - 1])
            for node in range(count):
                if row[node] > 0:
                    row[node] *= np.exp(log_likelihoods[states[node], frame - 1] - peak)
                    total += row[node]
            if not total > 0:
                return forward, -np.inf
            scale = 1 / total
            for node in range(count):
                row[node] = row[node] * scale if row[node] > _BEAM * total else 0
            log_scale += peak + np.log(total)
        for arc in range(graph.first_junction_arc, len(probabilities)):
            row[targets[arc]] += row[sources[arc]] * probabilities[arc]
    return forward, log_scale + np.log(forward[-1, -1]) if forward[-1, -1] > 0 else -np.inf
