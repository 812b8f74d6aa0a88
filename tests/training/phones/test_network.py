"""From flat start to an exported network, on a synthetic language whose words are one phone each."""

from functools import partial

import numpy as np
import pytest
import torch

from mmf.audio import resample
from mmf.database.speech_network import LOOK_AHEAD
from mmf.hmm.phones import PHONES
from mmf.training.loop import Plan, fit
from mmf.training.phones.alignment import align_phones
from mmf.training.phones.export import export_phone_network
from mmf.training.phones.fitting import PhoneLoss, count_phones, draw_batch, draw_lesson
from mmf.training.phones.model import PhoneNetwork
from mmf.training.phones.scripts import ScriptWriter
from mmf.training.scenes import SceneSettings
from mmf.training.sounds import Sounds

LEXICON = {"up": [("AH",)], "down": [("D",)], "sideways": [("S",)]}
SPEAKERS = ["toy/one"] * 30


@pytest.fixture(scope="module")
def aligned(synthetic):
    rng = np.random.default_rng(0)
    said = synthetic.sentences(len(SPEAKERS), rng)
    speech = Sounds.of_speech((resample(synthetic.say(words, rng), 8000, 16000) for words in said), 16000)
    return speech, said, align_phones(speech, said, SPEAKERS, LEXICON.get)


@pytest.fixture(scope="module")
def trained(aligned, toy_material):
    writer = ScriptWriter(aligned[0], aligned[2], SPEAKERS, (), {"toy": 1})
    (half_states, bigram), simulator = count_phones(writer, 100), toy_material.simulator(SceneSettings())
    torch.manual_seed(0)
    network, draw = PhoneNetwork(half_states.max() + 2, 32), partial(draw_lesson, writer, simulator)
    batches = partial(draw_batch, draw, half_states, 48)
    return network, draw, fit(network, batches, PhoneLoss(network, half_states, bigram), Plan(30, 1e-2))


def test_a_flat_start_finds_the_words(synthetic, aligned):
    _, said, timings = aligned
    assert [tuple(word.text for word in each.words) for each in timings] == said
    for word in (word for each in timings for word in each.words):
        usual = synthetic.WORDS[word.text][1]  # it is said up to 15% faster or slower, and fades in and out
        assert (word.edges[-1] - word.edges[0]) / 100 == pytest.approx(usual, abs=0.15 * usual + 0.07)


def test_a_scripts_phones_lie_where_its_sound_is(aligned):
    writer = ScriptWriter(aligned[0], aligned[2], SPEAKERS, (), {"toy": 1})
    for seed in range(10):
        samples, halves, spans = writer(300, np.random.default_rng(seed))
        power = np.square(samples).reshape(-1, 160).sum(axis=1)
        assert sum(power[start : end + 2].sum() for start, end in spans) > 0.98 * power.sum()
        assert {PHONES[half // 18] for half in halves.ravel()} <= {"AH", "D", "S"}


def test_training_lowers_the_loss(trained):
    losses = trained[2]
    assert np.mean(losses[-5:]) < np.mean(losses[:3]) / 2


def test_the_exported_network_agrees_with_pytorch_however_the_steps_are_cut(trained):
    network, draw, _ = trained
    examples = [draw(60, np.random.default_rng(seed)).views for seed in range(40)]
    model, views = export_phone_network(network, examples), examples[0][None]
    with torch.no_grad():
        expected = network.eval()(torch.from_numpy(views))[0].numpy()
    whole, parts, pasts = model(views, *model.zero_inputs[1:])[0], [], model.zero_inputs[1:]
    for part in np.split(views, [1, 4, 30], axis=1):
        scores, _, *pasts = model(np.ascontiguousarray(part), *pasts)
        parts.append(scores)
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-4)
    assert np.abs(whole - expected)[LOOK_AHEAD:].mean() < 0.1 * expected.std()
