import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

import mmf
from mmf.cli.commands.demo import SAMPLES
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import read_table
from mmf.jobs.batch import Batch
from mmf.jobs.segment import SegmentSettings, segment
from mmf.snr import load_estimator
from mmf.snr.stretches import StretchRules, find_stretches

STARTS = (1, 8.5, 31)  # the second spans two of the network's pieces


@pytest.fixture(scope="module")
def said():
    """A sentence, trimmed."""
    samples = soundfile.read(SAMPLES / "quiet.wav", dtype="float32")[0]
    loud = np.flatnonzero(np.abs(samples) > 0.05 * samples.max())
    return samples[loud[0] : loud[-1]]


def recording(said, snr_db):
    clean = np.zeros(40 * 8000, np.float32)
    for start in STARTS:
        clean[int(start * 8000) :][: len(said)] = said
    return clean if snr_db is None else mmf.mix(clean, np.random.default_rng(0).normal(size=len(clean)), snr_db, 8000)


def stretches(blocks, rate=8000, **rules):
    return list(find_stretches(load_estimator(), blocks, rate, StretchRules(**rules)))


@pytest.mark.parametrize(("snr_db", "rate"), [(5, 8000), (20, 44100), (None, 16000)])
def test_speech_is_found_with_its_snr_however_the_audio_arrives(said, snr_db, rate):
    samples = soxr.resample(recording(said, snr_db), 8000, rate)
    found = stretches([samples], rate)
    expected = [(start - 0.1, start + len(said) / 8000 + 0.1) for start in STARTS]
    assert np.array(found)[:, :2] == pytest.approx(np.array(expected), abs=0.15)
    assert all(each.snr_db > 20 if snr_db is None else abs(each.snr_db - snr_db) < 2 for each in found)
    assert np.array(stretches(np.array_split(samples, 97), rate)) == pytest.approx(np.array(found), abs=1e-3)


def test_a_loud_beep_is_no_speech_and_hides_none(said):
    samples = recording(said, 20) / 100
    found = stretches([samples])
    samples[32000:35000] += 0.7 * np.sin(np.arange(3000) * np.pi / 4)
    assert np.array(stretches([samples]))[:, :2] == pytest.approx(np.array(found)[:, :2], abs=0.1)


def test_noise_and_silence_give_nothing():
    assert stretches([np.random.default_rng(0).normal(size=80000).astype("f"), np.zeros(160000, "f")]) == []


def test_unbroken_speech_is_cut_without_loss(said):
    found = stretches([np.tile(said, 20)], longest=5)
    assert max(end - start for start, end, _ in found) <= 5
    assert all(one.end == other.start for one, other in pairwise(found))
    assert found[-1].end - found[0].start == pytest.approx(20 * len(said) / 8000, abs=0.2)


def test_memory_does_not_grow_with_length(said):
    def peak(repeats):
        tracemalloc.start()
        assert len(stretches([samples] * repeats)) == 3 * repeats
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    stretches([samples := recording(said, 10)])
    assert peak(40) < 1.1 * peak(10)


def test_both_lists_hold_the_same_audio_and_kaldi_reads_its_own(
    said, tmp_path, validate_data_dir, frames_seen_by_kaldi
):
    samples = recording(said, 15)
    soundfile.write(tmp_path / "call.flac", np.stack([0 * samples, samples], axis=1), 8000)
    (tmp_path / "in.csv").write_text("path,start,channel,speaker,text\ncall.flac,5,1,ann,all of it\n")
    found = segment(Batch(tmp_path / "in.csv"), SegmentSettings(), tmp_path / "list.csv")
    assert segment(Batch(tmp_path / "in.csv"), SegmentSettings(), tmp_path / "data") == found
    assert [part.start for part in found] == pytest.approx([8.4, 30.9], abs=0.15)
    for one, other in zip(read_input(tmp_path / "list.csv"), read_input(tmp_path / "data"), strict=True):
        assert (one.id, one.speaker, one.text) == (other.id, "ann", None)
        np.testing.assert_allclose(one.open().mono(), other.open().mono(), atol=1e-4)
    validate_data_dir(tmp_path / "data")
    assert frames_seen_by_kaldi(tmp_path / "data").keys() == read_table(tmp_path / "data/utt2snr").keys()
