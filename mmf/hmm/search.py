"""A beam search through a spelt-out graph of words. It takes state log-likelihoods as they come, from any source."""

from typing import NamedTuple

import numpy as np
from numba import njit

from mmf.hmm.search_graph import JUNCTION, NO_LABEL, SearchGraph
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Integers

_TOKEN = np.dtype(
    [("score", "f8"), ("entered", "f8"), ("key", "i8"), ("node", "u4"), ("link", "i4"), ("start", "i4"), ("slot", "u4")]
)
_LINK = np.dtype(
    [("entered", "f8"), ("score", "f8"), ("before", "i4"), ("label", "i4"), ("start", "i4"), ("end", "i4")]
)
_ROOM = 4  # a frame may hold so many times the tokens that are kept


class LabelSpan(NamedTuple):
    """A word's frames, with the path's score before and after them."""

    label: int
    start: int
    end: int
    entered: float
    left: float


class Trace(NamedTuple):
    score: float
    spans: list[LabelSpan]


class Search:
    """With `apart`, paths with different words never merge, so that the next best can be found too."""

    def __init__(self, graph: SearchGraph, beam: float, most_tokens: int = 8192, *, apart: bool = False) -> None:
        self._graph, self._settings = graph, (float(beam), most_tokens, apart)
        self._tokens, self._links = np.zeros(1, _TOKEN), np.zeros(1024, _LINK)
        self._linked, self.frames = 1, 0  # link 0 is the start

    def advance(self, log_likelihoods: Floats) -> "Search":
        """Take the next (frames, states)."""
        scores = np.ascontiguousarray(log_likelihoods, np.float32)
        self._tokens, self._links, self._linked = _advance(
            self._graph, scores, self.frames, self._tokens, self._links, self._linked, *self._settings
        )
        self.frames += len(scores)
        return self

    def finished(self, count: int = 1) -> list[Trace]:
        """The best paths that have reached the graph's end, if any have."""
        tokens = self._tokens[self._tokens["node"] == self._graph.end]
        return [self._trace(tokens[index]) for index in np.argsort(-tokens["score"], kind="stable")[:count]]

    def leading(self) -> Trace:
        """The best path so far, with the words that it has ended."""
        return self._trace(self._tokens[self._tokens["score"].argmax()])

    def _trace(self, token: np.void) -> Trace:
        spans, link = [], token["link"]
        while link:
            entered, left, link, label, start, end = self._links.item(link)
            spans.append(LabelSpan(label, start, end, entered, left))
        return Trace(float(token["score"]), spans[::-1])


@compiled()
def _advance(
    graph: SearchGraph,
    scores: Floats,
    first_frame: int,
    held: np.ndarray,
    links: np.ndarray,
    linked: int,
    beam: float,
    most: int,
    apart: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """A token's key is its node plus a hash of its words. `table` needs no clearing, since tokens know their slots."""
    states, first_arcs, targets, weights, labels, _ = graph
    room = _ROOM * most if apart else min(_ROOM * most, len(states))
    size = 2
    while size < 2 * room:
        size *= 2
    tokens, others = np.empty(room + 1, _TOKEN), np.empty(room + 1, _TOKEN)
    table, waiting = np.empty(size, np.uint32), np.empty(2 * room + 1, np.uint32)
    count, floor = len(held), -np.inf
    for index in range(count):
        tokens[index] = held[index]
    for row in range(-1 if first_frame == 0 else 0, len(scores)):
        frame, best = first_frame + row, -np.inf
        if row >= 0:
            tokens, others, before, count = others, tokens, count, 0
            for index in range(before):
                token = others[index]
                for arc in range(first_arcs[2 * token.node], first_arcs[2 * token.node + 1] * (token.score >= floor)):
                    score = token.score + weights[arc] + scores[row, states[targets[arc]]]
                    if score > best - beam:
                        best = max(best, score)
                        place, count = _place(tokens, count, table, token.key - token.node, targets[arc], score)
                        arrived, entering = tokens[place], states[token.node] == JUNCTION
                        arrived.link, arrived.start = token.link, frame if entering else token.start
                        arrived.entered = token.score if entering else token.entered
            floor = _floor(tokens, count, best - beam, best, most)
        else:
            for index in range(count):
                table[tokens[index].slot] = index
        pending = count
        for index in range(count):
            waiting[index] = count - 1 - index
        while pending:
            pending -= 1
            token = tokens[waiting[pending]]
            for arc in range(first_arcs[2 * token.node + 1], first_arcs[2 * token.node + 2] * (token.score >= floor)):
                history, score = token.key - token.node, token.score + weights[arc]
                if apart and labels[arc] != NO_LABEL:
                    history = (history + labels[arc] + 1) * 6364136223846793005
                place, count = _place(tokens, count, table, history, targets[arc], score)
                if place == room:
                    continue
                if labels[arc] != NO_LABEL and linked == len(links):
                    links, linked = _collected(links, tokens[:count], place)
                tokens[place].link = token.link
                if labels[arc] != NO_LABEL:
                    link = links[linked]
                    link.before, link.label, link.start, link.end = token.link, labels[arc], token.start, frame + 1
                    link.entered, link.score, tokens[place].link, linked = token.entered, score, linked, linked + 1
                waiting[pending], pending = place, min(pending + 1, 2 * room)
    return tokens[:count].copy(), links, linked


@njit(inline="always")
def _place(tokens: np.ndarray, count: int, table: Integers, history: int, node: int, score: float) -> tuple[int, int]:
    """Where a better token has been put, or else the spare last place; and the new count."""
    key, mask, spare = history + node, len(table) - 1, len(tokens) - 1
    slot = (key + (key >> 32)) & mask
    while table[slot] < count and tokens[table[slot]].slot == slot:
        known = tokens[table[slot]]
        if known.key == key:
            if score <= known.score:
                return spare, count
            known.score = score
            return np.int64(table[slot]), count  # type: ignore[return-value]
        slot = (slot + 1) & mask
    if count == spare:
        return spare, count
    token, table[slot] = tokens[count], count
    token.key, token.node, token.slot, token.score = key, node, slot, score
    return count, count + 1


@njit(inline="always")
def _floor(tokens: np.ndarray, count: int, low: float, high: float, most: int) -> float:
    """The lowest score that goes on: `low`, or what leaves about `most` tokens."""
    for _ in range(12 if count > most else 0):
        middle, above = (low + high) / 2, 0
        for index in range(count):
            above += tokens[index].score >= middle
        low, high = (middle, high) if above >= most else (low, middle)
    return low


@compiled()
def _collected(links: np.ndarray, tokens: np.ndarray, unlinked: int) -> tuple[np.ndarray, int]:
    """Keep just the links that a token leads back to, in an array with as much room again."""
    tokens[unlinked].link, numbers, count = 0, np.zeros(len(links), np.int32), 1
    for token in tokens:
        link = token.link
        while link and not numbers[link]:
            numbers[link], link, count = 1, links[link].before, count + 1
    kept, count = np.empty(max(len(links), 2 * count), _LINK), 1
    for link in range(1, len(links)):
        if numbers[link]:
            kept[count] = links[link]
            kept[count].before, numbers[link], count = numbers[links[link].before], count, count + 1
    for token in tokens:
        token.link = numbers[token.link]
    return kept, count
