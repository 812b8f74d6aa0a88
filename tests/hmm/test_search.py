"""The beam search and the graphs that it walks, beside a search that tries every sentence and every timing."""

from functools import cache
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmf.errors import SettingError
from mmf.hmm.search import Search
from mmf.hmm.search_graph import NO_LABEL, Chain, Moves, spell_out
from mmf.hmm.word_graph import WordGraph
from mmf.recognition.grammars import Grammar

STATES, FRAMES, WIDE = 7, 7, 1e9
OPTIONAL = np.isin(range(STATES), [2, 4])
# "b" begins as "a" does, "c" has two pronunciations, and each skippable state stands inside one word and ends another.
SPELLINGS = {"a": [(1, 2)], "b": [(1, 2, 3, 4)], "c": [(5, 4, 6), (3, 6)]}
PENALTY, PAUSE = 0.7, Chain(NO_LABEL, (0,))
SEEDS = st.integers(0, 9999)
PHRASES = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(tuple), min_size=1, max_size=8)


def problem(seed, frames=FRAMES):
    rng = np.random.default_rng(seed)
    stay = rng.uniform(0.1, 0.9, STATES)
    return Moves(np.log(stay), np.log(1 - stay), OPTIONAL), rng.normal(0, 3, (frames, STATES)).astype(np.float32)


def spelt(graph, moves):
    chains = [Chain(label, states, PENALTY) for label, word in enumerate(graph.words) for states in SPELLINGS[word]]
    return spell_out(graph, chains, [PAUSE], moves)


def said(graph, trace):
    return tuple(graph.words[span.label] for span in trace.spans)


def exhaustive(moves, scores):
    """Functions for the best score of a word between two frames, and of a sentence from a frame to the end."""

    def through(states, first, end):
        if not states or first == end:
            return 0 if first == end and OPTIONAL[list(states)].all() else -np.inf
        state, rest = states[0], states[1:]
        stays = (
            scores[first:cut, state].sum() + moves.stay[state] * (cut - first - 1) + through(rest, cut, end)
            for cut in range(first + 1, end + 1)
        )
        return max(max(stays) + moves.leave[state], through(rest, first, end) if OPTIONAL[state] else -np.inf)

    @cache
    def word(text, first, end):
        return max(through(states, first, end) for states in SPELLINGS[text]) - PENALTY

    @cache
    def sentence(words, first=0):
        ways = [0 if not words and first == len(scores) else -np.inf]
        for cut in range(first + 1, len(scores) + 1):
            ways.append(through(PAUSE.states, first, cut) + sentence(words, cut))
            ways += [word(words[0], first, cut) + sentence(words[1:], cut)] if words else []
        return max(ways)

    return word, sentence


def check_ranking(graph, costs, seed):
    """`costs` holds every sentence of the graph that can fit the frames."""
    moves, scores = problem(seed)
    word, sentence = exhaustive(moves, scores)
    totals = {words: sentence(words) - cost for words, cost in costs.items()}
    expected = sorted((total for total in totals.values() if total > -np.inf), reverse=True)
    (best,) = Search(spelt(graph, moves), WIDE).advance(scores).finished()
    ranked = Search(spelt(graph, moves), WIDE, apart=True).advance(scores).finished(5)
    assert [trace.score for trace in (best, *ranked)] == pytest.approx([expected[0], *expected[:5]], abs=1e-3)
    assert all(totals[said(graph, trace)] == pytest.approx(trace.score, abs=1e-3) for trace in (best, *ranked))
    assert len({said(graph, trace) for trace in ranked}) == len(ranked)
    assert all(one.end <= later.start for one, later in pairwise(best.spans))
    for span in best.spans if not any(costs.values()) else ():
        assert span.left - span.entered == pytest.approx(word(graph.words[span.label], span.start, span.end), abs=1e-3)


@given(PHRASES, SEEDS)
def test_phrases_are_ranked_as_trying_each_ranks_them(phrases, seed):
    check_ranking(WordGraph.phrases(phrases), dict.fromkeys(phrases, 0), seed)


@given(st.sampled_from([(0, None), (1, None), (3, None), (2, 2), (1, 3)]), SEEDS)
def test_so_are_the_strings_of_a_loop(lengths, seed):
    least, most = lengths
    strings = (words for count in range(least, (most or FRAMES) + 1) for words in product("ac", repeat=count))
    check_ranking(WordGraph.loop("ac", least, most), dict.fromkeys(strings, 0), seed)


@given(SEEDS)
def test_a_grammars_weights_count(seed):
    graph = Grammar.from_jsgf("#JSGF V1.0; grammar g; public <r> = (/9/ a | /1/ b) [c];").graph()
    moves, scores = problem(seed)
    _, sentence = exhaustive(moves, scores)
    traces = Search(spelt(graph, moves), WIDE, apart=True).advance(scores).finished(4)
    costs = {said(graph, trace): sentence(said(graph, trace)) - trace.score for trace in traces}
    assert [costs["b",] - costs["a",], costs["b", "c"] - costs["a", "c"]] == pytest.approx([np.log(9)] * 2, abs=1e-3)


@given(SEEDS, st.lists(st.integers(0, 40), max_size=6), st.booleans())
def test_it_does_not_matter_how_the_frames_arrive(seed, cuts, apart):
    moves, scores = problem(seed, 40)
    whole, pieces = (Search(spelt(WordGraph.loop("abc"), moves), 8, apart=apart) for _ in range(2))
    for piece in np.split(scores, sorted(cuts)):
        pieces.advance(piece)
    assert (pieces.finished(3), pieces.leading()) == (whole.advance(scores).finished(3), whole.leading())


@pytest.mark.parametrize("settings", [{"beam": 15}, {"beam": 100, "most_tokens": 4}, {"beam": 15, "apart": True}])
def test_a_pruned_search_keeps_a_clear_path_however_long(settings):
    rng, graph = np.random.default_rng(0), WordGraph.loop("bc")
    words = rng.choice(graph.words, 1500).tolist()
    sounds = [(0,) * rng.integers(3) + SPELLINGS[word][0] for word in words]
    states = np.repeat(*np.array([(state, rng.integers(1, 4)) for sound in sounds for state in sound]).T)
    moves, scores = problem(0, len(states))
    scores = scores / 10 + 10 * (states[:, None] == np.arange(STATES))
    (trace,) = Search(spelt(graph, moves), **settings).advance(scores).finished()
    assert list(said(graph, trace)) == words
    for span, word in zip(trace.spans, words, strict=True):
        assert tuple(state for state, _ in groupby(states[span.start : span.end])) == SPELLINGS[word][0]


def test_too_few_frames_finish_nothing():
    moves, scores = problem(0, 3)
    search = Search(spelt(WordGraph.sequence("cc"), moves), WIDE).advance(scores)
    assert (search.finished(), search.advance(scores[:1]).finished()[0].spans[1][:3]) == ([], (0, 2, 4))


def test_words_that_begin_alike_share_their_states():
    states = spelt(WordGraph.phrases(["a", "b"]), problem(0)[0]).states
    assert sorted(states[states > 0]) == [1, 2, 3, 4]


def test_a_graph_too_large_to_spell_out_is_refused():
    with pytest.raises(SettingError, match="too large"):
        spell_out(WordGraph.sequence("a" * 3000), [Chain(0, (1, 3) * 4000)], [PAUSE], problem(0)[0])
