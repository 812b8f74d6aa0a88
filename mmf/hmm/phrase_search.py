"""The best of many phrases, by branch and bound through the tree of their prefixes.

The free loop's best score from each frame to the end bounds what any continuation can reach, so only the few
prefixes that fit the audio are scored, however long the list is. The result is exact.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from mmf.hmm.model_set import Topology
from mmf.hmm.network import Graph, word_loop, word_sequence
from mmf.runtime.compiled import compiled
from mmf.units import Floats

_Tree: TypeAlias = dict[str, "_Tree"]
_END = ""  # the key that marks a whole phrase


class PhraseSearch:
    def __init__(self, topology: Topology, phrases: Iterable[Sequence[str]]) -> None:
        self._tree: _Tree = {}
        words: set[str] = set()
        for phrase in phrases:
            words.update(phrase)
            node = self._tree
            for word in (*phrase, _END):
                node = node.setdefault(word, {})
        self._loop = word_loop(topology)
        self._steps = {word: word_sequence(topology, [[word]]) for word in words}

    def best(
        self, transitions: Floats, insertion_penalty: float, log_likelihoods: Floats, floor: float = -np.inf
    ) -> tuple[str, ...] | None:
        """None if no phrase has a log probability above `floor`."""
        log_likelihoods = np.ascontiguousarray(log_likelihoods, np.float32)
        weights = {word: step.weights(transitions, insertion_penalty) for word, step in self._steps.items()}
        ahead = _to_the_end(self._loop.graph, self._loop.weights(transitions, insertion_penalty), log_likelihoods)
        at_start = np.full(len(ahead), -np.inf)
        at_start[0] = 0
        found = None
        stack: list[tuple[float, tuple[str, ...], _Tree, Floats]] = [(ahead[0], (), self._tree, at_start)]
        while stack:
            bound, prefix, node, scores = stack.pop()
            if bound <= floor:
                continue
            if _END in node and scores[-1] > floor:
                found, floor = prefix, scores[-1]
            children = []
            for word, child in node.items():
                if word != _END:
                    longer = _passing_through(self._steps[word].graph, weights[word], log_likelihoods, scores)
                    children.append(((longer + ahead).max(), (*prefix, word), child, longer))
            stack += sorted(children, key=lambda child: child[0])
        return found


@compiled()
def _passing_through(graph: Graph, weights: Floats, log_likelihoods: Floats, entering: Floats) -> Floats:
    """From the best score at the network's start after each number of frames, the same at its end."""
    count, sources, targets = len(graph.states), graph.sources, graph.targets
    scores = np.full(len(graph.incoming_offsets) - 1, -np.inf)
    before, leaving = scores.copy(), np.empty_like(entering)
    for frame in range(len(entering)):
        before, scores = scores, before
        scores[:] = -np.inf
        if frame:
            for arc in range(graph.first_junction_arc):
                scores[targets[arc]] = max(scores[targets[arc]], before[sources[arc]] + weights[arc])
            for node in range(count):
                scores[node] += log_likelihoods[frame - 1, graph.states[node]]
        scores[count] = entering[frame]
        for arc in range(graph.first_junction_arc, len(weights)):
            scores[targets[arc]] = max(scores[targets[arc]], scores[sources[arc]] + weights[arc])
        leaving[frame] = scores[-1]
    return leaving


@compiled()
def _to_the_end(graph: Graph, weights: Floats, log_likelihoods: Floats) -> Floats:
    """After each number of frames, the best score of the rest, from the network's start."""
    count, sources, targets, frames = len(graph.states), graph.sources, graph.targets, len(log_likelihoods)
    scores = np.full(len(graph.incoming_offsets) - 1, -np.inf)
    later, ahead = scores.copy(), np.empty(frames + 1)
    for frame in range(frames, -1, -1):
        later, scores = scores, later
        scores[:] = -np.inf
        if frame == frames:
            scores[-1] = 0
        else:
            for node in range(count):
                later[node] += log_likelihoods[frame, graph.states[node]]
            for arc in range(graph.first_junction_arc):
                scores[sources[arc]] = max(scores[sources[arc]], later[targets[arc]] + weights[arc])
        for arc in range(len(weights) - 1, graph.first_junction_arc - 1, -1):
            scores[sources[arc]] = max(scores[sources[arc]], scores[targets[arc]] + weights[arc])
        ahead[frame] = scores[count]
    return ahead
