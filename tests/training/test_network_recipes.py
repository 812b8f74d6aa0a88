"""The recipes that train the SNR network and the enhancer, with synthetic audio in the place of the corpora."""

import numpy as np
import pytest
import soundfile

from mmf.corpora import voices
from mmf.enhancement import EnhancerModel, enhance
from mmf.experiments.recipe import run_recipe
from mmf.files.storage import BUNDLED
from mmf.formats.utterance import Utterance
from mmf.runtime.parallel import Workers
from mmf.snr import estimate_snr

RATE = 16_000


@pytest.fixture
def run(toy_material, tmp_path, monkeypatch):
    said = [Utterance(str(index), str(tmp_path / f"{index}.wav")) for index in range(2)]
    for index, each in enumerate(said):
        soundfile.write(each.path, 0.05 * toy_material.speech[index], RATE)
    monkeypatch.setattr(voices, "CORPORA", ())
    monkeypatch.setattr(voices, "training_speech", lambda: {"synthetic": said})
    for kind in ("scenes", "events", "music"):
        monkeypatch.setattr(voices, f"training_{kind}", lambda _, kind=kind: [getattr(toy_material, kind)[0]])
    monkeypatch.chdir(tmp_path)

    def run_keys(keys):
        (tmp_path / "small.toml").write_text(keys)
        run_recipe(tmp_path / "small.toml", tmp_path / "out", tmp_path / "stages", Workers(1))

    return run_keys


def test_a_briefly_trained_network_follows_the_snr_at_any_length(run, synthetic):
    run("""
        experiment = "snr-model"
        models = "models"
        network = {steps = 90, batch_seconds = 12, width = 16, learning_rate = 0.02}
    """)
    for seconds, snr_db in ((2, 0), (9, 15)):
        noisy = synthetic.with_white_noise(synthetic.talk(seconds, seed=2), snr_db)
        assert estimate_snr(noisy, RATE, estimator="models/snr-default").global_snr_db == pytest.approx(snr_db, abs=3)


def test_a_briefly_trained_enhancer_removes_noise(run, synthetic, tmp_path):
    run('experiment = "enhancer-model"\nsteps = 30\nbatch_seconds = 5\nlearning_rate = 0.03\nhold_out = false')
    clean = synthetic.talk(3, seed=2)
    noisy = synthetic.with_white_noise(clean, 0)
    enhanced = enhance(noisy, RATE, model=EnhancerModel.load(tmp_path / "out/model"))
    assert np.corrcoef(enhanced, clean)[0, 1] > np.corrcoef(noisy, clean)[0, 1] + 0.1
    assert not np.allclose(enhanced, enhance(noisy, RATE), atol=1e-3)
    assert (tmp_path / "out/loss.png").exists()


def test_training_starts_from_a_stored_enhancer(run, synthetic, tmp_path):
    noisy = synthetic.with_white_noise(synthetic.talk(3, seed=2), 5)
    start = f"steps = 1\nbatch_seconds = 3\nlearning_rate = 1e-9\nstart = '{BUNDLED}"
    run(f"experiment = 'enhancer-model'\nhold_out = false\n{start}/enhancer'")
    trained = EnhancerModel.load(tmp_path / "out/model")
    np.testing.assert_allclose(enhance(noisy, RATE, model=trained), enhance(noisy, RATE), atol=1e-4)
