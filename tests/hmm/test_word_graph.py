import math
from itertools import product

import numpy as np
import pytest

from mmf.hmm import shrinking
from mmf.hmm.word_graph import WordGraph

SENTENCES = [words for count in range(6) for words in product("ab", repeat=count)]


def least_cost(rows, start, end, sentence):
    """Bellman and Ford's search through (source, word or None, target, cost) rows."""
    best, before = {(0, start): 0.0}, None
    while best != before:
        before = dict(best)
        for ((place, node), paid), (source, word, target, cost) in product(before.items(), rows):
            if source == node and (word is None or sentence[place : place + 1] == (word,)):
                key = place + (word is not None), target
                best[key] = min(best.get(key, math.inf), paid + cost)
    return best.get((len(sentence), end), math.inf)


def checked_rows(graph):
    empty = graph.labels < 0
    assert (graph.targets[empty] > graph.sources[empty]).all()
    assert set(graph.labels[~empty]) == set(range(len(graph.words)))
    for first, tails, heads in ((0, graph.sources, graph.targets), (graph.nodes - 1, graph.targets, graph.sources)):
        reached = {first}
        for _ in range(graph.nodes):
            reached |= set(heads[np.isin(tails, list(reached))].tolist())
        assert len(reached) == graph.nodes
    words = [graph.words[label] if label >= 0 else None for label in graph.labels]
    return list(zip(graph.sources.tolist(), words, graph.targets.tolist(), graph.costs.tolist(), strict=True))


@pytest.mark.parametrize(("least", "most"), [(0, None), (1, None), (2, None), (4, None), (1, 1), (0, 2), (2, 4)])
def test_a_loop_counts_its_words(least, most):
    graph = WordGraph.loop("ab", least, most)
    checked_rows(graph)
    assert np.count_nonzero(graph.labels >= 0) == 2 * (most or least or 1)
    for words in SENTENCES:
        assert graph.allows(words) == (least <= len(words) <= (most or 9))
        assert graph.begins_with(words) == (len(words) < (most or 9))


def test_a_sequence_keeps_its_order():
    assert checked_rows(WordGraph.sequence("aba")) == [(0, "a", 1, 0), (1, "b", 2, 0), (2, "a", 3, 0)]


def test_phrases_share_their_beginnings_and_ends():
    assert len(WordGraph.phrases(product("abc", repeat=5)).labels) == 15
    for seed in range(20):
        phrases = {SENTENCES[index] for index in np.random.default_rng(seed).integers(1, len(SENTENCES), 2 + 2 * seed)}
        graph = WordGraph.phrases(sorted(phrases))
        checked_rows(graph)
        assert set(filter(graph.allows, SENTENCES)) == phrases
        assert set(filter(graph.begins_with, SENTENCES)) == {each[:n] for each in phrases for n in range(len(each))}


@pytest.mark.parametrize("determinise", [True, False])
def test_any_graph_keeps_its_sentences_and_their_costs(determinise, monkeypatch):
    if not determinise:
        monkeypatch.setattr(shrinking, "_FREE_WORK", -(10**6))
    spoken = 0
    for seed in range(60):
        rng, arcs, rows = np.random.default_rng(seed), [[] for _ in range(5)], []
        for _ in range(10):
            source, label, target = int(rng.choice([0, 2, 3, 4])), int(rng.integers(-1, 2)), int(rng.integers(5))
            cost = float(rng.choice([0, 0, 0.5, 2])) if label >= 0 or target == 1 else 0.0
            arcs[source].append((label, target, cost))
            rows.append((source, "ab"[label] if label >= 0 else None, target, cost))
        graph = WordGraph.from_arcs("ab", arcs)
        if len(graph.labels):
            spoken, shrunk = spoken + 1, checked_rows(graph)
            found = [least_cost(shrunk, 0, graph.nodes - 1, each) for each in SENTENCES[:15]]
        else:
            found = [math.inf] * 15
        assert found == pytest.approx([least_cost(rows, 0, 1, each) for each in SENTENCES[:15]])
    assert spoken > 30


def test_a_graph_that_would_blow_up_stays_small():
    arcs = [[(0, 0, 0.0), (1, 0, 0.0), (0, 41, 0.0)], [], *([(0, to, 0.0), (1, to, 0.0)] for to in range(1, 41))]
    graph = WordGraph.from_arcs("ab", arcs)  # the 41st word from the end is "a"
    assert len(graph.labels) < 100
    assert graph.allows("ba" + "b" * 40)
    assert not graph.allows("ab" + "b" * 40)
