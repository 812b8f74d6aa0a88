"""The clean talk and the scenes that SNR estimation and enhancement learn from."""

import numpy as np
import pytest
from scipy.signal import correlate

from mmf.audio import active_level, rms_level, through_channel
from mmf.errors import DataError
from mmf.training.scenes import SceneSettings
from mmf.training.sounds import Sounds
from mmf.training.talk import Talkers

RATE = 16_000
PLAIN = {"clean": 0, "room": 0, "loud_sound": 0, "damaged": 0, "sudden": 0}


def test_talk_is_sometimes_trimmed_absent_or_high():
    tone = np.pad(np.sin(np.arange(2 * RATE, dtype="f4") * (2 * np.pi * 500 / RATE)), RATE // 2)
    talkers, rng = Talkers(Sounds.of_speech([tone], RATE), silent=0.2), np.random.default_rng(0)
    clips = np.array([talkers(3 * RATE // 2, rng) for _ in range(200)])
    spoken = clips[clips.any(axis=1)]
    speeds = np.abs(np.fft.rfft(spoken)).argmax(axis=1) / 750
    assert len(spoken) == pytest.approx(160, abs=15)
    assert 0.1 < np.mean(speeds > 1.2) < 0.3 and speeds.min() > 0.84
    assert 0.2 < np.mean(spoken[:, :100].any(axis=1) & spoken[:, -100:].any(axis=1)) < 0.5


def test_speech_with_a_background_is_not_taught_as_clean(synthetic):
    noisy = synthetic.with_white_noise(np.pad(synthetic.talk(2), RATE), 15)
    with pytest.raises(DataError, match="pauses"):
        Talkers(Sounds.of_speech([noisy], RATE), 0)


def test_a_scene_has_the_snr_that_was_asked_for(toy_material):
    simulator, speech = toy_material.simulator(SceneSettings((7, 7), **PLAIN)), toy_material.speech[0]
    for seed in range(12):
        heard, mixture = simulator(speech, np.random.default_rng(seed))
        voice, noise = (through_channel(each, RATE, "g712") for each in (heard, mixture - heard))
        assert active_level(voice, RATE) - rms_level(noise) == pytest.approx(7, abs=0.7)


def test_without_distortion_the_speech_shares_each_gate_and_jump(toy_material):
    speech, settings = toy_material.speech[0], PLAIN | {"snrs_db": (120, 120), "distorted": False}
    plain, damaged = (toy_material.simulator(SceneSettings(**settings | {"damaged": share})) for share in (0, 1))
    for seed in range(8):
        before, after = (each(speech, np.random.default_rng(seed)) for each in (plain, damaged))
        assert not np.allclose(after.mixture, before.mixture, atol=1e-3)
        np.testing.assert_allclose(after.speech, after.mixture, atol=1e-3)


def test_a_sudden_noise_is_faint_at_one_end_and_whole_at_the_other(toy_material):
    steady, sudden = (toy_material.simulator(SceneSettings(**PLAIN | {"sudden": share})) for share in (0, 1))
    silence, faint_ends = np.zeros(8 * RATE, np.float32), set()
    for seed in range(12):
        before, after = (each(silence, np.random.default_rng(seed)).mixture[[0, -1]] for each in (steady, sudden))
        assert (after / before).min() < 0.4 < (after / before).max() <= 1
        faint_ends.add((after / before).argmin())
    assert faint_ends == {0, 1}


def test_no_damage_moves_the_speech_in_time(toy_material, synthetic):
    simulator = toy_material.simulator(SceneSettings((60, 60), **PLAIN | {"damaged": 1}))
    speech = Sounds.of_speech([synthetic.talk(2)], RATE)[0]
    for seed in range(40):
        heard, mixture = simulator(speech, np.random.default_rng(seed))
        assert abs(correlate(mixture, heard).argmax() - len(heard) + 1) <= 1
