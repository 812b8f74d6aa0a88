import numpy as np
import pytest
import soundfile

from mmf.audio import active_level, through_channel
from mmf.audio.level import rms_level
from mmf.experiments import real_voices
from mmf.formats.utterance import Utterance


def test_each_snr_has_an_equal_share_of_the_noisy_clips(synthetic, corpora, tmp_path):
    soundfile.write(tmp_path / "a.wav", synthetic.say(["up"], np.random.default_rng(0)) / 10, synthetic.RATE)
    utterances = [Utterance(f"a{index}", str(tmp_path / "a.wav"), "up") for index in range(20)]
    clean, noisy = (real_voices.clips(utterances, "development", noisy=each) for each in (False, True))
    speech = clean[0].samples
    level = active_level(through_channel(speech, 16000, "g712"), 16000)
    snrs = [level - rms_level(through_channel(each.samples - speech, 16000, "g712")) for each in noisy]
    assert snrs == pytest.approx(np.repeat([0, 5, 10, 15, 20], 4), abs=0.2)


def test_the_material_is_the_published_one(corpora):
    if not all((corpora / name).is_dir() for name in ("speech-commands", "speechocean")):
        pytest.skip("needs the larger corpora")
    for material, count in ((real_voices.strangers, 1469), (real_voices.children, 88)):
        tested, tuned = material("test"), material("development")
        assert len(tested) == count
        assert tuned
        assert {each.speaker for each in tested}.isdisjoint(each.speaker for each in tuned)
