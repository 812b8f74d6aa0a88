from pathlib import Path

import numpy as np
import pytest
import soundfile

import mmf
from mmf.audio import AudioArray, distinct_channels, open_audio, resample, rms_level
from mmf.errors import AudioError, DataError, SettingError
from mmf.formats.inputs import on_channel, read_input
from mmf.jobs.analyze import AnalyzeSettings, analyze
from mmf.jobs.batch import Batch
from mmf.jobs.segment import SegmentSettings, segment
from mmf.snr import estimate_snr_windows

RATE, LENGTH = 8000, 16000
ONE, OTHER, BABBLED = (
    open_audio(Path(mmf.__file__).parent / f"samples/{name}.wav").mono(RATE)[:LENGTH]
    for name in ("quiet", "rumble-20dB", "babble-10dB")
)
HISS, MORE_HISS = np.random.default_rng(0).normal(0, ONE.std(), (2, LENGTH)).astype(np.float32)
BEEP = 100 * ONE.std() * np.sin(0.7 * np.arange(4000))


def sounds(*channels, rate=RATE):
    samples = resample(np.stack(channels, axis=1).astype(np.float32), RATE, rate)
    return {number: source.mono() for number, source in distinct_channels(AudioArray(samples, rate))}


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        pytest.param((ONE, ONE), [{0}], id="copy"),
        pytest.param((ONE, -0.01 * ONE + 0.1), [{0}, {1}], id="gain, sign and offset"),
        pytest.param((BABBLED, np.roll(BABBLED, 80)), [{0}, {1}], id="10 ms later"),
        pytest.param((0 * ONE, ONE), [{1}], id="silence"),
        pytest.param((0 * ONE, 0 * ONE), [{0}], id="all silence"),
        pytest.param((10 * HISS, ONE), [{1}], id="steady noise"),
        pytest.param((ONE + HISS, ONE), [{1}], id="noisier copy"),
        pytest.param((ONE, OTHER), [{0, 1}], id="two talkers"),
        pytest.param((ONE, 0.01 * OTHER), [{0, 1}], id="a faint talker"),
        pytest.param((OTHER, ONE + HISS), [{0, 1}], id="a talker at 0 dB"),
        pytest.param((ONE + 0.2 * OTHER, OTHER + 0.2 * ONE), [{0, 1}], id="crosstalk"),
        pytest.param((np.r_[BEEP, ONE], np.r_[BEEP, OTHER]), [{0, 1}], id="a beep on both"),
        pytest.param((ONE, 0 * ONE, ONE, OTHER), [{0, 3}], id="four"),
        pytest.param((0 * ONE[:900], ONE[4000:4900]), [{1}], id="very short"),
    ],
)
def test_channels_with_sounds_of_their_own_are_found(channels, expected, rate):
    assert set(sounds(*channels, rate=rate)) in expected


def test_copies_with_noise_of_their_own_are_averaged():
    (heard,) = sounds(ONE + 0.2 * HISS, ONE + 0.2 * MORE_HISS).values()
    assert rms_level(heard - ONE) == pytest.approx(rms_level(0.2 * HISS) - 3, abs=0.3)


@pytest.mark.parametrize("read_at_once", [True, False])
def test_one_late_answer_in_a_long_recording_is_found(read_at_once):
    left = np.r_[np.zeros(70 * RATE, np.float32), np.tile(ONE, 70)]
    right = np.r_[left[:-LENGTH], OTHER]
    found = distinct_channels(AudioArray(np.stack([left, right], axis=1), RATE))
    heard = {number: source.mono() for number, source in (found if read_at_once else list(found))}
    assert np.array_equal(heard[0], left) and np.array_equal(heard[1], right)


@pytest.mark.parametrize("other", [10 * HISS, ONE + HISS, BABBLED], ids=["noise", "noisy copy", "noisy talker"])
def test_a_noisy_channel_does_not_lower_a_clean_ones_snr(other):
    stereo, front_end = np.stack([other, ONE]), mmf.FrontEnd.load()
    assert mmf.estimate_snr(stereo, RATE) == mmf.estimate_snr(ONE, RATE)
    assert list(estimate_snr_windows(stereo, RATE)) == list(estimate_snr_windows(ONE, RATE))
    assert front_end.analyze(stereo, RATE) == front_end.analyze(ONE, RATE)


def test_analyze_and_segment_give_each_talker_rows_of_their_own(tmp_path):
    soundfile.write(call := tmp_path / "call.wav", np.stack([BABBLED, ONE], axis=1), RATE, "FLOAT")
    rows = list(analyze(Batch(call), AnalyzeSettings()))
    assert [row["channel"] for row in rows] == [0, 1]
    assert rows[1]["snr_db"] == pytest.approx(mmf.estimate_snr(ONE, RATE).snr_db, abs=0.1)
    assert rows[0]["snr_db"] < rows[1]["snr_db"] - 10
    (alone,) = analyze(Batch(call, channel="A"), AnalyzeSettings())
    assert alone["snr_db"] == rows[0]["snr_db"]
    segment(Batch(call), SegmentSettings(), tmp_path / "speech.csv")
    assert {(each.id[:6], each.channel) for each in read_input(tmp_path / "speech.csv")} == {
        ("call-0", 0),
        ("call-1", 1),
    }


def test_a_channel_is_picked_by_number_or_letter():
    stereo = np.stack([ONE, OTHER])
    for name in (1, "1", "B", "b", "right"):
        assert np.array_equal(open_audio(stereo, RATE, channel=name).mono(), OTHER)
    with pytest.raises(AudioError, match="has no channel 2: it has 2, counted from 0"):
        open_audio(stereo, RATE, channel=2)
    with pytest.raises(SettingError, match="got '-1'"):
        open_audio(stereo, RATE, channel=-1)


def test_data_sets_name_channels(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.stack([ONE, OTHER], axis=1), RATE, "FLOAT")
    (tmp_path / "calls.csv").write_text("id,path,channel\na,call.wav,A\nb,call.wav,1\nboth,call.wav,\n")
    listed = read_input(tmp_path / "calls.csv")
    assert [each.channel for each in listed] == [0, 1, None]
    assert [each.channel for each in on_channel(listed, "B")] == [0, 1, 1]
    (tmp_path / "wav.scp").write_text("call call.wav\n")
    (tmp_path / "segments").write_text("b call 0.5 1 1\n")
    assert np.array_equal(read_input(tmp_path)[0].open().mono(), OTHER[4000:8000])
    (tmp_path / "calls.csv").write_text("path,channel\ncall.wav,news\n")
    with pytest.raises(DataError, match=r"calls.csv:2: a channel is"):
        read_input(tmp_path / "calls.csv")
