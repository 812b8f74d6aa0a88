"""The labels and the training of the SNR estimators, and their recipes."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from mmf.audio import Noise, active_level, rms_level, through_channel
from mmf.corpora import sentences, splits
from mmf.experiments.recipe import read_recipe, run_recipe
from mmf.runtime.parallel import Workers
from mmf.snr import estimate_snr
from mmf.snr.bands import BANDS, TELEPHONE, band_powers, network_inputs
from mmf.training.muon import orthogonalised
from mmf.training.snr.hard_scenes import HardScenes
from mmf.training.snr.mixtures import mix_globally, trim
from mmf.training.snr.model import SnrNetwork
from mmf.training.snr.network import NetworkSettings, export_estimator, train_network
from mmf.training.snr.scenes import activity

RATE = 16_000
HISS = np.random.default_rng(0).normal(0, 0.1, 2 * RATE).astype(np.float32)


@pytest.fixture(scope="module")
def talk(synthetic):
    return synthetic.talk(3)


@pytest.mark.parametrize("silence", [0, 0.3, 6])
def test_a_mixtures_labels_are_those_of_its_parts(talk, silence):
    noise = Noise.prepare(HISS, RATE)
    clip, cleaner = (mix_globally(talk, noise, "none", snr, silence, np.random.default_rng(1)) for snr in (5, 200))
    speech, added = cleaner.samples, clip.samples - cleaner.samples
    heard = through_channel(speech, RATE, "g712")
    level = active_level(heard, RATE)
    assert len(speech) == len(talk) + silence * RATE
    assert rms_level(speech) - rms_level(added) == pytest.approx(5, abs=0.01)
    assert level - rms_level(through_channel(added, RATE, "g712")) == pytest.approx(clip.snr_db, abs=0.05)
    assert 10 ** ((rms_level(heard) - level) / 10) == pytest.approx(clip.speech_fraction, abs=0.01)


def test_trimming_leaves_the_sound():
    np.testing.assert_array_equal(trim(np.pad(HISS, (3200, 640)), RATE), HISS)


@pytest.mark.parametrize("padding", [0, 3 * RATE])
def test_activity_from_frames_agrees_with_p56_on_the_waveform(talk, padding):
    speech = np.pad(talk, padding)
    heard = through_channel(speech, RATE, "g712")
    from_frames = activity(band_powers(speech, RATE)[:, :-1] @ TELEPHONE)
    assert 10 * np.log10(from_frames) == pytest.approx(rms_level(heard) - active_level(heard, RATE), abs=0.2)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_orthogonalising_approaches_the_polar_factor(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(
        left.T @ orthogonalised(torch.from_numpy(matrix), 4).numpy() @ right.T, np.eye(8), atol=0.35
    )


def test_the_exported_network_computes_what_was_trained(synthetic, talk):
    torch.manual_seed(0)
    model = SnrNetwork(24).requires_grad_(False)
    network = export_estimator({name: values.numpy() for name, values in model.state_dict().items()}).network
    for frames in (4, 180):
        inputs = network_inputs(band_powers(synthetic.with_white_noise(talk, 5), RATE)[None, :frames, :BANDS])
        judged, (figures, top_share) = model(*map(torch.from_numpy, inputs)), network(*inputs)
        np.testing.assert_allclose(figures, torch.cat(judged[2:], 1), atol=1e-4)
        np.testing.assert_allclose(top_share, judged.logits[:, :, -1].sigmoid(), atol=1e-4)


def test_hard_clips_are_finite_and_some_hold_no_speech_or_no_noise(talk):
    scenes = HardScenes([[talk]], [HISS], 8, np.random.default_rng(0))
    batches = [scenes.draw(30) for _ in range(20)]
    assert all(np.isfinite(each.mixture).all() and each.mixture.min() >= 0 for each in batches)
    ratios = np.concatenate([each.speech.sum((1, 2)) / each.noise.sum((1, 2)) for each in batches])
    np.testing.assert_array_equal(ratios == 0, np.concatenate([each.activity for each in batches]) == 0)
    assert np.mean(ratios == 0) == pytest.approx(HardScenes.NOISE_ONLY, abs=0.07)
    assert np.mean(ratios > 9900) == pytest.approx(HardScenes.CLEAN, abs=0.07)


def test_a_briefly_trained_network_follows_the_snr_at_any_length(synthetic, talk, tmp_path):
    settings = NetworkSettings(steps=60, batch_seconds=16, width=16, learning_rate=0.02, pool=4)
    speakers = [[talk], [synthetic.talk(3, seed=1)]]
    # Too brief and gentle to learn the task, so the second phase must start from the first's weights.
    second = replace(settings, steps=8, learning_rate=1e-3, hard=True, strictness=1)
    weights = train_network(speakers, [HISS], second, train_network(speakers, [HISS], settings))
    export_estimator(weights).save(tmp_path)
    for seconds, snr_db in ((2, 0), (9, 15)):
        found = estimate_snr(
            synthetic.with_white_noise(synthetic.talk(seconds, seed=2), snr_db), RATE, estimator=tmp_path
        )
        assert found.global_snr_db == pytest.approx(snr_db, abs=3)


@pytest.mark.parametrize("name", ["global-snr", "snr-model"])
def test_the_recipes_name_their_experiments(name):
    experiment, _ = read_recipe(Path(__file__).parents[2] / "recipes" / f"{name}.toml")
    assert experiment.__name__.endswith(name.replace("-", "_"))


def test_no_speaker_or_noise_is_in_two_parts(corpora):
    for corpus, tested in (("an4", splits.AN4_TEST_SPEAKERS), ("librispeech", splits.LIBRISPEECH_TEST_SPEAKERS)):
        train, development, test = (
            {each.speaker for each in sentences.utterances(part, corpus)} for part in sentences.PARTS
        )
        assert test == set(tested) and development and not train & development and not (train | development) & test
    assert not set(sentences.noises("train", 8000)) & {*splits.SET_B, *splits.DEVELOPMENT_NOISES}


def test_a_small_run_of_the_papers_experiments(corpora, tmp_path):
    (tmp_path / "small.toml").write_text("""
        experiment = "global-snr"
        [paper]
        scenes = ["ceiling-fan", "dryer"]
        librispeech_examples = 12
        an4_examples = 30
        rounds = 1
        sweep_scenes = ["dryer"]
        sweep_rounds = 1
        speech_seconds = [2]
        silence_seconds = [1]
        pool_sizes = [1]
    """)
    run_recipe(tmp_path / "small.toml", tmp_path / "out", tmp_path / "stages", Workers())
    with (tmp_path / "out/paper-by-noise.csv").open() as table:
        mean = list(csv.DictReader(table))[-1]
    assert float(mean["known"]) < min(2, float(mean["wada"]))
    assert len(list((tmp_path / "out").glob("*.png"))) == 3
