"""Networks of word models, for decoding and for embedded training.

The nodes are emitting nodes, then junctions, which take no time. The first junction is the start and
the last is the end, and an arc between junctions leads to a later one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmf.errors import DataError
from mmf.hmm.model_set import ADVANCE, SKIP, STAY, Topology
from mmf.units import Floats, Integers

NO_WORD = -1
_CERTAIN, _IMPOSSIBLE = -2, -1  # as parameters, they index two values appended to the transitions


class Graph(NamedTuple):
    """What the recursions walk.

    With N emitting nodes, arc n is node n's self-loop and arc N + n comes from node n − 1: these need no
    look-up. The other arcs into emitting nodes follow, and from `first_junction_arc` those into junctions.
    """

    states: Integers  # the HMM state of each emitting node
    sources: Integers
    targets: Integers
    first_junction_arc: int
    incoming: Integers  # arcs, grouped by target
    incoming_offsets: Integers  # (nodes + 1,)


@dataclass(frozen=True, eq=False)
class WordNetwork:
    """It holds no probabilities, so one network serves every set with its topology."""

    topology: Topology
    graph: Graph
    node_words: Integers  # for each emitting node, an index into the topology's words, or NO_WORD
    parameters: Integers  # for each arc, an index into the flattened transitions
    word_entries: Floats  # for each arc, 1 if it begins a word

    def probabilities(self, transitions: Floats) -> Floats:
        """Of each arc."""
        return np.concatenate((transitions.ravel(), (1.0, 0.0)))[self.parameters]

    def weights(self, transitions: Floats, insertion_penalty: float = 0) -> Floats:
        """The log probability of each arc, less the penalty where a word begins."""
        with np.errstate(divide="ignore"):
            return (np.log(self.probabilities(transitions)) - insertion_penalty * self.word_entries).astype(np.float32)


class Junction(int):
    """Numbered apart from the emitting nodes until the network is built."""


class NetworkBuilder:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._word_indices = {word: index for index, word in enumerate(topology.words)}
        self._junctions = 0
        self._nodes: list[tuple[int, int, int, int]] = []  # state, word, self-loop, arc from the node before
        self._arcs: list[tuple[int, int, int, bool]] = []  # source, target, parameter, begins a word

    def junction(self) -> Junction:
        self._junctions += 1
        return Junction(self._junctions - 1)

    @property
    def nodes(self) -> int:
        """How many emitting nodes there are so far."""
        return len(self._nodes)

    def word(self, word: str, source: Junction, target: Junction) -> None:
        if word not in self._word_indices:
            raise DataError(f"the word {word!r} is not in the vocabulary")
        states = self._topology.word_states[word]
        self._chain(states, states, self._word_indices[word], source, target, _CERTAIN)

    def words(self, words: Sequence[str], source: Junction, target: Junction) -> None:
        for word in words[:-1]:
            self.word(word, source, source := self.junction())
        self.word(words[-1], source, target)

    def silence(self, source: Junction, target: Junction) -> None:
        states = self._topology.silence_states
        first = self._chain(states, states, NO_WORD, source, target, _CERTAIN)
        self._arcs.append((first, first + 2, _parameter(states[0], SKIP), False))
        self._arcs.append((first + 2, first, _parameter(states[2], SKIP), False))

    def pause(self, source: Junction, target: Junction) -> None:
        topology = self._topology
        entry = _parameter(topology.pause_entry_row, ADVANCE)
        self._chain([topology.silence_states[1]], [topology.pause_row], NO_WORD, source, target, entry)
        self._arcs.append((source, target, _parameter(topology.pause_entry_row, SKIP), False))

    def bypass(self, source: Junction, target: Junction) -> None:
        self._arcs.append((source, target, _CERTAIN, False))

    def build(self) -> WordNetwork:
        count = len(self._nodes)
        states, words, loops, advances = np.array(self._nodes).T

        def number(node: int) -> int:
            return count + node if isinstance(node, Junction) else node

        others = np.array([(number(source), number(target), *rest) for source, target, *rest in self._arcs])
        others = others[np.argsort(others[:, 1], kind="stable")]
        nodes = np.arange(count)
        sources = np.concatenate((nodes, np.maximum(nodes - 1, 0), others[:, 0]))
        targets = np.concatenate((nodes, nodes, others[:, 1]))
        offsets = np.cumsum([0, *np.bincount(targets, minlength=count + self._junctions)])
        graph = Graph(
            states.astype(np.uint32),
            sources.astype(np.uint32),
            targets.astype(np.uint32),
            int((targets < count).sum()),
            np.argsort(targets, kind="stable"),
            offsets,
        )
        entries = np.concatenate((np.zeros(2 * count), others[:, 3]))
        return WordNetwork(self._topology, graph, words, np.concatenate((loops, advances, others[:, 2])), entries)

    def _chain(
        self, states: Sequence[int], rows: Sequence[int], word: int, source: Junction, target: Junction, entry: int
    ) -> int:
        first, arriving = len(self._nodes), _IMPOSSIBLE
        for state, row in zip(states, rows, strict=True):
            self._nodes.append((state, word, _parameter(row, STAY), arriving))
            arriving = _parameter(row, ADVANCE)
        self._arcs.append((source, first, entry, word != NO_WORD))
        self._arcs.append((len(self._nodes) - 1, target, arriving, False))
        return first


def word_loop(topology: Topology) -> WordNetwork:
    """Any number of words, none included, with silence anywhere."""
    builder = NetworkBuilder(topology)
    start, word_end, loop = builder.junction(), builder.junction(), builder.junction()
    builder.bypass(start, loop)
    for word in topology.words:
        builder.word(word, loop, word_end)
    builder.pause(word_end, loop)
    builder.silence(loop, loop)
    return builder.build()


def path_of_loop(topology: Topology, words: Sequence[str]) -> WordNetwork:
    """Just those paths of `word_loop` that say these words, so that the scores of the two compare."""
    builder = NetworkBuilder(topology)
    builder.bypass(builder.junction(), here := builder.junction())
    builder.silence(here, here)
    for word in words:
        builder.word(word, here, here := builder.junction())
        builder.pause(here, here := builder.junction())
        builder.silence(here, here)
    return builder.build()


def transcript_network(topology: Topology, words: Sequence[str], *, padded: bool = False) -> WordNetwork:
    """The words in order with `sp` between them, and `sil` at both ends: optional unless `padded`."""
    builder = NetworkBuilder(topology)

    def silence(source: Junction) -> Junction:
        builder.silence(source, target := builder.junction())
        if not padded:
            builder.bypass(source, target)
        return target

    here = silence(builder.junction())
    for position, word in enumerate(words):
        if position:
            builder.pause(here, here := builder.junction())
        builder.word(word, here, here := builder.junction())
    silence(here)
    return builder.build()


def _parameter(row: int, move: int) -> int:
    return 3 * row + move
