"""The best path through a word network, given state log-likelihoods from any source."""

from dataclasses import dataclass

import numpy as np

from mmf.hmm.network import NO_WORD, Graph, WordNetwork
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Integers

_NEVER = np.float32(-1e30)


@dataclass(frozen=True)
class Path:
    log_probability: float
    states: Integers  # one a frame
    words: list[tuple[str, int, int]]  # word, first frame, the frame after its last
    nodes: Integers  # one a frame


def viterbi(network: WordNetwork, weights: Floats, log_likelihoods: Floats) -> Path | None:
    """`weights` come from `network.weights`, and `log_likelihoods` is (frames, states). None if no path fits."""
    if log_likelihoods.shape[1] != network.topology.states or len(weights) != len(network.parameters):
        raise ValueError("the log-likelihoods or weights belong to another network")
    graph, weights = network.graph, np.maximum(weights, _NEVER)
    lattice, score = _forward(graph, weights, np.asarray(log_likelihoods.T, np.float32))
    if not score > _NEVER / 2:
        return None
    nodes, entered = _trace_back(graph, weights, lattice)
    starts = np.flatnonzero(entered)
    spans = zip(
        network.node_words[nodes[starts]].tolist(), starts.tolist(), [*starts[1:].tolist(), len(nodes)], strict=False
    )
    words = [(network.topology.words[word], start, end) for word, start, end in spans if word != NO_WORD]
    return Path(score, graph.states[nodes], words, nodes)


@compiled(fastmath={"nnan", "nsz"})
def _forward(graph: Graph, weights: Floats, log_likelihoods: Floats) -> tuple[Floats, float]:
    """Row t holds each node's best score after t frames, less a running offset that keeps float32 exact enough.

    Keeping scores in the place of back-pointers leaves this loop without branches.
    """
    states, sources, targets = graph.states, graph.sources, graph.targets
    count, frames = len(states), log_likelihoods.shape[1]
    lattice = np.empty((frames + 1, len(graph.incoming_offsets) - 1), np.float32)
    lattice[0], lattice[:, count:] = _NEVER, _NEVER
    lattice[0, count] = 0
    stay, advance = weights[1:count], weights[count + 1 : 2 * count]
    offset = 0.0
    for frame in range(frames + 1):
        row = lattice[frame]
        if frame:
            before = lattice[frame - 1]
            row[0] = before[0] + weights[0]
            same, out = before[1:count], row[1:count]
            for node in range(count - 1):
                out[node] = max(same[node] + stay[node], before[node] + advance[node])
            for arc in range(2 * count, graph.first_junction_arc):
                row[targets[arc]] = max(row[targets[arc]], before[sources[arc]] + weights[arc])
            for node in range(count):
                row[node] += log_likelihoods[states[node], frame - 1]
            if frame % 16 == 0:
                best = _NEVER / np.float32(2)
                for node in range(count):
                    best = max(best, row[node])
                for node in range(count):
                    row[node] = max(row[node] - best, _NEVER)
                offset += float(best)
        for arc in range(graph.first_junction_arc, len(weights)):
            row[targets[arc]] = max(row[targets[arc]], row[sources[arc]] + weights[arc])
    return lattice, offset + lattice[-1, -1]


@compiled()
def _trace_back(graph: Graph, weights: Floats, lattice: Floats) -> tuple[Integers, np.ndarray]:
    """The node at each frame, and whether it was entered from a junction."""
    count, frame, node = len(graph.states), len(lattice) - 1, lattice.shape[1] - 1
    nodes, entered = np.zeros(frame, np.int64), np.zeros(frame, np.bool_)
    while frame:
        emitting = node < count
        frame -= emitting
        best, source = -np.inf, np.int64(0)
        for position in range(graph.incoming_offsets[node], graph.incoming_offsets[node + 1]):
            arc = graph.incoming[position]
            score = lattice[frame, graph.sources[arc]] + weights[arc]
            if score > best:
                best, source = score, np.int64(graph.sources[arc])
        if emitting:
            nodes[frame], entered[frame] = node, source >= count
        node = int(source)
    return nodes, entered
