from itertools import product

import numpy as np
import pytest
import torch

from mmf.hmm.any_phones import PAUSE_CHANCE
from mmf.hmm.phones import CONTEXTS, EDGE, PHONE_NUMBERS, SILENCE, halves
from mmf.training.phones.mmi import loop_posteriors, phone_loop, transcript_chain, transcript_posteriors


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    return rng.integers(1, 12, (EDGE, 2, CONTEXTS)), rng.dirichlet(np.ones(EDGE + 1), EDGE + 1)


def test_the_loop_gives_a_word_the_chance_of_its_phones(tables):
    bigram, word = tables[1], [PHONE_NUMBERS[phone] for phone in ("S", "OW")]
    loop = phone_loop(1 + np.arange(tables[0].size).reshape(tables[0].shape), bigram)
    path = [SILENCE, *(1 + halves(("S", "OW")).ravel()[[0, 0, 1, 2]]), SILENCE]  # the vowel skips its second half
    _, total = loop_posteriors(loop, torch.eye(len(loop.states))[None, path])
    assert total.exp().item() == pytest.approx(bigram[[EDGE, *word], [*word, EDGE]].prod() * PAUSE_CHANCE**2, rel=1e-4)


def test_the_loops_posteriors_are_the_gradient_of_the_textbook_total(tables):
    loop = phone_loop(*tables)
    likelihoods = torch.tensor(np.random.default_rng(0).uniform(0.05, 1, (2, 6, 12)), dtype=torch.float32)
    logs = likelihoods.log().requires_grad_()
    first, *rest = logs.exp()[:, :, loop.states].unbind(1)
    forward = loop.ends[0] * first
    for row in rest:
        forward = forward @ loop.moves.to_dense()[len(loop.states) :, len(loop.states) :] * row
    (expected := (forward @ loop.ends[1, 0]).log()).sum().backward()
    torch.testing.assert_close(loop_posteriors(loop, likelihoods), (logs.grad, expected.detach()))


def test_the_transcripts_posteriors_add_up_every_path():
    """One short phone in the middle of three steps: its second half and both pauses are optional."""
    likelihoods = np.random.default_rng(0).uniform(0.1, 1, (3, 3))
    nodes = transcript_chain(np.array([[1, 2]]), np.array([[1.0, 2.0]]), 3)
    (found,), total = transcript_posteriors(torch.tensor(nodes[None]), torch.tensor(likelihoods[None]))
    expected, chain = np.zeros((3, 3)), np.array([SILENCE, 1, 2, SILENCE])
    for path in product(range(4), repeat=3):
        if list(path) == sorted(path) and 1 in path:
            expected[range(3), chain[list(path)]] += likelihoods[range(3), chain[list(path)]].prod()
    assert total.item() == pytest.approx(np.log(expected[0].sum()))
    np.testing.assert_allclose(found, expected / expected[0].sum())


@pytest.mark.parametrize("phones", [4, 40])
def test_more_phones_than_steps_have_no_path(phones):
    edges = np.linspace(0, 2, phones + 1)
    nodes = transcript_chain(np.ones((phones, 2), int), np.c_[edges[:-1], edges[1:]], 2)
    assert not transcript_posteriors(torch.tensor(nodes[None]), torch.ones(1, 2, 3))[1].isfinite()
