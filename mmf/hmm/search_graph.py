"""A graph of words, spelt out in HMM states. The words that leave a node share their first states, as in a tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmf.errors import SettingError
from mmf.hmm.word_graph import WordGraph
from mmf.units import Flags, Floats, Integers

JUNCTION = NO_LABEL = -1
_MOST_NODES = 20_000_000


class Chain(NamedTuple):
    """One way to say a word, or to be silent."""

    label: int
    states: tuple[int, ...]
    cost: float = 0


class Moves(NamedTuple):
    """For each state, the log probabilities of staying and of leaving, and whether it may be skipped."""

    stay: Floats
    leave: Floats
    optional: Flags


class SearchGraph(NamedTuple):
    """The word graph's nodes come first, as junctions, which take no time. A word's last arc has its label."""

    states: Integers  # of each node, or JUNCTION
    first_arcs: Integers  # (2 nodes + 1,): of each node's arcs to emitting nodes, then of those to junctions
    targets: Integers
    weights: Floats
    labels: Integers
    end: int


def spell_out(graph: WordGraph, chains: Sequence[Chain], pauses: Sequence[Chain], moves: Moves) -> SearchGraph:
    """`chains` say the graph's words, in the order of their labels. `pauses` may come before and after any word."""
    every = [*chains, *pauses]
    lengths, costs = np.array([len(each.states) for each in every]), np.array([each.cost for each in every])
    used, sources, targets, graph_costs = _uses(graph, chains, len(pauses))
    if len(used) * int(lengths.max()) > _MOST_NODES:
        raise SettingError(f"the grammar is too large: spelt out, it may have over {_MOST_NODES:,} states")
    spellings = np.full((len(every), lengths.max()), -1, np.int32)
    spellings[np.arange(lengths.max()) < lengths[:, None]] = [state for each in every for state in each.states]
    # Sorted, a chain shares with the one before it all that it can share with any.
    order = np.lexsort((np.argsort(np.lexsort(spellings.T[::-1]))[used], sources))
    used, sources, targets, graph_costs = used[order], sources[order], targets[order], graph_costs[order]
    rows = spellings[used]
    new = rows >= 0
    new[1:] &= ~np.logical_and.accumulate((rows[1:] == rows[:-1]) & (sources[1:] == sources[:-1])[:, None], axis=1)
    numbers = np.maximum.accumulate(np.cumsum(new, dtype=np.int32).reshape(new.shape) * new) + (graph.nodes - 1)
    numbers = np.column_stack((sources, numbers))

    states = np.concatenate((np.full(graph.nodes, JUNCTION), rows[new]))
    stay, leave, optional = (np.append(each, 0)[states] for each in moves)
    nodes, parents = np.arange(graph.nodes, len(states)), np.append(np.arange(graph.nodes), numbers[:, :-1][new])
    lasts, empty = numbers[np.arange(len(used)), lengths[used]], graph.labels < 0
    moving = _with_skips(parents[nodes], nodes, np.zeros(len(nodes)), np.full(len(nodes), NO_LABEL), parents, optional)
    labels = np.array([each.label for each in every])[used]
    ending = _with_skips(lasts, targets, -costs[used] - graph_costs, labels, parents, optional)
    arcs = [
        (nodes, nodes, stay[nodes] - leave[nodes], np.full(len(nodes), NO_LABEL)),
        (graph.sources[empty], graph.targets[empty], -graph.costs[empty], np.full(empty.sum(), NO_LABEL)),
        *moving,
        *ending,
    ]
    sources, targets, weights, labels = (np.concatenate(column) for column in zip(*arcs, strict=True))
    groups = 2 * sources + (targets < graph.nodes)
    order = np.argsort(groups, kind="stable")
    return SearchGraph(
        states.astype(np.int32),
        np.append(0, np.cumsum(np.bincount(groups, minlength=2 * len(states)))).astype(np.uint32),
        targets[order].astype(np.uint32),
        (weights + leave[sources])[order].astype(np.float32),
        labels[order].astype(np.int32),
        graph.nodes - 1,
    )


def _uses(graph: WordGraph, chains: Sequence[Chain], pauses: int) -> tuple[Integers, Integers, Integers, Floats]:
    """The chain, source, target and cost of each way along an arc, and of each pause at a node where one can wait."""
    counts = np.bincount([each.label for each in chains], minlength=len(graph.words))
    spoken = np.flatnonzero(graph.labels >= 0)
    ways = counts[graph.labels[spoken]]
    arcs = np.repeat(spoken, ways)
    used = np.arange(len(arcs)) + np.repeat(np.cumsum(counts)[graph.labels[spoken]] - np.cumsum(ways), ways)
    waits = np.repeat(np.union1d(graph.sources[spoken], [graph.nodes - 1]), pauses)
    return (
        np.append(used, len(chains) + np.arange(len(waits)) % pauses),
        np.append(graph.sources[arcs], waits),
        np.append(graph.targets[arcs], waits),
        np.append(graph.costs[arcs], np.zeros(len(waits))),
    )


def _with_skips(
    sources: Integers, targets: Integers, weights: Floats, labels: Integers, parents: Integers, optional: Integers
) -> list[tuple[np.ndarray, ...]]:
    skips = optional[sources] > 0
    return [
        (sources, targets, weights, labels),
        (parents[sources[skips]], targets[skips], weights[skips], labels[skips]),
    ]
