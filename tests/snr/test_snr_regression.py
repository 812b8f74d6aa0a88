"""The regression paper's features against its equations, and training through the command."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, sawtooth
from scipy.stats import entropy

from mmf.snr import estimate_snr, load_estimator
from mmf.snr.contours import Contours, pitch_and_voicing
from mmf.snr.regression import features
from mmf.snr.regressors import FEATURE_SETS, regressors
from mmf.training.snr.regression import fit_weights

RATE = 16_000


@pytest.fixture(scope="module")
def noisy_talk(synthetic):
    return synthetic.with_white_noise(np.pad(synthetic.talk(2), 8120), 10)  # 300 frames


def test_energy_and_ltsv_follow_their_definitions(noisy_talk):
    frames = np.lib.stride_tricks.sliding_window_view(noisy_talk, 400)[::160] * np.hamming(400)
    power = np.abs(np.fft.rfft(frames, 512)[:, :256]) ** 2
    contours = Contours.of(noisy_talk)
    np.testing.assert_allclose(contours.energy, power.mean(axis=1) / power.mean(), rtol=1e-3)
    for frame in (19, 100, 299):
        entropies = [entropy(power[frame - span + 1 : frame + 1]) for span in (10, 15, 20)]
        np.testing.assert_allclose(contours.ltsv[:, frame], np.var(entropies, axis=1), rtol=1e-3)
        np.testing.assert_allclose(contours.band_ltsv[:, frame], entropies[0].reshape(8, 32).var(axis=1), rtol=1e-3)


@pytest.mark.parametrize("hertz", [80, 125, 200, 333])
def test_pitch_is_found_in_a_periodic_sound(synthetic, hertz):
    wave = lfilter([1], [1, -0.8], sawtooth(2 * np.pi * hertz * np.arange(RATE) / RATE))
    pitch, voicing = pitch_and_voicing(synthetic.with_white_noise(wave, 20))
    assert np.median(pitch) == pytest.approx(hertz, rel=0.03)
    assert np.median(voicing) > 0.8


def test_noise_has_no_pitch():
    pitch, voicing = pitch_and_voicing(np.random.default_rng(0).normal(size=RATE).astype(np.float32))
    assert np.mean(pitch > 0) < 0.1 and np.median(voicing) < 0.5


def test_the_312_regressors_follow_equations_1_2_and_4(noisy_talk):
    def smooth(values, frames):
        return np.convolve(np.pad(values, (frames // 2, (frames - 1) // 2), "edge"), np.ones(frames) / frames, "valid")

    def expected(pairs, windows):
        values = []
        for energy, feature in pairs:
            ranked = energy[np.argsort(feature)]
            for a, b, c, d in windows:
                first, second = ranked[3 * a : 3 * b].mean(), ranked[3 * c : 3 * d].mean()
                values.append(max(10 * np.log10(abs(second - first) / first), -20))
        return np.sort(values)

    contours, lengths = Contours.of(noisy_talk), range(5, 31, 5)
    table = [(85, 95, 5, 15), (80, 90, 10, 20), (5, 15, 85, 95), (10, 20, 80, 90)]
    energy = {frames: smooth(contours.energy, frames) for frames in lengths}
    ltsv = [smooth(row, frames) for row in contours.ltsv for frames in lengths]
    voiced = [(energy[10], smooth(contours.voicing, frames)) for frames in lengths]
    oracle = {
        "energy": expected([(each, each) for each in energy.values()], table),
        "ltsv": expected([(energy[frames], each) for frames in (10, 20, 30) for each in ltsv], table),
        "voicing": expected(voiced, [*table, (75, 85, 15, 25), (15, 25, 75, 85)]),
    }
    found = regressors(contours)
    assert found.shape == (312,)
    for name, values in oracle.items():
        np.testing.assert_allclose(np.sort(found[FEATURE_SETS[name]]), values, atol=0.05)


def test_without_a_ridge_the_fit_is_ordinary_least_squares():
    rng = np.random.default_rng(0)
    ratios, targets = rng.normal(size=(50, 6)), rng.normal(size=(50, 3))
    expected = np.linalg.lstsq(np.c_[ratios, np.ones(50)], targets)[0]
    np.testing.assert_allclose(fit_weights(ratios, targets, 0), expected, atol=1e-5)


def rumble(length, seed):
    return lfilter([0.002], [1, -0.98], np.random.default_rng(seed).normal(size=length)).astype(np.float32)


@pytest.fixture
def own_data(synthetic, tmp_path):
    for folder in ("speech", "noise"):
        (tmp_path / folder).mkdir()
    for seed in range(6):
        soundfile.write(tmp_path / f"speech/{seed}.wav", synthetic.talk(1.5, seed), RATE)
    soundfile.write(tmp_path / "noise/hiss.wav", np.random.default_rng(0).normal(0, 0.1, 4 * RATE), RATE)
    soundfile.write(tmp_path / "noise/rumble.wav", rumble(4 * RATE, 0), RATE)
    return tmp_path


def test_users_train_it_on_their_own_noises(synthetic, cli, own_data):
    model = own_data / "my:model"
    options = "--examples", 120, "--silence", 0.5, 1, "--jobs", 1
    cli("train-snr", own_data / "speech", "--noise", own_data / "noise", "--out", model, *options)
    estimator, speech = load_estimator(model), np.pad(synthetic.talk(1.5, seed=9), 6000)
    low = rumble(len(speech), 1)
    mixtures = {"hiss": synthetic.with_white_noise(speech, 6), "rumble": speech + low * speech.std() / low.std() / 2}
    for name, mixture in mixtures.items():
        probabilities = estimator.selector(features(mixture, RATE)[1][None])[0][0]
        assert estimator.noises[probabilities.argmax()] == name
        known = estimate_snr(mixture, RATE, estimator=f"{model}:{name}")
        assert known.global_snr_db == pytest.approx(6, abs=2)
        assert known == estimate_snr(mixture, RATE, estimator=model)


def test_a_silent_noise_is_named_and_nothing_is_written(cli, own_data):
    soundfile.write(own_data / "mute.wav", np.zeros(RATE), RATE)
    done = cli("train-snr", own_data / "speech", "--noise", own_data / "mute.wav", "--out", own_data / "out", status=1)
    assert done.stderr.count("\n") == 1 and "mute.wav" in done.stderr
    assert not (own_data / "out").exists()
