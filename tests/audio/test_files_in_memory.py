"""Uploads, and what sound cards' libraries hand over."""

import io

import cffi
import numpy as np
import pytest
import soundfile

import mmf
from mmf.enhancement import Enhancer
from mmf.errors import AudioError
from mmf.features.kaldi import kaldi_mfcc


@pytest.mark.parametrize("form", ["WAV", "MP3"])
@pytest.mark.parametrize("holder", [bytes, bytearray, memoryview, io.BytesIO])
def test_a_file_in_memory_is_read_as_on_disk(demo, tmp_path, form, holder):
    soundfile.write(path := tmp_path / f"a.{form}", demo[0].open().mono(), 8000)
    for work in (mmf.enhance, kaldi_mfcc, lambda audio: mmf.estimate_snr(audio).snr_db):
        np.testing.assert_array_equal(work(holder(path.read_bytes())), work(path))


def test_an_open_file_is_named_when_it_is_refused(tmp_path):
    (path := tmp_path / "notes.wav").write_bytes(b"no audio \xff")
    for mode, cause in (("rb", "not audio"), ("r", "'rb'")):
        with path.open(mode) as file, pytest.raises(AudioError, match=rf"notes\.wav: .*{cause}"):
            mmf.estimate_snr(file)


def test_raw_bytes_are_never_taken_for_8_bit_samples(demo):
    pcm = soundfile.read(demo[0].path, dtype="int16")[0].tobytes()
    listener = mmf.Recognizer.load().listen(8000, partial=False)
    for buffer in (memoryview(pcm), cffi.FFI().buffer(cffi.FFI().from_buffer(pcm))):  # sounddevice gives the second
        assert [result.text for result in listener.follow([buffer])] == [demo[0].text]
    for work in (Enhancer(8000).process, lambda data: mmf.enhance(data, 8000)):
        with pytest.raises(AudioError, match="frombuffer"):
            work(bytearray(pcm))


def test_a_rate_may_come_from_a_stored_array_but_not_in_a_pair(demo):
    samples, rate = soundfile.read(demo[0].path)
    assert mmf.estimate_snr(samples, np.array(rate)) == mmf.estimate_snr(samples, rate)
    with pytest.raises(AudioError, match="one array, got a tuple"):
        mmf.estimate_snr((samples, rate))
