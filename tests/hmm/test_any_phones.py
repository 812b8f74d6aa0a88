"""The best string of any phones, beside a plain Viterbi search through a matrix of every transition."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from mmf.hmm.any_phones import PAUSE_CHANCE, at_the_start, subtract_best_path
from mmf.hmm.phones import CONTEXTS, EDGE, KINDS, PHONE_NUMBERS, SILENCE, halves

STATES, WORD_EDGE = 300, KINDS[EDGE]
RNG = np.random.default_rng(0)
HALF_STATES = RNG.integers(1, STATES, (EDGE, 2, CONTEXTS))
LOG_BIGRAM = np.log(RNG.dirichlet(np.ones(EDGE + 1), EDGE + 1), dtype=np.float32)
TABLES = HALF_STATES.transpose(1, 2, 0).astype(np.uint32).ravel(), LOG_BIGRAM


@cache
def transitions():
    """Between the nodes of `HALF_STATES` in its own order, and then silence."""
    node = np.arange(HALF_STATES.size).reshape(HALF_STATES.shape)
    moves = np.where(np.eye(node.size + 1), 0, -np.inf)
    for phone in range(EDGE):
        moves[np.ix_(node[phone, 0], node[phone, 1])] = 0
        moves[-1, node[phone, 0, WORD_EDGE]] = LOG_BIGRAM[EDGE, phone]
        moves[node[phone, 1, WORD_EDGE], -1] = LOG_BIGRAM[phone, EDGE] + np.log(PAUSE_CHANCE)
    for phone, following in product(range(EDGE), repeat=2):
        within, across = LOG_BIGRAM[phone, following], LOG_BIGRAM[phone, EDGE] + LOG_BIGRAM[EDGE, following]
        moves[node[phone, 1, KINDS[following]], node[following, 0, KINDS[phone]]] = within
        moves[node[phone, 1, WORD_EDGE], node[following, 0, WORD_EDGE]] = across + np.log(1 - PAUSE_CHANCE)
    skipping = moves.copy()
    for phone in range(EDGE):  # a second half may take no time
        leaving = np.where(np.eye(len(moves))[node[phone, 1]], -np.inf, moves[node[phone, 1]]).max(axis=0)
        skipping[node[phone, 0]] = np.maximum(moves[node[phone, 0]], leaving)
    return skipping


def plain_viterbi(scores):
    """The best score, and that of silence, after each step."""
    paths, rows = np.append(np.full(HALF_STATES.size, -np.inf), 0), []
    for row in scores:
        paths = (paths[:, None] + transitions()).max(axis=0) + row[np.append(HALF_STATES, SILENCE)]
        rows.append((paths.max(), paths[-1]))
    return np.transpose(rows)


@pytest.mark.parametrize("seed", range(5))
def test_scores_become_relative_to_the_best_path_in_any_pieces(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 3, (40, STATES)).astype(np.float32)
    scores[:, SILENCE] += 9 * (np.arange(40) % 16 < 5)
    relative, paths = scores.copy(), at_the_start()
    lags = [subtract_best_path(piece, paths, *TABLES) for piece in np.split(relative, sorted(rng.integers(0, 40, 3)))]
    best, silence = plain_viterbi(scores)
    np.testing.assert_allclose(np.cumsum(scores - relative, axis=0).T - best, 0, atol=1e-3)
    np.testing.assert_allclose(np.concatenate(lags), best - silence, atol=1e-3)
    assert (best == silence).any() and (best > silence).any()


def test_a_words_halves_depend_on_their_neighbours_inside_it():
    s, eh, v = (PHONE_NUMBERS[phone] for phone in ("S", "EH", "V"))
    assert HALF_STATES.ravel()[halves(["S", "EH", "V"])].tolist() == [
        [HALF_STATES[s, 0, WORD_EDGE], HALF_STATES[s, 1, KINDS[eh]]],
        [HALF_STATES[eh, 0, KINDS[s]], HALF_STATES[eh, 1, KINDS[v]]],
        [HALF_STATES[v, 0, KINDS[eh]], HALF_STATES[v, 1, WORD_EDGE]],
    ]
