from itertools import product

import numpy as np
import pytest

from mmf.hmm.phones import CONTEXTS, EDGE, SILENCE
from mmf.training.phones.mmi import loop_posteriors, phone_loop, transcript_posteriors


def dense_total(loop, likelihoods):
    """The textbook forward pass, on a matrix from which the junctions are eliminated."""
    count, nodes = len(loop.states), int(loop.targets.max()) + 1
    arcs = np.zeros((nodes, nodes))
    np.add.at(arcs, (loop.sources, loop.targets), loop.probabilities)
    through = np.linalg.inv(np.eye(nodes - count) - arcs[count:, count:])
    moves = arcs[:count, :count] + arcs[:count, count:] @ through @ arcs[count:, :count]
    forward = (through @ arcs[count:, :count])[-2] * likelihoods[0, loop.states]
    for row in likelihoods[1:]:
        forward = forward @ moves * row[loop.states]
    return np.log(forward @ (arcs[:count, count:] @ through)[:, -1])


def test_the_loops_posteriors_are_the_gradient_of_the_textbook_total():
    rng = np.random.default_rng(0)
    loop = phone_loop(rng.integers(1, 12, (EDGE, 2, CONTEXTS)), rng.dirichlet(np.ones(EDGE + 1), EDGE + 1))
    likelihoods = rng.uniform(0.05, 1, (6, 12, 2))
    posteriors, totals = loop_posteriors(loop, likelihoods.astype(np.float32))
    assert totals == pytest.approx([dense_total(loop, likelihoods[..., scene]) for scene in (0, 1)], abs=1e-3)
    for step, state in ((0, SILENCE), (3, 5), (5, 11)):
        doubled = likelihoods[..., 1].copy()
        doubled[step, state] *= 2  # the total is linear in each likelihood
        gain = np.exp(dense_total(loop, doubled) - dense_total(loop, likelihoods[..., 1])) - 1
        assert posteriors[step, state, 1] == pytest.approx(gain, rel=1e-3)


def test_the_transcripts_posteriors_add_up_every_path():
    """One short phone in the middle of three steps: its second half and both pauses are optional."""
    likelihoods, found = np.random.default_rng(0).uniform(0.1, 1, (3, 3)), np.zeros((3, 3))
    total = transcript_posteriors(np.array([[1, 2]]), np.array([[1.0, 2.0]]), likelihoods, found)
    expected, chain = np.zeros((3, 3)), np.array([SILENCE, 1, 2, SILENCE])
    for path in product(range(4), repeat=3):
        if list(path) == sorted(path) and 1 in path:
            expected[range(3), chain[list(path)]] += likelihoods[range(3), chain[list(path)]].prod()
    assert total == pytest.approx(np.log(expected[0].sum()))
    np.testing.assert_allclose(found, expected / expected[0].sum())


def test_more_phones_than_steps_have_no_path():
    spans = np.array([[0, 0.5], [0.5, 1], [1, 1.5], [1.5, 2]])
    assert transcript_posteriors(np.ones((4, 2), int), spans, np.ones((2, 3)), np.zeros((2, 3))) == -np.inf
