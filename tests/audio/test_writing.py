import numpy as np
import pytest
import soundfile

from mmf.audio import AudioFile, write_wav, writing


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_audio_that_outgrows_a_wav_header_becomes_rf64(tmp_path, monkeypatch, subtype):
    blocks = np.random.default_rng(0).uniform(-1, 1, (9, 1000, 2)).astype(np.float32)
    write_wav(tmp_path / "short.wav", blocks, 8000, 2, subtype)
    monkeypatch.setattr(writing, "_MOST_WAV_BYTES", 20_000)
    write_wav(tmp_path / "long.wav", blocks, 8000, 2, subtype)
    assert {path.name: soundfile.info(path).format for path in tmp_path.iterdir()} == {
        "short.wav": "WAV",
        "long.wav": "RF64",
    }
    np.testing.assert_array_equal(AudioFile(tmp_path / "long.wav").read(), AudioFile(tmp_path / "short.wav").read())
