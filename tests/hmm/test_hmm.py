import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from mmf.features.gaussians import GaussianMixtures
from mmf.hmm import ModelSet, Topology, transcript_network, viterbi, word_loop
from mmf.hmm.baum_welch import accumulate, reestimate, separate, split_gaussians
from mmf.hmm.conversion import from_hmmlearn, to_hmmlearn
from mmf.hmm.forward_backward import forward_backward
from mmf.hmm.network import NetworkBuilder, path_of_loop

WIDTH = 4
EXIT = np.full((1, WIDTH), 50.0)
seeds = st.integers(0, 10**6)


def random_set(rng, state_counts=(4, 3), gaussians=2):
    topology = Topology(tuple("ab")[: len(state_counts)], state_counts)
    mixtures = [
        (rng.dirichlet(np.full(size, 5)), rng.normal(size=(size, WIDTH)), rng.uniform(0.5, 2, (size, WIDTH)))
        for size in [gaussians] * sum(state_counts) + [3] * 3
    ]
    transitions = rng.uniform(0.2, 1, (topology.states + 2, 3))
    transitions[: sum(state_counts), 2] = transitions[[topology.states - 2, topology.pause_row], 2] = 0
    transitions[topology.pause_entry_row, 0] = 0
    densities = GaussianMixtures.stack([tuple(part.astype(np.float32) for part in each) for each in mixtures])
    return ModelSet(topology, densities, transitions / transitions.sum(axis=1, keepdims=True))


def one_word(model):
    builder = NetworkBuilder(model.topology)
    builder.word("a", builder.junction(), builder.junction())
    return builder.build()


def oracle(model, **options):
    """hmmlearn's model, made to leave the word by a last frame that only its exit state explains, at no cost."""
    converted = to_hmmlearn(model, "a", **options)
    converted.means_[-1], converted.covars_[-1] = EXIT, 1 / (2 * np.pi)
    return converted


@given(seed=seeds, frames=st.integers(1, 700))
def test_densities_equal_scipy(seed, frames):
    rng = np.random.default_rng(seed)
    densities, features = random_set(rng).densities, rng.normal(0, 3, (frames, WIDTH))
    expected = [
        logsumexp(norm.logpdf(features[:, None], means, np.sqrt(variances)).sum(axis=2), b=weights, axis=1)
        for weights, means, variances in densities.unstack()
    ]
    np.testing.assert_allclose(densities.log_likelihoods(features), np.transpose(expected), rtol=1e-5, atol=5e-5)


@given(seed=seeds, frames=st.integers(4, 80))
def test_likelihood_and_path_equal_hmmlearn(seed, frames):
    rng = np.random.default_rng(seed)
    model, features = random_set(rng), rng.normal(size=(frames, WIDTH)).astype(np.float32)
    network, ended = one_word(model), np.vstack([features, EXIT])
    assert accumulate(model, [(network, features)]).log_likelihood == pytest.approx(
        oracle(model).score(ended), abs=2e-3
    )
    path = viterbi(network, network.weights(model.transitions), model.densities.log_likelihoods(features))
    log_probability, states = oracle(model).decode(ended)
    assert path.log_probability == pytest.approx(log_probability, abs=2e-3)
    assert path.states.tolist() == states[:-1].tolist()
    assert path.words == [("a", 0, frames)]


def test_one_em_step_equals_hmmlearn():
    rng = np.random.default_rng(1)
    model = random_set(rng)
    utterances = [rng.normal(size=(rng.integers(10, 30), WIDTH)).astype(np.float32) for _ in range(40)]
    network = one_word(model)
    ours = to_hmmlearn(
        reestimate(model, accumulate(model, [(network, each) for each in utterances]), np.zeros(WIDTH)), "a"
    )
    theirs, before = oracle(model, n_iter=1, params="tmcw"), oracle(model)
    theirs.fit(
        np.vstack([part for each in utterances for part in (each, EXIT)]), [len(each) + 1 for each in utterances]
    )
    for name in ("transmat_", "weights_", "means_"):
        np.testing.assert_allclose(getattr(ours, name)[:-1], getattr(theirs, name)[:-1], atol=1e-4)
    # hmmlearn measures spread around the old means.
    np.testing.assert_allclose(
        ours.covars_[:-1], (theirs.covars_ - (theirs.means_ - before.means_) ** 2)[:-1], atol=1e-4
    )


@given(seed=seeds)
def test_conversion_to_hmmlearn_and_back_loses_nothing(seed):
    model, blank = random_set(np.random.default_rng(seed)), random_set(np.random.default_rng(seed + 1), gaussians=1)
    for word in "ab":
        blank = from_hmmlearn(blank, word, to_hmmlearn(model, word))
    assert np.array_equal(blank.transitions[:7], model.transitions[:7])
    for name in ("weights", "means", "variances"):
        assert np.array_equal(getattr(blank.densities, name)[:14], getattr(model.densities, name)[:14])


