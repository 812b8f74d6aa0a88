import numpy as np
import pytest

import mmf
from mmf.errors import ModelError, SettingError
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import read_table
from mmf.router import Lazy


@pytest.fixture(scope="module")
def noisy(synthetic):
    def mixed(noise, snr_db):
        rng = np.random.default_rng(0)
        background = np.sin(np.arange(32000) * 2.0) if noise == "whistle" else synthetic.noise(noise, 4, rng)
        return mmf.mix(synthetic.say(["up", "sideways"], rng), background, snr_db, 8000)

    return mixed


@pytest.fixture
def front_end(toy_database):
    return mmf.FrontEnd.load(toy_database, snr_estimator="detector")


@pytest.mark.parametrize(
    ("noise", "snr_db", "chosen"),
    [
        ("hiss", 3, "loud"),
        ("hiss", 17, "quiet"),
        ("hiss", 40, "other"),
        ("rumble", 5, "other"),
        ("whistle", 5, "other"),
    ],
)
def test_the_nearest_route_is_called_and_only_it_is_loaded(noisy, front_end, noise, snr_db, chosen):
    def target(name):
        return Lazy(lambda: loaded.append(name) or (lambda audio, rate: (name, len(audio), rate)))

    loaded, samples = [], noisy(noise, snr_db)
    router = mmf.Router({("hiss", 5): target("loud"), ("hiss", 20): target("quiet")}, target("other"), front_end)
    assert router(samples, 8000) == router(samples, 8000) == (chosen, len(samples), 8000)
    assert loaded == [chosen]


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({("his", 5): print}, "'his'"),
        ({"hiss": print}, "a noise and an SNR"),
        ({("hiss", float("nan")): print}, "SNR must lie"),
        ({("hiss", 5): "exp/hiss"}, "callable"),
    ],
)
def test_a_route_that_could_never_work_is_refused_at_once(front_end, routes, cause):
    with pytest.raises(SettingError, match=cause):
        mmf.Router(routes, print, front_end)


def test_route_writes_a_data_directory_for_each_model(cli, toy_corpus, toy_database, tmp_path):
    arguments = (
        "route",
        toy_corpus / "test.csv",
        "--db",
        toy_database,
        "--snr-estimator",
        "detector",
        "--out",
        tmp_path,
    )
    cli(*arguments)
    texts = {each.id: each.text for each in read_input(toy_corpus / "test.csv")}
    assert list(read_table(tmp_path / "utt2model").values()) == ["rumble@10dB", "hiss@10dB"] * 4
    assert {each.id: each.text for each in read_input(tmp_path / "hiss@10dB")} == dict(list(texts.items())[1::2])
    assert [float(value) for value in read_table(tmp_path / "utt2snr").values()] == pytest.approx([10] * 8, abs=2)
    assert "not empty" in cli(*arguments, status=1).stderr


def test_a_front_end_learns_from_noise_alone_and_is_stored(noisy, synthetic, tmp_path):
    rng = np.random.default_rng(1)
    noises = {"hiss": synthetic.noise("hiss", 20, rng), "rumble": [synthetic.noise("rumble", 2, rng) for _ in range(2)]}
    mmf.FrontEnd.train(noises, 8000, snrs_db=[0, 15]).save(tmp_path)
    front_end = mmf.FrontEnd.load(tmp_path, snr_estimator="detector")
    assert front_end(noisy("rumble", 13), 8000).model_set == ("rumble", 15)
    router = mmf.Router({("hiss", 0): lambda *_: "hiss"}, lambda *_: "other", front_end)
    assert [router(noisy(name, 3), 8000) for name in ("hiss", "whistle")] == ["hiss", "other"]
    with pytest.raises(ModelError, match="noise alone"):
        mmf.Recognizer.load(tmp_path)


def test_training_from_noise_alone_never_replaces_word_models(toy_corpus, toy_database):
    with pytest.raises(ModelError, match="holds word models"):
        mmf.FrontEnd.train({"hiss": toy_corpus / "noise/hiss.wav"}).save(toy_database)
    assert mmf.Database.load(toy_database).words
