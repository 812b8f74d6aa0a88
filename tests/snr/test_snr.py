"""The public SNR interface, and the bundled default."""

import subprocess
import sys
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from mmf.audio import Noise, Source, Speech, active_level, add_noise, resample, rms_level, through_channel
from mmf.corpora import fsdd, sentences
from mmf.errors import AudioError, ModelError, SettingError
from mmf.snr import ESTIMATORS, SnrEstimate, estimate_snr, estimate_snr_windows
from mmf.snr.bands import band_powers
from mmf.snr.pieces import Pieces

RATE = 16_000


@pytest.fixture(scope="module")
def talk(synthetic):
    return synthetic.talk(5)


@pytest.fixture(scope="module")
def noisy_talk(synthetic, talk):
    return synthetic.with_white_noise(talk, 8)


@pytest.mark.parametrize("snr_db", [-3, 5, 15])
def test_the_default_finds_both_snrs_of_a_mixture(synthetic, talk, snr_db):
    speech = np.pad(talk, 2 * RATE)
    noisy = synthetic.with_white_noise(speech, snr_db)
    heard_speech, heard_noise = (through_channel(part, RATE, "g712") for part in (speech, noisy - speech))
    level = active_level(heard_speech, RATE)
    found = estimate_snr(noisy, RATE)
    assert found.global_snr_db == pytest.approx(snr_db, abs=1)
    assert found.snr_db == pytest.approx(level - rms_level(heard_noise), abs=1.5)
    assert found.speech_fraction == pytest.approx(10 ** ((rms_level(heard_speech) - level) / 10), abs=0.1)
    assert 0 < found.uncertainty_db < 2


def test_noise_above_8_khz_counts_in_the_global_snr_alone(synthetic, talk):
    noisy = synthetic.with_white_noise(resample(talk, RATE, 48_000), 3)
    wide, narrow = estimate_snr(noisy, 48_000), estimate_snr(resample(noisy, 48_000, RATE), RATE)
    assert wide.global_snr_db == pytest.approx(3, abs=1)
    assert narrow.global_snr_db == pytest.approx(3 + 10 * np.log10(3), abs=1)
    assert wide.snr_db == pytest.approx(narrow.snr_db, abs=0.5)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_gain_offset_and_digital_silence_change_no_snr(noisy_talk, estimator):
    def snrs(samples):
        return astuple(estimate_snr(samples, RATE, estimator=estimator))[:2]

    for changed in (noisy_talk * 1e-5, noisy_talk * 2**31, noisy_talk + 0.3, np.pad(noisy_talk, RATE)):
        assert snrs(changed) == pytest.approx(snrs(noisy_talk), abs=0.2)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_estimator_orders_mixtures_by_snr(synthetic, talk, estimator):
    found = [estimate_snr(synthetic.with_white_noise(talk, snr), RATE, estimator=estimator) for snr in (0, 10, 20)]
    assert np.diff([(each.snr_db, each.global_snr_db) for each in found], axis=0).min() > 3


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("level", [0, 0.25])
def test_silence_has_no_snr(estimator, level):
    assert estimate_snr(np.full(RATE, level), RATE, estimator=estimator) == SnrEstimate(None, None, None, 0)


def test_the_default_hears_no_speech_in_hiss_or_hum(synthetic):
    hum = np.sin(2 * np.pi * 120 * np.arange(3 * RATE) / RATE)
    for noise in (synthetic.with_white_noise(hum, -40), synthetic.with_white_noise(hum, 30)):
        assert estimate_snr(noise, RATE) == SnrEstimate(None, None, None, 0)


def test_the_default_takes_most_recorded_barks_and_ticks_for_noise(corpora):
    clips = [clip for each in sentences.noises("impulsive", 8000).values() for clip in each]
    found = [estimate_snr(clip, 8000).snr_db is not None for clip in clips]
    assert np.mean(found) < 0.2


def test_the_default_finds_trimmed_words_and_reads_clean_sentences_high(corpora):
    words = fsdd.utterances(corpora / "fsdd", 1)
    assert all(estimate_snr(each.open()).snr_db is not None for each in words)
    readings = [estimate_snr(each.open()).snr_db for each in sentences.utterances("development", "an4")[::4]]
    assert np.percentile(readings, 5) > 25


def test_a_stressed_word_is_not_taken_for_a_knock(corpora):
    (read,) = (each for each in sentences.utterances("development", "librispeech") if each.id == "4680-16042-0001")
    assert estimate_snr(read.open()).snr_db > 25