def unit_log_probabilities(model, unit, log_likelihoods):
    """Of every way that one unit can emit these frames and exit, worked out from the topology's description."""
    topology, moves = model.topology, model.transitions
    states = list(topology.word_states.get(unit, topology.silence_states))
    rows = states
    if unit == "sp":
        states, rows = [states[1]], [topology.pause_row]
    matrix = np.diag(moves[rows, 0]) + np.diag(moves[rows[:-1], 1], 1)
    if unit == "sil":
        matrix[0, 2], matrix[2, 0] = moves[rows[0], 2], moves[rows[2], 2]
    found = []
    for path in itertools.product(range(len(states)), repeat=len(log_likelihoods)):
        chance = np.prod([matrix[pair] for pair in itertools.pairwise(path)]) * moves[rows[-1], 1]
        if path[0] == 0 and path[-1] == len(states) - 1 and chance:
            found.append(
                np.log(chance) + sum(frame[states[step]] for frame, step in zip(log_likelihoods, path, strict=True))
            )
    return found


def loop_paths(model, log_likelihoods, penalty, after_word=False):
    enter, bypass = np.log(model.transitions[model.topology.pause_entry_row, 1:])
    if after_word:
        yield from ((score + bypass, words) for score, words in loop_paths(model, log_likelihoods, penalty))
    elif len(log_likelihoods) == 0:
        yield 0.0, ()
    for unit, length in itertools.product(
        ["sp"] if after_word else ["a", "b", "sil"], range(1, len(log_likelihoods) + 1)
    ):
        is_word = unit in "ab"
        for head in unit_log_probabilities(model, unit, log_likelihoods[:length]):
            for score, words in loop_paths(model, log_likelihoods[length:], penalty, is_word):
                yield head + score + enter * after_word - penalty * is_word, (unit,) * is_word + words


@pytest.mark.parametrize("seed", range(6))
def test_connected_words_equal_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    model, log_likelihoods = random_set(rng, (2, 1)), rng.normal(0, 3, (5, 6)).astype(np.float32)
    network = word_loop(model.topology)
    score, words = max(loop_paths(model, log_likelihoods, 1.5))
    path = viterbi(network, network.weights(model.transitions, 1.5), log_likelihoods)
    assert (path.log_probability, tuple(word for word, *_ in path.words)) == (pytest.approx(score, abs=1e-4), words)
    total, posteriors, _ = forward_backward(
        network.graph, network.probabilities(model.transitions), log_likelihoods.T.copy()
    )
    assert total == pytest.approx(logsumexp([score for score, _ in loop_paths(model, log_likelihoods, 0)]), abs=1e-4)
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-5)


def test_word_times_and_repeated_words():
    model = random_set(np.random.default_rng(0), (2, 2))
    states = [4, 5, 6, 0, 1, 1, 0, 1, 5, 5, 2, 2, 3]
    network = word_loop(model.topology)
    path = viterbi(network, network.weights(model.transitions), 100 * np.eye(7)[states])
    assert (path.states.tolist(), path.words) == (states, [("a", 3, 6), ("a", 6, 8), ("b", 10, 13)])


@given(seed=seeds)
def test_embedded_training_never_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    model = random_set(rng)
    data = [
        (transcript_network(model.topology, rng.choice(["a", "b"], 3)), rng.normal(size=(60, WIDTH))) for _ in range(8)
    ]
    fits = []
    for _ in range(3):
        fits.append((statistics := accumulate(model, data)).log_likelihood)
        model = reestimate(model, statistics, np.full(WIDTH, 0.01))
    assert fits == sorted(fits)


def test_an_utterance_too_short_is_reported_and_an_unseen_word_keeps_its_model():
    rng = np.random.default_rng(0)
    model = random_set(rng)
    network = transcript_network(model.topology, ["a", "a"])
    statistics = accumulate(model, [(network, rng.normal(size=(frames, WIDTH))) for frames in (50, 7)])
    updated = reestimate(model, statistics, np.full(WIDTH, 0.01))
    assert statistics.unaligned == [1]
    assert np.array_equal(updated.densities.means[8:14], model.densities.means[8:14])
    assert all(np.isfinite(array).all() for array in updated.to_arrays("set").values())
    assert viterbi(network, network.weights(model.transitions), np.zeros((7, 10))) is None


def test_splitting_keeps_each_mixtures_mean():
    model = random_set(np.random.default_rng(0))
    grown = replace(model, densities=split_gaussians(model.densities, [5] * 10))
    for (weights, means, _), (old_weights, old_means, _) in zip(
        grown.densities.unstack(), model.densities.unstack(), strict=True
    ):
        assert len(weights) == 5
        np.testing.assert_allclose(weights @ means, old_weights @ old_means, atol=1e-6)


def test_mmi_makes_the_transcripts_likelier_than_their_rivals():
    rng = np.random.default_rng(0)
    model = random_set(rng)
    heard = [((word,), rng.normal(place, 1, (12, model.densities.means.shape[1])).astype(np.float32))
             for place, word in enumerate(model.topology.words) for _ in range(10)]  # fmt: skip
    log_posteriors = []
    for _ in range(6):
        said = accumulate(model, [(path_of_loop(model.topology, words), each) for words, each in heard], 0.2)
        possible = accumulate(model, [(word_loop(model.topology), each) for _, each in heard], 0.2)
        log_posteriors.append(said.log_likelihood - possible.log_likelihood)
        model = separate(model, said, possible)
    assert (np.diff(log_posteriors) > 0).all() and log_posteriors[0] / 2 < log_posteriors[-1] < 0
    unmoved = separate(model, said, said).densities
    np.testing.assert_allclose(unmoved.means, model.densities.means, atol=1e-5)
    np.testing.assert_allclose(unmoved.variances, model.densities.variances, atol=1e-5)
