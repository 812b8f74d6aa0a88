"""The front end selects a noise's adapter for the speech network."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

import mmf
from mmf.audio import resample
from mmf.database.layer import Layer
from mmf.errors import ModelError
from mmf.hmm.phones import SILENCE
from mmf.noise.classifier import NoiseClassifier
from mmf.training import adapter
from mmf.training.new_noise import add_adapter

RATE = 8000


@pytest.fixture(scope="module")
def whine():
    """A tone whose pitch wavers as a voice's does, over a hiss."""
    rng, times = np.random.default_rng(0), np.arange(30 * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(210 + 25 * np.sin(9 * times) + 12 * np.sin(23 * times)) / RATE
    return (sum(np.sin(k * phase) for k in range(2, 14)) + 0.3 * rng.standard_normal(len(times))).astype("f4")


@pytest.fixture(scope="module")
def knowing(best, whine):
    database = best.database
    added = NoiseClassifier.train({"whine": [whine[: 10 * RATE]]}, database.features, database.classifier.settings)
    return replace(database, classifier=database.classifier.joined(added))


def deafened(database, hidden=256):
    """Its adapter for the whine hears only silence."""
    outer = np.zeros((2, database.network.other), np.float32)
    outer[-1, SILENCE] = 100
    adapters = {"whine": Layer(np.zeros((hidden + 1, 1), np.float32), outer)}
    return replace(database, network=replace(database.network, adapters=adapters))


def test_a_stored_adapter_acts_only_in_its_noise_and_by_its_weight(best, knowing, whine, clips, texts, tmp_path):
    deafened(knowing).save(tmp_path)
    whining = mmf.mix(clips[0], whine[10 * RATE :], 5, RATE)
    adapted, general = (mmf.Recognizer.load(tmp_path, interpolation_weight=each) for each in (None, 0))
    assert adapted.recognize(whining, RATE).text == ""
    assert general.recognize(whining, RATE).words == best.recognize(whining, RATE).words != ()
    assert adapted.recognize(clips[1], RATE).text == texts[1]


def test_a_stream_changes_adapter_with_its_noise(knowing, whine, clips, texts):
    whining = mmf.mix(np.pad(clips[0], 2 * RATE), whine[10 * RATE :], 5, RATE)
    hissing = mmf.mix(np.pad(clips[1], 3 * RATE), np.random.default_rng(0).standard_normal(9 * RATE), 20, RATE)
    chunks = np.array_split(np.concatenate([hissing, whining, hissing]), 300)
    results = mmf.Recognizer(deafened(knowing)).listen(RATE, partial=False).follow(chunks)
    assert [each.text for each in results] == [texts[1]] * 2


def test_an_adapter_for_another_network_is_refused(knowing, whine, clips):
    with pytest.raises(ModelError, match="does not fit"):
        mmf.Recognizer(deafened(knowing, hidden=7)).recognize(mmf.mix(clips[0], whine, 5, RATE), RATE)


def test_a_trained_adapter_brings_other_speech_nearer_to_its_clean_scores(best, knowing, whine, clips, monkeypatch):
    monkeypatch.setattr(adapter, "_PLAN", replace(adapter._PLAN, steps=250))
    brief = replace(knowing, network=replace(knowing.network, remembered=knowing.network.remembered[:40]))
    adapted = mmf.Recognizer(add_adapter(brief, "whine", [resample(whine[: 10 * RATE], RATE, 16_000)]))

    def log_chances(recognizer, samples):
        scores = recognizer.decoder.weigh(samples, RATE).frames.log_likelihoods[:, :-1]
        return log_softmax(scores, axis=1)

    def distance(recognizer, clip, seed):
        clean, noisy = log_chances(best, clip), mmf.mix(clip, whine[10 * RATE :], 0, RATE, seed=seed)
        return (np.exp(clean) * (clean - log_chances(recognizer, noisy))).sum()

    before, after = (
        sum(distance(each, clip, seed) for clip in clips[:2] for seed in range(8)) for each in (best, adapted)
    )
    assert after < 0.95 * before
