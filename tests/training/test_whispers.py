import numpy as np
import pytest
from scipy.signal import welch

from mmf.audio import rms_level, through_channel
from mmf.training.whispers import whispered

RATE = 16_000


@pytest.mark.parametrize("pitch", [100, 200])
def test_a_whisper_loses_the_pitch_and_keeps_the_formant_the_level_and_the_timing(pitch):
    harmonics = np.arange(pitch, 7000, pitch)[:, None]
    vowel = (np.cos(2 * np.pi * harmonics * np.arange(RATE) / RATE) / (1 + ((harmonics - 2000) / 300) ** 2)).sum(axis=0)
    voiced = np.pad(vowel, RATE // 2).astype(np.float32)
    whisper = whispered(voiced, RATE, np.random.default_rng(0))
    assert np.corrcoef(whisper, np.roll(whisper, RATE // pitch))[0, 1] < 0.2
    hertz, power = welch(whisper, RATE, nperseg=128)
    assert hertz[power.argmax()] == pytest.approx(2000, abs=150)
    before, after = (rms_level(through_channel(each, RATE, "g712")) for each in (voiced, whisper))
    assert after == pytest.approx(before, abs=0.1)
    assert np.square(whisper[RATE // 2 : -RATE // 2]).sum() > 0.98 * np.square(whisper).sum()
