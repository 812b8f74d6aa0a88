"""Copies of one recording as recorders and people save them: each must give what the clean file gives."""

import io
import json
import os
import struct
import threading

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import mmf
from mmf.audio import AudioFile
from mmf.cli import app
from mmf.cli.commands.demo import SAMPLES
from mmf.errors import AudioError

SAID = "seven three eight five one"
CLEAN, RATE = soundfile.read(SAMPLES / "babble-10dB.wav", dtype="float32")


def saved(samples=CLEAN, subtype="PCM_16", form="WAV", rate=RATE):
    soundfile.write(content := io.BytesIO(), samples, rate, subtype, format=form)
    return content.getvalue()


def with_length(data, length):
    place = data.index(b"data") + 4
    total = struct.pack("<I", min(length + place - 4, 0xFFFFFFFF))
    return data[:4] + total + data[8:place] + struct.pack("<I", length) + data[place + 4 :]


def flac_claiming(frames):
    data = saved(form="FLAC")
    return data[:21] + (data[21] >> 4 << 36 | frames).to_bytes(5, "big") + data[26:]


WAV = saved()
COPIES = {
    "clean.wav": WAV,
    **{
        f"{each}.wav": saved(subtype=each) for each in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
    },
    "extensible.wav": saved(soxr.resample(CLEAN, RATE, 44100), "PCM_24", "WAVEX", 44100),
    "rf64.wav": saved(form="RF64"),
    "length-0.wav": with_length(WAV, 0),
    "length-0-float.wav": with_length(saved(subtype="FLOAT"), 0),
    "length-short.wav": with_length(WAV, 16000),
    "length-streaming.wav": with_length(WAV, 0xFFFFFFFF),
    "length-sox.wav": with_length(WAV, 0x7FFFF000),
    "length-0-too.flac": flac_claiming(0),
    "tagged.wav": WAV + b"iXML" + struct.pack("<I", 9000) + b"<x/>" * 2250,
    "tagged-id3.wav": WAV + b"ID3\3" + b"\x7f" * 9000,
    "wrong-block-size.wav": WAV[:32] + b"\1" + WAV[33:],
    "UPPER.WAV": WAV,
    "zoë's 録音 1.wav": WAV,
    "one/same.wav": WAV,
    "two/same.wav": WAV,
    "flac-named.wav": saved(form="FLAC"),
    "silent-left.wav": saved(np.c_[0 * CLEAN, CLEAN]),
    "inverted.wav": saved(np.c_[CLEAN, -CLEAN]),
    "inverted-offset.wav": saved(np.c_[0.3 + CLEAN / 2, 0.3 - CLEAN / 2]),
    "offset.wav": saved(0.2 + CLEAN / 2),
    "clipped.wav": saved((1.5 * CLEAN / np.abs(CLEAN).max()).clip(-1, 1)),
}
IDS = sorted(name.rpartition(".")[0].replace(" ", "_") for name in COPIES)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")
    for name, data in COPIES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def output(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--jobs", "1"], catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.splitlines()


@pytest.mark.parametrize("first", [[], ["enhance"], ["mix", "--noise", SAMPLES / "rumble-5dB.wav", "--snr", 30]])
def test_every_copy_gives_the_same_words(copies, tmp_path, first, caplog):
    if first:
        output(*first, copies, "--out", tmp_path)
    assert sorted(output("recognize", tmp_path if first else copies)) == sorted(f"{key} {SAID}" for key in IDS)
    assert "truncated" not in caplog.text


def test_every_copy_gives_the_same_analysis(copies):
    rows = {row["id"]: row for row in map(json.loads, output("analyze", copies, "--format", "jsonl"))}
    assert sorted(rows) == IDS
    for key, row in rows.items():
        assert row["seconds"] == pytest.approx(len(CLEAN) / RATE, abs=0.006), key
        assert row["snr_db"] == pytest.approx(rows["clean"]["snr_db"], abs=0.5), key
        assert (row["clipped_fraction"] > 0) == (key == "clipped"), key


@pytest.mark.parametrize("turned", [np.c_[CLEAN, -CLEAN], np.c_[0 * CLEAN, CLEAN].T])
def test_arrays_give_the_same_words_either_way_round(turned):
    recognizer = mmf.Recognizer.load()
    enhanced = mmf.enhance(turned, RATE)
    assert enhanced.shape == turned.shape
    for samples in (turned, enhanced, mmf.mix(turned, SAMPLES / "rumble-5dB.wav", 30, RATE)):
        assert recognizer.recognize(samples, RATE).text == SAID


@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW", "IMA_ADPCM"]
)
def test_wav_samples_are_exactly_libsndfiles(tmp_path, subtype):
    channels = 2 if "ADPCM" in subtype else 3
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, (400_001, channels)), RATE, subtype)
    expected, _ = soundfile.read(tmp_path / "a.wav", dtype="float32")
    np.testing.assert_array_equal(AudioFile(tmp_path / "a.wav").read(), expected)
    np.testing.assert_array_equal(AudioFile(tmp_path / "a.wav", 1.5, 2).read(), expected[12000:16000])


