import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import mmf
from mmf.audio import AudioArray, AudioFile, Noise, Speech, active_level, add_noise, open_audio, through_channel
from mmf.audio.level import active_level_of_parts
from mmf.audio.metering import MeteredSource
from mmf.audio.pieces import split_at_pauses, split_evenly
from mmf.errors import AudioError, SettingError


def tone(hertz=440, rate=8000, seconds=1.0, size=0.3):
    return (size * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def level(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


@pytest.mark.parametrize(
    ("name", "form", "subtype", "rate", "tolerance"),
    [
        ("a.wav", "WAV", "PCM_U8", 8000, 0.02),
        ("a.WAV", "WAV", "PCM_24", 44100, 1e-3),
        ("é b.wav", "WAV", "FLOAT", 48000, 1e-3),
        ("a.wav", "WAV", "ALAW", 8000, 0.02),
        ("a.flac", "FLAC", "PCM_16", 16000, 1e-3),
        ("a.ogg", "OGG", "VORBIS", 22050, 0.03),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 16000, 0.03),
        ("a.sph", "NIST", "PCM_16", 16000, 1e-3),
        ("a.sph", "NIST", "ULAW", 8000, 0.02),
    ],
)
def test_every_format_reads_as_the_same_sound(tmp_path, name, form, subtype, rate, tolerance):
    soundfile.write(tmp_path / name, np.stack([tone(rate=rate)] * 2, axis=1), rate, subtype, format=form)
    samples = AudioFile(tmp_path / name).mono(8000)
    assert len(samples) == 8000
    assert np.abs(samples - tone())[500:-500].max() < tolerance


def test_a_long_mp3_read_in_blocks_equals_one_read(tmp_path):
    samples = 0.1 * np.random.default_rng(0).standard_normal((600_000, 2))
    soundfile.write(tmp_path / "a.mp3", samples, 16000)
    np.testing.assert_allclose(AudioFile(tmp_path / "a.mp3").read(), soundfile.read(tmp_path / "a.mp3")[0], atol=1e-5)


@pytest.mark.skipif(not shutil.which("sox"), reason="needs sox")
def test_sphere_written_by_another_program(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(), 8000)
    subprocess.run(["sox", "a.wav", "-e", "mu-law", "b.sph"], cwd=tmp_path, check=True)
    assert np.abs(AudioFile(tmp_path / "b.sph").mono() - tone()).max() < 0.02


@pytest.mark.parametrize(
    "array",
    [
        (tone() * 32768).astype(np.int16),
        (tone() * 2.0**31).astype(np.int32),
        (tone() * 128 + 128.5).astype(np.uint8),
        tone().astype(np.float64),
        np.stack([tone(), tone()]),
        np.stack([tone(), -tone()], axis=1),
    ],
)
def test_arrays_of_any_depth_and_layout(array):
    assert np.abs(np.abs(open_audio(array, 8000).mono()) - np.abs(tone())).max() < 0.01


@pytest.mark.parametrize(
    ("array", "rate", "cause"),
    [
        (np.array([0, np.nan, 0]), 8000, "NaN"),
        (np.zeros(0), 8000, "no samples"),
        (tone(), None, "sample rate"),
        (tone(), 4000, "4000 Hz"),
        (np.zeros((4, 4, 4)), 8000, "3-D"),
    ],
)
def test_bad_arrays_name_the_cause(array, rate, cause):
    with pytest.raises(AudioError, match=cause):
        open_audio(array, rate).mono()


FANT = """
Hz 20 50 80 100 150 200 250 300 500 1000 1600 2000 2500 3000 3400 3500 3600 3700 3800 3900
g712 -15.2 -16.9 -21.7 -32.2 -13.8 -5.6 -1.9 -0.5 -0.1 -0.4 -0.5 -0.5 -0.4 -0.1 -0.5 -2.0 -5.8 -14.2 -31.2 -16.9
mirs -58.4 -49.3 -38.4 -31.7 -18.9 -13.3 -10.3 -8.6 -6.3 -3.6 -0.4 -0.2 1.3 2.1 0.5 -0.3 -3.0 -11.6 -29.9 -64.1
"""


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("channel", ["g712", "mirs"])
def test_telephone_filters_are_fants(rate, channel):
    table = {name: list(map(float, row)) for name, *row in map(str.split, FANT.strip().splitlines())}
    tones, middle = [tone(hertz, rate) for hertz in table["Hz"]], slice(rate // 4, -rate // 4)
    gains = [level(through_channel(each, rate, channel)[middle]) - level(each[middle]) for each in tones]
    assert gains == pytest.approx(table[channel], abs=0.1)


def test_a_dc_offset_counts_in_neither_level():
    speech, noise = np.pad(tone(1000, size=0.01), 4000), 0.01 * np.random.default_rng(0).standard_normal(40000)
    added = mmf.mix(speech, noise, 10, 8000) - speech
    np.testing.assert_allclose(mmf.mix(speech + 0.3, noise, 10, 8000) - speech - 0.3, added, atol=1e-5)
    np.testing.assert_allclose(np.std(mmf.mix(speech, noise + 0.3, 10, 8000) - speech), np.std(added), rtol=0.01)
    with pytest.raises(AudioError, match="digital silence"):
        mmf.mix(speech, np.full(9000, 0.3), 5, 8000)


def p56(samples, rate):
    decay = np.exp(-1 / (0.03 * rate))
    envelope = lfilter([1 - decay], [1, -decay], lfilter([1 - decay], [1, -decay], np.abs(samples)))
    thresholds = 2.0 ** np.arange(-15, 0)
    counts = [
        (np.convolve(envelope >= each, np.ones(int(0.2 * rate) + 1))[: len(samples)] > 0.5).sum() for each in thresholds
    ]
    levels = 10 * np.log10(np.sum(samples**2) / np.maximum(counts, 1e-9))
    margins = levels - 20 * np.log10(thresholds)
    above = np.argmax(margins <= 15.9)
    share = (margins[above - 1] - 15.9) / (margins[above - 1] - margins[above])
    return levels[above - 1] + share * (levels[above] - levels[above - 1])


@pytest.mark.parametrize("seed", range(3))
def test_active_level_is_p56_method_b(seed):
    rng = np.random.default_rng(seed)
    samples = (rng.standard_normal(16000) * np.repeat(rng.choice([0, 0, 0.01, 0.1], 8), 2000)).astype(np.float32)
    samples[:2000] = 0.05 * rng.standard_normal(2000)
    assert active_level(samples, 8000) == pytest.approx(p56(samples, 8000), abs=0.01)


@given(snr=st.floats(-20, 40), gain=st.floats(1e-4, 3), seconds=st.sampled_from([0.3, 5]), seed=st.integers(0, 99))
def test_mixtures_have_the_asked_snr_and_never_clip(snr, gain, seconds, seed):
    rng = np.random.default_rng(seed)
    speech = Speech.prepare(np.pad(tone(1000) * gain, 4000), 8000, "g712")
    noise = Noise.prepare(rng.standard_normal(int(seconds * 8000)).astype(np.float32), 8000, "g712")
    mixture = add_noise(speech, noise, snr, rng)
    assert active_level(mixture.speech, 8000) - level(mixture.noise) == pytest.approx(snr, abs=0.1)
    assert np.abs(mixture.samples).max() <= 1


@pytest.mark.parametrize("seed", range(4))
def test_one_mixture_takes_its_noise_from_the_sound_in_a_long_recording(seed):
    noise = np.pad(np.random.default_rng(0).standard_normal(100_000), 100_000)
    speech = np.pad(tone(1000, size=0.05), 4000)
    added = mmf.mix(speech, noise, 7, 8000, seed=seed) - speech
    speech_level = active_level(through_channel(speech, 8000, "g712"), 8000)
    assert speech_level - level(through_channel(added, 8000, "g712")) == pytest.approx(7, abs=0.1)


def test_noise_outside_the_telephone_band_does_not_count():
    mixed = mmf.mix(tone(1000, size=0.01), tone(100, seconds=3), 10, 8000)
    assert level(mixed - tone(1000, size=0.01)) - level(tone(size=0.01)) == pytest.approx(32.2 - 0.4 - 10, abs=1)


def test_mixing_is_seeded_and_refuses_the_impossible():
    noise = np.random.default_rng(0).standard_normal(40000)
    first, again, other = (mmf.mix(tone(), noise, 5, 8000, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    with pytest.raises(AudioError, match="digital silence"):
        mmf.mix(tone(), np.zeros(9000), 5, 8000)
    with pytest.raises(SettingError):
        mmf.mix(tone(), noise, float("nan"), 8000)


def test_long_audio_is_cut_in_its_pauses_and_nothing_is_lost():
    samples = np.tile(np.concatenate([tone(seconds=2.5), np.zeros(4000, np.float32)]), 22)
    pieces = list(split_at_pauses(np.array_split(samples, 7), 8000))
    assert np.array_equal(np.concatenate([piece for _, piece in pieces]), samples)
    assert len(pieces) > 3
    assert all(start % 3 > 2.5 for start, _ in pieces[1:])


def test_even_windows_cover_the_audio():
    windows = [(start, len(part.mono())) for start, part in split_evenly(AudioArray(tone(seconds=3.25), 8000), 1)]
    assert windows == [(0, 8000), (1, 8000), (2, 10000)]


@pytest.mark.parametrize(("limit", "gain", "expected"), [(9, 0.1, 0), (2, 0.5, 0.0455), (2, 0.05, 0.0455)])
def test_clipping_is_measured_at_any_gain(limit, gain, expected):
    source = MeteredSource(AudioArray(gain * np.random.default_rng(0).standard_normal(80000).clip(-limit, limit), 8000))
    source.mono()
    assert (source.seconds, source.clipped_fraction) == pytest.approx((10, expected), abs=0.003)


def test_a_long_mixture_needs_little_more_memory_than_itself(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile(np.pad(tone(), 4000), 600), 8000)
    noise = np.random.default_rng(0).standard_normal(40000)
    mmf.mix(tone(), noise, 5, 8000)
    tracemalloc.start()
    size = mmf.mix(tmp_path / "a.wav", noise, 5).nbytes
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 1.5 * size


def test_the_active_level_does_not_depend_on_the_parts():
    samples = np.tile(np.pad(tone(seconds=0.4), 3000), 5)[:-3100]
    assert active_level_of_parts(np.array_split(samples, 23), 8000) == pytest.approx(p56(samples, 8000), abs=0.01)


def test_a_noise_file_mixes_as_its_samples_do_and_is_read_again_once_changed(tmp_path):
    speech, path = np.pad(tone(1000, size=0.05), 4000), tmp_path / "noise.wav"
    for seed in range(2):
        noise = 0.1 * np.random.default_rng(seed).standard_normal(50_000 + seed, np.float32)
        soundfile.write(path, noise, 8000, "FLOAT")
        np.testing.assert_allclose(mmf.mix(speech, path, 5, 8000), mmf.mix(speech, noise, 5, 8000), atol=1e-5)
