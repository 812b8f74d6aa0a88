import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from mmf.features.band_powers import BandMeter
from mmf.features.mfcc import measure_bands, mfcc
from mmf.features.settings import ETSI, FeatureSettings
from mmf.observation import observe

NOISE = (0.1 * np.random.default_rng(0).standard_normal(2000)).astype(np.float32)


def mel(hertz):
    return 2595 * np.log10(1 + hertz / 700)


def slopes(values, half):
    padded = np.pad(values, ((half, half), (0, 0)), mode="edge")
    return np.array(
        [np.polyfit(np.arange(2 * half + 1), padded[t : t + 2 * half + 1], 1)[0] for t in range(len(values))]
    )


def test_mfccs_follow_the_textbook():
    settings = FeatureSettings(floor_db=-200)
    emphasised = NOISE - 0.97 * np.r_[NOISE[0], NOISE[:-1]]
    frames = np.array([emphasised[first : first + 200] * np.hamming(200) for first in range(0, 1801, 80)])
    edges = np.linspace(mel(settings.low_hz), mel(settings.high_hz), 25)
    filters = np.array([np.interp(mel(np.arange(129) * 31.25), edges[k : k + 3], [0, 1, 0]) for k in range(23)])
    static = dct(np.log(np.abs(np.fft.rfft(frames, 256)) ** 2 @ filters.T), norm="ortho")[:, :13]
    deltas = slopes(static, settings.delta_window)
    expected = np.hstack([static, deltas, slopes(deltas, settings.acceleration_window)])
    assert expected.shape == (23, 39)
    np.testing.assert_allclose(mfcc(NOISE, settings), expected, atol=2e-3)


def test_the_etsi_front_end_follows_es_201_108():
    notched = [0.0]
    for now, before in zip(NOISE, [0, *NOISE], strict=False):
        notched.append(now - before + 0.999 * notched[-1])
    frame = np.array(notched[401:601])
    magnitude = np.abs(np.fft.fft((frame - 0.97 * np.array(notched[400:600])) * np.hamming(200), 256))
    centres = [round(700 * (10 ** (each / 2595) - 1) / 8000 * 256) for each in np.linspace(mel(64), mel(4000), 25)]
    outputs = [
        sum((i - low + 1) / (mid - low + 1) * magnitude[i] for i in range(low, mid + 1))
        + sum((1 - (i - mid) / (high - mid + 1)) * magnitude[i] for i in range(mid + 1, high + 1))
        for low, mid, high in zip(centres, centres[1:], centres[2:], strict=False)
    ]
    cepstra = [
        sum(math.log(f) * math.cos(math.pi * i / 23 * (j + 0.5)) for j, f in enumerate(outputs)) for i in range(13)
    ]
    scale = np.sqrt([1 / 23] + [2 / 23] * 12)  # ours are orthonormal
    np.testing.assert_allclose(mfcc(NOISE, ETSI)[5, :13], cepstra * scale, atol=2e-3)
    assert mfcc(NOISE, replace(ETSI, log_energy=True))[5, 0] == pytest.approx(math.log(frame @ frame / 200), abs=1e-3)


@pytest.mark.parametrize(("hertz", "telephone_db"), [(1000, -0.4), (2500, -0.4), (3700, -13)])
def test_frame_powers_are_true_powers(hertz, telephone_db):
    bands = measure_bands(np.sqrt(2) * np.sin(2 * np.pi * hertz * np.arange(4000) / 8000), FeatureSettings())
    assert 10 * np.log10(bands.power.mean()) == pytest.approx(0, abs=0.1)
    assert 10 * np.log10(bands.telephone_power.mean()) == pytest.approx(telephone_db, abs=0.1 if hertz < 3000 else 1.5)


@given(gain_db=st.floats(-60, 90), offset=st.floats(-0.05, 0.05))
def test_gain_and_offset_do_not_change_what_the_models_see(synthetic, gain_db, offset):
    rng = np.random.default_rng(0)
    samples = synthetic.say(["up", "down"], rng)
    samples += synthetic.noise("white", 2, rng)[: len(samples)]
    changed = ((samples + offset) * 10 ** (gain_db / 20)).astype(np.float32)
    np.testing.assert_allclose(*(observe(each, FeatureSettings()).features for each in (samples, changed)), atol=0.05)


@given(st.integers(3, 9), st.integers(0, 3000), st.sampled_from([0, 0.97]), st.randoms())
def test_the_band_meter_equals_numpys_transform(octaves, length, pre_emphasis, random):
    size, rng = 2**octaves, np.random.default_rng(length)
    frame = random.randint(2, size)
    hop, window, samples = random.randint(1, frame), rng.random(frame), rng.normal(size=length)
    weights = rng.random((size // 2 + 1, 5)) * (rng.random((size // 2 + 1, 5)) < 0.3)
    emphasised = samples - pre_emphasis * np.r_[samples[:1], samples[:-1]]
    frames = np.reshape([emphasised[first : first + frame] for first in range(0, length - frame + 1, hop)], (-1, frame))
    expected = np.abs(np.fft.rfft(frames * window, size)) ** 2 @ weights
    measured = BandMeter.design(window, hop, size, weights, pre_emphasis)(samples)
    np.testing.assert_allclose(measured, expected, rtol=1e-3, atol=1e-3)