def test_a_truncated_wav_is_read_as_far_as_it_goes_and_named(tmp_path, caplog):
    (tmp_path / "a.wav").write_bytes(WAV[: 44 + 16001])
    np.testing.assert_array_equal(AudioFile(tmp_path / "a.wav").mono(), CLEAN[:8000])
    assert caplog.messages == [f"{tmp_path}/a.wav: truncated, or its header is wrong: it holds 1.00 s of 2.70 s"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.wav", b"\x1aE\xdf\xa3" + bytes(900), "not audio"),
        ("a.ogg", b"\0\0\0\x20ftypM4A " * 9, "not audio"),
        ("a.WEBM", bytes(900), "not audio"),
        ("a.raw", WAV[44:], "no header: .*ffmpeg -f s16le"),
        ("a.wav", WAV[:30], "not audio"),
        ("a.wav", WAV[:44], "no samples"),
        ("a.flac", saved(form="FLAC")[:12000], "truncated"),
        ("a.wav", WAV[:24] + struct.pack("<I", 2**31 - 1) + WAV[28:], "sample rate 2147483647"),
        ("a.flac", flac_claiming(2**36 - 1), "too long to hold"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_name_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        AudioFile(tmp_path / name).mono()


def test_odd_names_pipes_and_devices(tmp_path):
    legacy = tmp_path / os.fsdecode(b"caf\xe9.flac")
    legacy.write_bytes(saved(form="FLAC"))
    output("enhance", legacy, "--method", "dd", "--out", tmp_path / os.fsdecode(b"\xe9"))
    assert b"caf\xe9.wav" in os.listdir(os.fsencode(tmp_path) + b"/\xe9")  # noqa: PTH208
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[WAV], daemon=True).start()
    assert mmf.FrontEnd.load().analyze(tmp_path / "pipe").snr_db == pytest.approx(10, abs=1)  # this reads it twice
    for path, cause in ((os.devnull, "device"), (tmp_path, "folder"), ("x" * 300, "too long"), ("a\0b", "null")):
        with pytest.raises(AudioError, match=cause):
            AudioFile(path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    subtype=st.sampled_from(["PCM_16", "PCM_24", "FLOAT", "ULAW"]),
    edits=st.lists(st.tuples(st.integers(0, 90), st.sampled_from([0, 1, 3, 16, 127, 255])), max_size=3),
    cut=st.integers(0, 90) | st.none(),
)
def test_any_header_gives_samples_or_our_own_error(tmp_path, subtype, edits, cut):
    data = bytearray(saved(CLEAN[:3000], subtype))
    for place, value in edits:
        data[place] = value
    (tmp_path / "a.wav").write_bytes(data[:cut])
    try:
        samples = AudioFile(tmp_path / "a.wav").read()
    except AudioError as error:
        assert "a.wav" in str(error)
    else:
        assert np.isfinite(samples).all()
