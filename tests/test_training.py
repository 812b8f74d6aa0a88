import json
import shutil

import numpy as np
import pytest
import soundfile

import mmf
from mmf.adaptation.vts import add_noise_to_densities
from mmf.features.mfcc import dct_matrix
from mmf.features.settings import FeatureSettings
from mmf.formats.manifest import read_manifest
from mmf.gaussians import GaussianMixtures
from mmf.training.harvest import find_runs
from mmf.training.speech import at_speeds
from tests import synthetic


def wer(recognizer, utterances):
    return mmf.score(
        [each.text for each in utterances], [recognizer.recognize(each.path).text for each in utterances]
    ).wer


def test_state_counts_follow_spoken_length(toy_database):
    topology = mmf.Database.load(toy_database).multi_style.topology
    counts = dict(zip(topology.words, topology.state_counts, strict=True))
    assert counts["up"] < counts["down"] < counts["sideways"] == pytest.approx(24, abs=5)


def test_the_database_does_not_depend_on_jobs(cli, toy_corpus, toy_database, tmp_path):
    cli(
        "train",
        toy_corpus / "train.csv",
        "--noise",
        toy_corpus / "noise",
        "--network-steps",
        0,
        "--jobs",
        2,
        "--out",
        tmp_path,
    )
    assert (tmp_path / "manifest.json").read_bytes() == (toy_database / "manifest.json").read_bytes()


def test_word_folders_with_rare_unalignable_and_broken_recordings(cli, toy_corpus, tmp_path):
    rng, words = np.random.default_rng(0), tmp_path / "words"
    for name, count in (("Up", 6), ("down", 6), ("sideways", 1), ("up " * 40 + "down", 1)):
        (words / name).mkdir(parents=True)
        for take in range(count):
            soundfile.write(words / name / f"{take}.wav", synthetic.say(name.lower().split()[:1], rng), 8000)
    (words / "down/broken.wav").write_text("no")
    arguments = ("--noise", toy_corpus / "noise/hiss.wav", "--snr", 10, "--network-steps", 0, "--preprocessing", "dd")
    messages = cli("train", words, *arguments, "--out", tmp_path / "db", "--jobs", 1, status=1).stderr
    assert all(part in messages for part in ("broken.wav", "up_down/0: left out", "more recordings: sideways (1)"))
    database = mmf.Database.load(tmp_path / "db")
    assert (database.words, database.preprocessing) == (("down", "sideways", "up"), "dd")
    assert all(np.isfinite(array).all() for array in database.sets["hiss", 10].to_arrays("").values())
    noisy = mmf.mix(synthetic.say(["down", "up"], rng), synthetic.noise("hiss", 3, rng), 10, 8000)
    assert mmf.Recognizer(database).recognize(noisy, 8000).text == "down up"
    assert np.array_equal(mmf.FrontEnd(database)(noisy, 8000).audio, mmf.enhance(noisy, 8000, method="dd"))


def test_the_network_alone_learns_a_users_words(cli, toy_corpus, tmp_path):
    arguments = ("--noise", toy_corpus / "noise", "--snr", 10, "--network-steps", 80, "--jobs", 1)
    cli("train", toy_corpus / "train.csv", *arguments, "--out", tmp_path)
    recognizer = mmf.Recognizer.load(tmp_path, interpolation_weight=0, insertion_penalty=5)
    assert recognizer.database.neural is not None
    assert wer(recognizer, read_manifest(toy_corpus / "test.csv")) < 15


def test_without_pytorch_training_says_so_and_works(cli, toy_corpus, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    arguments = ("--noise", toy_corpus / "noise", "--snr", 10, "--jobs", 1, "--out", tmp_path / "db")
    assert "without PyTorch" in cli("train", toy_corpus / "train.csv", *arguments).stderr
    assert wer(mmf.Recognizer.load(tmp_path / "db"), read_manifest(toy_corpus / "test.csv")) == 0


def test_predicted_noisy_means_match_a_simulation():
    rng, dct = np.random.default_rng(0), dct_matrix(13, 23)
    mean, noise_mean = rng.normal(size=(2, 39)) * np.tile(0.6 ** np.arange(13), 3) * 3
    mean[13:], noise_mean[13:] = 0.02 * mean[13:], 0
    speech, noise = (centre + 0.05 * rng.normal(size=(20000, 39)) for centre in (mean, noise_mean))

    def added(step):
        return np.logaddexp(*((part[:, :13] + step * part[:, 13:26]) @ dct for part in (speech, noise))) @ dct.T

    clean = GaussianMixtures(np.ones(1), mean[None], np.full((1, 39), 0.05**2), np.arange(2))
    predicted = add_noise_to_densities(clean, noise, FeatureSettings()).means[0]
    np.testing.assert_allclose(
        predicted[:26], np.r_[added(0).mean(axis=0), (added(1) - added(0)).mean(axis=0)], atol=3e-3
    )


def test_adapt_adds_a_noise_that_is_then_selected(cli, toy_database, tmp_path):
    rng, folder = np.random.default_rng(0), shutil.copytree(toy_database, tmp_path / "db")
    drone = synthetic.noise("white", 9, rng) + 0.1 * np.sin(np.arange(72000) * 0.9)
    soundfile.write(tmp_path / "my drone.wav", drone[:40000], 8000)
    cli("adapt", "--noise", tmp_path / "my drone.wav", "--out", folder)
    soundfile.write(tmp_path / "a.wav", mmf.mix(synthetic.say(["down", "up"], rng), drone[40000:], 5, 8000), 8000)
    found = json.loads(
        cli("recognize", tmp_path / "a.wav", "--db", folder, "--method", "select", "--format", "jsonl").stdout
    )
    assert (found["text"], found["model_set"], found["familiar"]) == ("down up", "my_drone@5dB", True)
    assert "already knows" in cli("adapt", "--noise", tmp_path / "my drone.wav", "--out", folder, status=1).stderr


def test_harvest_cuts_out_the_wanted_word():
    rng = np.random.default_rng(0)
    examples = [
        at_speeds(str(index), words, synthetic.say(words, rng), 8000, [1], 0)[0]
        for index, words in enumerate(synthetic.sentences(30, rng))
    ]
    runs = list(find_runs(examples, {"sideways"}))
    assert sum(len(words) for _, words, _, _ in runs) == sum(each.words.count("sideways") for each in examples)
    assert all(0.45 < (end - start) / len(words) < 1 for _, words, start, end in runs)
