"""`enhance` and `Enhancer` as a user meets them. The audio is synthetic unless a test takes `corpora`."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import mmf
from mmf.audio import AudioFile, mix, resample, rms_level
from mmf.corpora import fsdd, sentences
from mmf.enhancement import METHODS, Enhancer, enhance, quality
from mmf.errors import AudioError, SettingError
from mmf.training.whispers import whispered

every_method = pytest.mark.parametrize("method", METHODS)


def hiss(length, level=0.01, seed=0):
    return np.random.default_rng(seed).normal(0, level, length).astype(np.float32)


def vowels(rate, seconds=2):
    """Syllables of 0.25 s after pauses as long, with a moving pitch and two formants."""
    time = np.arange(round(seconds * rate)) / rate
    pitch = 140 + 25 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    voiced = sum(
        np.sin(n * phase) / n * (1 / (1 + ((n * pitch - 600) / 200) ** 2) + 1 / (1 + ((n * pitch - 1500) / 250) ** 2))
        for n in range(1, 22)
    )
    return (0.3 * voiced * np.maximum(-np.sin(4 * np.pi * time), 0) ** 0.5).astype(np.float32)


def snr_of(clean, processed):
    return rms_level(clean) - rms_level(processed - clean)


@every_method
@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 48000])
def test_noise_goes_and_speech_stays_in_place_at_unity_gain(method, rate):
    clean = vowels(rate)
    noisy = clean + hiss(len(clean), 0.015)
    enhanced = enhance(noisy, rate, method=method)
    assert enhanced.dtype == np.float32
    assert snr_of(clean, enhanced) > snr_of(clean, noisy) + 3
    assert enhanced @ clean / (clean @ clean) == pytest.approx(1, abs=0.08)
    assert np.argmax([np.roll(enhanced, lag) @ clean for lag in range(-3, 4)]) == 3
    pause = slice(round(1.08 * rate), round(1.2 * rate))
    assert rms_level(enhanced[pause]) < rms_level(noisy[pause]) - 12


@every_method
@pytest.mark.parametrize("rate", [8000, 22050])
def test_a_floor_of_0_db_gives_back_the_input(method, rate):
    tone = np.sin(2 * np.pi * 1000 * np.arange(rate // 2) / rate) * np.hanning(rate // 2)
    np.testing.assert_allclose(enhance(tone * 0.5, rate, method=method, floor_db=0), tone * 0.5, atol=1e-3)


@pytest.mark.parametrize("method", ["dd", "noncausal", "best"])
def test_trimmed_words_survive(corpora, method):
    words = [each.open().mono() for each in fsdd.utterances(corpora / "fsdd", takes=1)[::3]]
    losses = [rms_level(word - word.mean()) - rms_level(enhance(word, 8000, method=method)) for word in words]
    assert np.median(losses) < 1.5


@every_method
def test_the_floor_bounds_the_suppression(method):
    noise = hiss(16000)
    assert rms_level(enhance(noise, 8000, method=method, floor_db=-6)) - rms_level(noise) == pytest.approx(-6, abs=0.7)


@given(st.sampled_from(METHODS), st.sampled_from([8000, 22050]), st.lists(st.integers(0, 700), max_size=12))
def test_a_stream_gives_the_same_samples_within_its_latency(method, rate, sizes):
    noisy = np.clip(8 * vowels(rate, 0.5) + hiss(rate // 2, 0.1), -1, 1)  # the limiter acts too
    enhancer, pieces, taken = Enhancer(rate, method=method), [], 0
    for chunk in np.split(noisy, np.cumsum(sizes, dtype=int)):
        pieces.append(enhancer.process(chunk))
        taken += len(chunk)
        assert 0 <= taken - sum(map(len, pieces)) <= enhancer.latency_samples
    streamed = np.concatenate([*pieces, enhancer.flush()])
    np.testing.assert_allclose(streamed, enhance(noisy, rate, method=method), rtol=0, atol=1e-6)


@pytest.mark.parametrize(("method", "samples"), [("dd", 255), ("noncausal", 717), ("best", 511)])
def test_the_stated_latency_is_reached(method, samples):
    enhancer = Enhancer(8000, method=method)
    held = np.cumsum([1 - len(enhancer.process([sample])) for sample in hiss(1200)])
    assert held.max() == enhancer.latency_samples == samples
    assert enhancer.latency == samples / 8000


def test_flush_starts_a_new_stream():
    enhancer, stereo = Enhancer(8000, channels=2), np.stack([vowels(8000), hiss(16000)], axis=1)
    assert enhancer.flush().shape == (0, 2)
    first, second = (
        np.concatenate([enhancer.process(stereo[:1]), enhancer.process(stereo[1:]), enhancer.flush()]) for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, enhance(stereo, 8000), atol=1e-6)


@every_method
@pytest.mark.parametrize("scale", [1e-5, 0.03, 32768])
def test_the_input_gain_changes_nothing(method, scale):
    noisy = vowels(16000) + hiss(32000)
    expected = enhance(noisy, 16000, method=method)
    # Beyond full scale the ceiling is the input's own peak, which the limiter may touch.
    assert snr_of(expected, enhance(noisy * scale, 16000, method=method) / scale) > (60 if scale < 1 else 30)


def test_layouts_and_files_are_kept(tmp_path):
    left, right = vowels(8000) + hiss(16000), hiss(16000, seed=1)
    expected = np.stack([enhance(left, 8000), enhance(right, 8000)])
    stereo = np.stack([left, right])
    soundfile.write(tmp_path / "stereo.wav", stereo.T, 8000, "FLOAT")
    np.testing.assert_array_equal(mmf.enhance(stereo, 8000), expected)
    np.testing.assert_array_equal(enhance(stereo.T, 8000), expected.T)
    np.testing.assert_array_equal(enhance(tmp_path / "stereo.wav"), expected.T)
    np.testing.assert_array_equal(enhance(left[None], 8000), expected[:1])
    np.testing.assert_array_equal(stereo[0], left)
    assert snr_of(expected[0], enhance(np.round(left * 32768).astype(np.int16), 8000)) > 40


@every_method
def test_digital_silence_stays_silent_and_does_not_blind_the_tracker(method):
    assert not enhance(np.zeros(4000), 8000, method=method).any()
    enhanced = enhance(np.concatenate([np.zeros(8000), hiss(8000), np.zeros(8000)]), 8000, method=method)
    assert not enhanced[:7700].any()
    assert not enhanced[16300:].any()
    assert rms_level(enhanced[10000:16000]) < -40 - 10


@every_method
def test_a_dc_offset_is_removed_and_changes_nothing_else(method):
    noisy = vowels(8000) + hiss(16000)
    assert snr_of(enhance(noisy, 8000, method=method), enhance(noisy + 0.5, 8000, method=method)) > 50
    assert not enhance(np.full(4000, 0.3), 44100, method=method).any()


@every_method
def test_clipped_input_does_not_clip_again(method):
    clipped = np.clip(10 * vowels(8000) + hiss(16000, 0.05), -1, 1)
    enhanced = enhance(clipped, 8000, method=method)
    assert 0.9 < abs(enhanced).max() < 0.991
    assert np.mean(abs(enhanced) > 0.9899) < np.mean(abs(clipped) == 1) / 5
    assert np.corrcoef(enhanced, clipped)[0, 1] > 0.95


@given(
    st.sampled_from(METHODS),
    st.sampled_from([8000, 12345, 96000]),
    st.lists(
        st.tuples(st.integers(1, 900), st.sampled_from([0, 1e-30, 1e-12, 1e-4, 1, 1e8]), st.booleans()),
        min_size=1,
        max_size=4,
    ),
)
def test_any_length_and_level_gives_finite_output_within_the_ceiling(method, rate, stretches):
    audio = np.concatenate(
        [np.full(length, level) if flat else hiss(length, level) for length, level, flat in stretches]
    )
    enhanced = enhance(audio, rate, method=method)
    assert enhanced.shape == audio.shape
    assert abs(enhanced).max() <= max(1, abs(audio).max()) * (1 + 1e-6)


def test_a_stream_holds_no_more_memory_as_it_goes_on():
    enhancer, second = Enhancer(48000), hiss(48000)
    enhancer.process(second)
    tracemalloc.start()
    for _ in range(20):
        enhancer.process(second)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * second.nbytes


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"method": "wiener"}, "choose from dd, tsnr"),
        ({"tracker": "minimum"}, "choose from presence"),
        ({"tracker": "pauses"}, "needs a classical method"),
        ({"mu": 0}, "mu must"),
        ({"beta": np.nan}, "beta must"),
        ({"floor_db": 12}, "0 dB or less"),
    ],
)
def test_bad_settings_are_refused(options, complaint):
    with pytest.raises(SettingError, match=complaint):
        enhance(hiss(100), 8000, **options)


@pytest.mark.parametrize(
    ("audio", "rate", "complaint"),
    [([], 8000, "no samples"), ([0, np.nan], 8000, "NaN"), ([0.0, 1.0], None, "sample rate")],
)
def test_bad_audio_is_refused(audio, rate, complaint):
    with pytest.raises(AudioError, match=complaint):
        enhance(audio, rate)


def test_a_bad_chunk_is_refused_and_the_stream_goes_on():
    enhancer, noise = Enhancer(8000), hiss(2000)
    start = enhancer.process(noise[:1000])
    for chunk in (np.full(10, np.inf), np.zeros((10, 2)), 0.5):
        with pytest.raises(AudioError, match="chunk"):
            enhancer.process(chunk)
    streamed = np.concatenate([start, enhancer.process(noise[1000:]), enhancer.flush()])
    np.testing.assert_allclose(streamed, enhance(noise, 8000), atol=1e-6)


def test_enhancing_imports_nothing_slow():
    code = (
        "import sys, mmf; mmf.enhance([0.1, 0.2], 48000); print({'scipy.signal', 'sklearn', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("rate", "channel"), [(8000, "g712"), (44100, "none")])
def test_best_improves_real_speech_and_leaves_clean_speech_alone(corpora, rate, channel):
    road = AudioFile(corpora / "moodist/urban/road.mp3", end=15).mono(rate)[3 * rate :]
    scores = []
    for utterance in sentences.utterances("development", "librispeech")[::13]:
        speech = resample(utterance.open().mono()[:64000], 16000, rate)
        clean, noisy = (mix(speech, road, snr, rate, channel=channel) for snr in (200, 5))
        outputs = noisy, enhance(noisy, rate, method="dd"), enhance(noisy, rate), enhance(clean, rate)
        scores.append([[quality.pesq(clean, each, rate), quality.stoi(clean, each, rate)] for each in outputs])
    (pesq, stoi), (dd_pesq, _), (best_pesq, best_stoi), (clean_pesq, _) = np.mean(scores, axis=0)
    assert best_pesq > max(pesq + 0.5, dd_pesq + 0.2)
    assert best_stoi > stoi
    assert clean_pesq > 4.2


def test_synthetic_whispers_are_kept(corpora):
    said, rng = sentences.utterances("development", "librispeech")[::7], np.random.default_rng(0)
    for whisper in (whispered(each.open().mono()[:48_000], 16_000, rng) for each in said):
        assert rms_level(whisper) - rms_level(enhance(whisper, 16_000)) < 2


def test_a_fall_of_200_db_gives_finite_output():
    hiss = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    assert np.isfinite(enhance(np.concatenate([hiss, 1e-10 * hiss]), 16_000)).all()
