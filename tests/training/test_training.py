import json
import shutil

import numpy as np
import pytest
import soundfile

import mmf
from mmf.audio import Noise, Speech, add_noise
from mmf.database.exemplars import Exemplar, Exemplars
from mmf.features.mfcc import measure_bands
from mmf.features.settings import ETSI, FeatureSettings
from mmf.formats.manifest import read_manifest
from mmf.training.harvest import find_runs
from mmf.training.remixing import SPEECH_LEVEL, SpectralNoise
from mmf.training.settings import Listening
from mmf.training.speech import at_speeds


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


def test_word_folders_with_rare_unalignable_and_broken_recordings(synthetic, cli, toy_corpus, tmp_path):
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


def test_without_pytorch_training_says_so_and_works(cli, toy_corpus, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "from importlib.machinery import PathFinder\n"
        "find = PathFinder.find_spec\n"
        "PathFinder.find_spec = lambda name, *rest: None if name == 'torch' else find(name, *rest)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    arguments = ("--noise", toy_corpus / "noise", "--snr", 10, "--jobs", 1, "--out", tmp_path / "db")
    assert "without PyTorch" in cli("train", toy_corpus / "train.csv", *arguments).stderr
    assert wer(mmf.Recognizer.load(tmp_path / "db"), read_manifest(toy_corpus / "test.csv")) == 0


@pytest.mark.parametrize("features", [FeatureSettings(), ETSI])
def test_mixing_spectra_matches_mixing_audio(synthetic, features):
    rng = np.random.default_rng(0)
    speech = Speech.prepare(synthetic.say(["down", "up", "sideways"] * 3, rng), 8000, "g712")
    speech = Speech(speech.samples * 10 ** ((SPEECH_LEVEL - speech.level) / 20), SPEECH_LEVEL)
    noise = Noise.prepare(synthetic.noise("hiss", 20, rng), 8000)
    remembered = Exemplars.collect([Exemplar(measure_bands(speech.samples, features), [0], (2, 0))])[0]
    mixed = SpectralNoise(noise.samples, Listening(features)).add_to(remembered.bands, 5, rng)
    heard = measure_bands(add_noise(speech, noise, 5, rng).samples, features)
    assert remembered.words == (2, 0)
    np.testing.assert_allclose(np.log(mixed.mel).mean(axis=0), np.log(heard.mel).mean(axis=0), atol=0.2)


def test_recordings_that_are_noisy_already_train_a_database(synthetic, cli, toy_corpus, tmp_path):
    rng, rows = np.random.default_rng(1), ["path,text"]
    for index, words in enumerate(synthetic.sentences(24, rng)):
        noisy = mmf.mix(synthetic.say(words, rng), synthetic.noise(("rumble", "hiss")[index % 2], 5, rng), 12, 8000)
        soundfile.write(tmp_path / f"{index}.wav", noisy, 8000)
        rows.append(f"{index}.wav,{' '.join(words)}")
    (tmp_path / "noisy.csv").write_text("\n".join(rows))
    arguments = ("--noise", toy_corpus / "noise", "--snr", 10, "--network-steps", 0, "--jobs", 1)
    cli("train", tmp_path / "noisy.csv", *arguments, "--out", tmp_path / "db")
    assert wer(mmf.Recognizer.load(tmp_path / "db"), read_manifest(toy_corpus / "test.csv")) < 5


def test_adapt_adds_a_noise_that_is_then_selected(synthetic, cli, toy_database, tmp_path):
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


def test_harvest_cuts_out_the_wanted_word(synthetic):
    rng = np.random.default_rng(0)
    examples = [
        at_speeds(str(index), words, synthetic.say(words, rng), 8000, [1], 0)[0]
        for index, words in enumerate(synthetic.sentences(30, rng))
    ]
    runs = list(find_runs(examples, {"sideways"}))
    assert sum(len(words) for _, words, _, _ in runs) == sum(each.words.count("sideways") for each in examples)
    assert all(0.45 < (end - start) / len(words) < 1 for _, words, start, end in runs)
