import re

import numpy as np
import pytest
import soundfile

import mmf
from mmf.formats.manifest import read_manifest
from mmf.recognition.confidence import chance
from mmf.training.calibration import Judged, blank_weights, fit_weights

QUICKLY = ("--snr", 10, "--network-steps", 60, "--jobs", 1)


@pytest.fixture(scope="module")
def own(cli, toy_corpus, tmp_path_factory):
    """A database of the toy words, and what training said."""
    folder = tmp_path_factory.mktemp("own")
    return folder, cli("train", toy_corpus / "train.csv", "--noise", toy_corpus / "noise", *QUICKLY, "--out", folder)


def test_the_network_learns_a_users_words(own, toy_corpus):
    recognizer, tests = mmf.Recognizer.load(own[0]), read_manifest(toy_corpus / "test.csv")
    assert set(recognizer.database.network.trained.state_counts) == {"up", "down", "sideways"}
    assert mmf.score([each.text for each in tests], [recognizer.recognize(each.path).text for each in tests]).wer < 15


def test_training_ends_with_held_out_figures(own):
    errors, accepted = re.search(r"([\d.]+)% wrong or rejected.* ([\d.]+)% of other speech", own[1].stderr).groups()
    assert float(errors) < 15
    assert 0 < float(accepted) < 50  # other speech includes the words played backwards, and "up" is then "down"


def test_other_speech_is_rejected_though_none_was_supplied(own, demo):
    recognizer = mmf.Recognizer.load(own[0])
    for each in demo:
        assert recognizer.recognize(each.path).words == ()
        assert recognizer.recognize(each.path, grammar=mmf.Grammar()).rejected


def test_typed_words_share_a_grammar_with_trained_ones(own, demo, synthetic):
    recognizer, grammar = mmf.Recognizer.load(own[0]), mmf.Grammar(phrases=["sideways", demo[0].text], threshold=0)
    assert recognizer.recognize(demo[0].path, grammar=grammar).text == demo[0].text
    said = synthetic.say(["sideways"], np.random.default_rng(5))
    assert recognizer.recognize(said, 8000, grammar=grammar).text == "sideways"


def test_words_are_added_to_the_bundled_digits(cli, toy_corpus, demo, synthetic, tmp_path):
    arguments = (toy_corpus / "train.csv", "--noise", toy_corpus / "noise/hiss.wav", *QUICKLY[2:])
    mmf.Database.load().save(tmp_path / "digits")
    cli("train", *arguments, "--db", tmp_path / "digits", "--out", tmp_path / "more")
    said = synthetic.say(["down", "sideways"], np.random.default_rng(5))
    for method in ("best", "paper"):
        before, after = (mmf.Recognizer.load(tmp_path / name, method) for name in ("digits", "more"))
        assert after.recognize(said, 8000).text == "down sideways"
        assert after.recognize(demo[0].path).text == before.recognize(demo[0].path).text == demo[0].text
    refused = cli("train", *arguments, "--db", tmp_path / "more", "--out", tmp_path / "again", status=1)
    assert "has all these words already" in refused.stderr


def test_a_second_batch_of_words_keeps_the_first(cli, own, toy_corpus, synthetic, tmp_path):
    rng, inventory = np.random.default_rng(0), {"wobble": ([(300, 2500), (800, 1200), (300, 2500)], 0.45)}
    (tmp_path / "words/wobble").mkdir(parents=True)
    for take in range(6):
        soundfile.write(tmp_path / f"words/wobble/{take}.wav", synthetic.say(["wobble"], rng, inventory), 8000)
    cli(
        "train",
        tmp_path / "words",
        "--noise",
        toy_corpus / "noise",
        *QUICKLY[2:],
        "--db",
        own[0],
        "--out",
        tmp_path / "db",
    )
    said = synthetic.say(["sideways", "wobble", "down"], rng, synthetic.WORDS | inventory)
    assert mmf.Recognizer.load(tmp_path / "db").recognize(said, 8000).text == "sideways wobble down"


def test_calibration_finds_the_true_chances_until_examples_are_few():
    rng = np.random.default_rng(0)
    clues = rng.normal(size=(4000, 2))
    truth = 1 / (1 + np.exp(3 * np.abs(clues[:, 0]) - clues[:, 1] - 2))  # which no straight line gives
    judged = [Judged(*each, 1) for each in zip(clues, rng.random(4000) < truth, strict=True)]
    weights = fit_weights(judged, blank_weights(2), 1)
    assert np.abs(chance(clues, weights) - truth).mean() < 0.03
    contrary = [each._replace(right=not each.right) for each in judged[:3]]
    assert np.abs(chance(clues, fit_weights(contrary, weights, 100)) - truth).mean() < 0.06
