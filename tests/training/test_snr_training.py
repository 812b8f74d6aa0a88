"""The labels and the training of the SNR estimators, and their recipes."""

import csv

import numpy as np
import pytest
import torch

from mmf.audio import Noise, active_level, rms_level, through_channel
from mmf.corpora import sentences, splits
from mmf.experiments.recipe import run_recipe
from mmf.runtime.parallel import Workers
from mmf.snr.bands import BANDS, TELEPHONE, band_powers, network_inputs
from mmf.training.muon import orthogonalised
from mmf.training.snr.fitting import activity, export_estimator
from mmf.training.snr.mixtures import mix_globally, trim
from mmf.training.snr.model import SnrNetwork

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
        left.T @ orthogonalised(torch.from_numpy(matrix)[None])[0].numpy() @ right.T, np.eye(8), atol=0.35
    )


def test_the_exported_network_computes_what_was_trained(synthetic, talk):
    torch.manual_seed(0)
    model = SnrNetwork(24).requires_grad_(False)
    network = export_estimator(model).network
    for frames in (2, 4, 178, 180):
        inputs = network_inputs(band_powers(synthetic.with_white_noise(talk, 5), RATE)[None, :frames, :BANDS])
        judged, (figures, top_share, shares) = model(*map(torch.from_numpy, inputs)), network(*inputs)
        np.testing.assert_allclose(figures, torch.cat(judged[2:], 1), atol=1e-4)
        np.testing.assert_allclose(shares, judged.logits.sigmoid(), atol=1e-4)
        np.testing.assert_allclose(top_share, judged.logits[:, -1, 0].sigmoid(), atol=1e-4)


def test_a_clip_is_judged_alike_alone_and_in_a_batch(synthetic, talk):
    model = SnrNetwork(8).requires_grad_(False).eval()
    powers = np.stack([band_powers(synthetic.with_white_noise(talk, snr), RATE)[:, :BANDS] for snr in (0, 20)])
    together, alone = (model(*map(torch.from_numpy, network_inputs(each))) for each in (powers, powers[1:]))
    for both, one in zip(together, alone, strict=True):
        np.testing.assert_allclose(both[1:], one, atol=1e-3)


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