def test_a_long_recording_that_is_mostly_noise_adds_up(synthetic, talk):
    speech = np.concatenate([np.zeros(40 * RATE), talk, np.zeros(50 * RATE), talk, np.zeros(20 * RATE)])
    found = estimate_snr(synthetic.with_white_noise(speech, 0), RATE)
    assert found.global_snr_db == pytest.approx(0, abs=1)
    assert found.speech_fraction == pytest.approx(10 / 120, abs=0.02)


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(ESTIMATORS),
    st.sampled_from([8000, 11_025, 44_100]),
    st.floats(0.101, 0.6),
    st.floats(-25, 9),
    st.sampled_from([0.0002, 0.02, 1]),
)
def test_any_finite_audio_gives_finite_figures_or_none(estimator, rate, seconds, exponent, density):
    rng, length = np.random.default_rng(0), int(seconds * rate)
    samples = rng.uniform(-1, 1, length) * (rng.random(length) < density) * 10**exponent
    found = estimate_snr(samples, rate, estimator=estimator)
    assert (found.snr_db is None) == (found.global_snr_db is None)
    assert np.isfinite([value for value in astuple(found) if value is not None]).all()
    assert 0 <= found.speech_fraction <= 1


def test_windows_tile_the_file_and_equal_the_estimates_of_their_stretches(synthetic, talk, tmp_path):
    audio = np.concatenate(
        [synthetic.with_white_noise(talk, 20), np.zeros(5 * RATE, np.float32), synthetic.with_white_noise(talk, 0)] * 5
    )
    audio = audio[: int(72.5 * RATE)]  # longer than one block of the reader
    soundfile.write(tmp_path / "long.wav", audio, RATE, "FLOAT")
    windows = list(estimate_snr_windows(tmp_path / "long.wav", window=5))
    assert [(start, end) for start, end, _ in windows] == [(start, min(start + 5, 72.5)) for start in range(0, 75, 5)]
    for start, end, estimate in windows:
        assert estimate == estimate_snr(audio[int(start * RATE) : int(end * RATE)], RATE)


@pytest.mark.parametrize("window", [0, -1, float("nan"), float("inf")])
def test_an_unusable_window_is_refused_at_the_call(noisy_talk, window):
    with pytest.raises(SettingError, match="window"):
        estimate_snr_windows(noisy_talk, RATE, window=window)


def test_memory_does_not_grow_with_length(noisy_talk):
    class Endless(Source):
        name, sample_rate, channels = "ten minutes", RATE, 1

        def _blocks(self):
            return (noisy_talk[:, None].copy() for _ in range(120))

    estimate_snr(noisy_talk, RATE)
    tracemalloc.start()
    estimate_snr(Endless())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120 * noisy_talk.nbytes / 4


@pytest.mark.parametrize(
    ("samples", "complaint"), [([], "no samples"), (np.sin(np.arange(800)), "too short"), ([np.nan] * RATE, "NaN")]
)
def test_bad_audio_is_named(tmp_path, samples, complaint):
    soundfile.write(tmp_path / "bad.wav", np.array(samples), RATE, "FLOAT")
    with pytest.raises(AudioError, match=f"bad.wav: .*{complaint}"):
        estimate_snr(tmp_path / "bad.wav")


def test_bad_estimators_are_named(noisy_talk, tmp_path):
    for choice, error, complaint in [
        ("wadda", SettingError, "choose from default, regression, wada, nist"),
        ("", SettingError, "unknown SNR estimator"),
        ("wada:highway", SettingError, "only a regression estimator"),
        ("regression:moon", SettingError, "unknown noise type 'moon'.*highway"),
        (tmp_path, ModelError, "no manifest.json"),
    ]:
        with pytest.raises(error, match=complaint):
            estimate_snr(noisy_talk, RATE, estimator=choice)


def test_the_default_loads_no_slow_library():
    script = "import sys, numpy, mmf; mmf.estimate_snr(numpy.arange(8000.), 8000); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"torch", "sklearn", "scipy.signal", "scipy.fft"} & set(loaded)


@given(st.integers(800, 30_000), st.integers(500, 9000))
def test_pieces_lose_nothing_and_leave_no_stub(length, block):
    samples = np.resize(np.float32([1, -1]), length)
    pieces = list(Pieces(np.split(samples, range(block, length, block)), 8000, 0.5))
    lengths = [len(piece) for piece in pieces]
    assert length - 1 <= sum(lengths) <= length  # a lone last sample holds one value, like silence
    assert set(lengths[:-1]) <= {4000} and min(length, 2000) - 1 <= lengths[-1] <= 6000


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100])
def test_a_tone_falls_in_the_same_band_at_every_rate(rate):
    powers = band_powers(np.sin(2 * np.pi * 2125 * np.arange(rate) / rate).astype(np.float32), rate).sum(axis=0)
    assert powers[26] > 0.99 * powers.sum()  # bins 66 to 70 of 31.25 Hz


def test_the_default_is_accurate_on_real_speech_in_real_noise(corpora):
    rng, misses = np.random.default_rng(0), []
    noises = [Noise.prepare(each[0], 8000, "g712") for each in sentences.noises("development", 8000).values()]
    for index, utterance in enumerate(sentences.utterances("development", "an4")[::5]):
        speech, snr_db = Speech.prepare(utterance.open().mono(8000), 8000, "g712"), rng.uniform(0, 20)
        mixture = add_noise(speech, noises[index % len(noises)], snr_db, rng)
        found = estimate_snr(mixture.samples, 8000)
        misses.append((found.snr_db - snr_db, found.global_snr_db - mixture.global_snr_db))
    assert np.abs(misses).mean(axis=0).max() < 1
