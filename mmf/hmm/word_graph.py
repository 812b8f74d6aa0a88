"""What may be said, as a graph of words. It knows nothing of how they sound."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from mmf.hmm.shrinking import EMPTY, END, START, Arc, Arcs, share, shrink
from mmf.units import Floats, Integers


@dataclass(frozen=True, eq=False)
class WordGraph:
    """One row an arc, in the order of their sources.

    Node 0 is the start and the last node the end, and every node lies on a way between them. An empty arc always
    leads to a higher node; a word's arc may lead to any, the start too.
    """

    words: tuple[str, ...]
    nodes: int
    sources: Integers
    targets: Integers
    labels: Integers  # indices of `words`, or `EMPTY`
    costs: Floats  # nats

    @classmethod
    def loop(cls, words: Iterable[str], least: int = 1, most: int | None = None) -> "WordGraph":
        """Any of the words, from `least` to `most` times."""
        words = tuple(dict.fromkeys(words))

        def any_word(target: int) -> list[Arc]:
            return [(label, target, 0.0) for label in range(len(words))]

        if most is not None:
            arcs = [any_word(slot + 1) + [(EMPTY, most, 0.0)] * (slot >= least) for slot in range(most)]
            return cls._packed(words, [*arcs, []])
        # The last word repeats. It leads back to the node `after`, so that the empty arc to its own node rises.
        after = max(least - 1, 1)
        arcs = [any_word(slot + 1) for slot in range(after - 1)]
        arcs.append(any_word(after + 1) if least > 1 else [(EMPTY, after + least, 0.0)])
        return cls._packed(words, [*arcs, [(EMPTY, after + 1, 0.0), (EMPTY, after + 2, 0.0)], any_word(after), []])

    @classmethod
    def sequence(cls, words: Iterable[str]) -> "WordGraph":
        """Just these words in turn: arc `i` has the `i`th, from node `i` to node `i + 1`."""
        labels: dict[str, int] = {}
        arcs = [[(labels.setdefault(word, len(labels)), node, 0.0)] for node, word in enumerate(words, 1)]
        return cls._packed(tuple(labels), [*arcs, []])

    @classmethod
    def phrases(cls, phrases: Iterable[Sequence[str]]) -> "WordGraph":
        """Any one of the phrases. They share their beginnings and their ends."""
        labels: dict[str, int] = {}
        children: dict[tuple[int, str], int] = {}
        arcs: Arcs = [[], []]
        for phrase in phrases:
            node = START
            for word in phrase:
                if (child := children.setdefault((node, word), len(arcs))) == len(arcs):
                    arcs[node].append((labels.setdefault(word, len(labels)), child, 0.0))
                    arcs.append([])
                node = child
            arcs[node].append((EMPTY, END, 0.0))
        return cls._packed(tuple(labels), share(arcs))

    @classmethod
    def from_arcs(cls, words: Sequence[str], arcs: Arcs) -> "WordGraph":
        """A small graph with the sentences of any other, in the form that `mmf.hmm.shrinking` describes."""
        return cls._packed(words, shrink(arcs))

    @classmethod
    def _packed(cls, words: Sequence[str], arcs: Arcs) -> "WordGraph":
        sources = np.repeat(np.arange(len(arcs), dtype=np.int32), [len(leaving) for leaving in arcs])
        labels, targets, costs = np.fromiter(chain.from_iterable(chain.from_iterable(arcs)), float).reshape(-1, 3).T
        used = np.unique(labels[labels >= 0]).astype(int)
        labels = np.where(labels >= 0, np.searchsorted(used, labels), EMPTY)
        kept = tuple(words[label] for label in used.tolist())
        return cls(
            kept, len(arcs), sources, targets.astype(np.int32), labels.astype(np.int32), costs.astype(np.float32)
        )

    def allows(self, words: Iterable[str]) -> bool:
        return self.nodes - 1 in self._nodes_after(words)

    def begins_with(self, words: Iterable[str]) -> bool:
        """Whether more words could follow these."""
        return any((self.labels[self._leaving(node)] != EMPTY).any() for node in self._nodes_after(words))

    def _nodes_after(self, words: Iterable[str]) -> set[int]:
        nodes = self._closure({0})
        for word in words:
            if word not in self._labels:
                return set()
            nodes = self._closure(self._follow(nodes, self._labels[word]))
        return nodes

    def _closure(self, nodes: set[int]) -> set[int]:
        new = nodes
        while new := self._follow(new, EMPTY) - nodes:
            nodes |= new
        return nodes

    def _follow(self, nodes: set[int], label: int) -> set[int]:
        return {
            to for rows in map(self._leaving, nodes) for to in self.targets[rows][self.labels[rows] == label].tolist()
        }

    def _leaving(self, node: int) -> slice:
        return slice(self._first_rows[node], self._first_rows[node + 1])

    @cached_property
    def _first_rows(self) -> Integers:
        return np.searchsorted(self.sources, np.arange(self.nodes + 1))

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.words)}
