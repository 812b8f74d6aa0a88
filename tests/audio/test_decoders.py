"""Every format is read to its real end, in silence, and its segments are stretches of the whole."""

import io
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import mmf
from mmf.audio import AudioFile, ffmpeg, resample, rms_level
from mmf.corpora.aurora2 import read_noise
from mmf.errors import AudioError, DataError
from mmf.formats.archives import read_features
from mmf.formats.inputs import read_input

SPEECH = np.tile(AudioFile(Path(mmf.__file__).parent / "samples/quiet.wav").mono(8000)[:16600], 3)
SECONDS = len(SPEECH) / 8000


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encoded(form, codec, rate=8000, piped=False, **settings):
    """What FFmpeg writes. Into a pipe, it cannot go back to state the length."""
    with av.open(file := Pipe() if piped else io.BytesIO(), "w", form) as container:
        stream = container.add_stream(codec, rate, layout="mono", **settings)
        frame = av.AudioFrame.from_ndarray(resample(SPEECH, 8000, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def saved(form, subtype=None, rate=8000, **settings):
    soundfile.write(file := io.BytesIO(), resample(SPEECH, 8000, rate), rate, subtype, format=form, **settings)
    return file.getvalue()


def with_length(data, length):
    place = data.index(b"data") + 4
    return data[:place] + struct.pack("<I", length) + data[place + 4 :]


FILES = {  # how to make each, and how many times it holds the speech
    "plain.mp3": (lambda: encoded("mp3", "libmp3lame", 44100), 1),
    "piped.mp3": (lambda: encoded("mp3", "libmp3lame", 44100, piped=True), 1),
    "joined.mp3": (lambda: encoded("mp3", "libmp3lame", 22050) * 2, 2),
    "two-rates.mp3": (lambda: encoded("mp3", "libmp3lame", 16000) + encoded("mp3", "libmp3lame", 44100), 2),
    "chained.ogg": (lambda: saved("OGG") * 2, 2),
    "two-codecs.ogg": (lambda: saved("OGG") + saved("OGG", "OPUS", 16000), 2),
    "joined.flac": (lambda: saved("FLAC") * 2, 2),
    "joined.wav": (lambda: saved("WAV") + saved("WAV", "ULAW"), 2),
    "short-adpcm.wav": (lambda: with_length(saved("WAV", "IMA_ADPCM"), 2560), 1),
    "unfinished-gsm.wav": (lambda: with_length(saved("WAV", "GSM610"), 0), 1),
    "g726.wav": (lambda: encoded("wav", "g726", bit_rate=32000), 1),
    "note.m4a": (lambda: encoded("ipod", "aac", 44100), 1),
    "browser.wav": (lambda: encoded("webm", "libopus", 48000, piped=True), 1),
    "call.g722": (lambda: encoded("g722", "g722", 16000), 1),
    "call.ulaw": (lambda: saved("RAW", "ULAW"), 1),
    "call.vox": (lambda: saved("RAW", "VOX_ADPCM"), 1),
}


@pytest.mark.parametrize("name", FILES)
def test_files_are_read_whole_and_in_segments(tmp_path, capfd, caplog, name):
    make, copies = FILES[name]
    (path := tmp_path / name).write_bytes(make())
    capfd.readouterr()
    late = AudioFile(path, 4.5, 5).mono()  # before any landmark is known
    whole, rate = AudioFile(path).mono(), AudioFile(path).sample_rate
    assert len(whole) / rate == pytest.approx(copies * SECONDS, abs=0.2)
    assert rms_level(whole) == pytest.approx(rms_level(SPEECH), abs=1)
    assert np.array_equal(late, whole[round(4.5 * rate) : 5 * rate])
    for start, end in ((copies * SECONDS - 1.5, None), (2.345, 3), (0, 1)):
        part, expected = AudioFile(path, start, end).mono(), whole[round(start * rate) : end and end * rate]
        assert len(part) == len(expected)
        assert rms_level(part - expected) < rms_level(expected) - 25  # AAC draws its noise afresh
    with pytest.raises(AudioError, match=r"segment ends at 2080 s.*in seconds"):
        AudioFile(path, 0, 2080).read()
    with pytest.raises(AudioError, match="after the recording ends"):
        AudioFile(path, 50).read()
    assert (capfd.readouterr().err, caplog.text) == ("", "")


def test_amr(tmp_path):
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 50)  # frames of 20 ms at 12.2 kbit/s
    assert AudioFile(tmp_path / "a.amr").read().shape == (8000, 1)


@pytest.mark.parametrize("arguments", [("mp3", "libmp3lame"), ("adts", "aac"), ("ipod", "aac"), ("webm", "libopus")])
def test_a_segment_costs_the_same_wherever_it_lies(tmp_path, monkeypatch, arguments):
    (path := tmp_path / "a").write_bytes(encoded(*arguments, 16000))
    decoded, real = [], ffmpeg._decoded
    monkeypatch.setattr(ffmpeg, "_decoded", lambda packet: decoded.append(1) or real(packet))
    AudioFile(path).read()
    whole = len(decoded)
    for start in (5.5, 3.5, 4.5):
        decoded.clear()
        AudioFile(path, start, start + 0.2).read()
        assert len(decoded) < 0.45 * whole


def test_damage_in_an_mp3_is_named_once_and_the_rest_is_read(tmp_path, capfd, caplog):
    data = bytearray(encoded("mp3", "libmp3lame", 44100))
    data[20000:21000] = b"\x55" * 1000
    (tmp_path / "a.mp3").write_bytes(data)
    assert len(AudioFile(tmp_path / "a.mp3").mono()) / 44100 == pytest.approx(SECONDS - 1000 * 8 / 64000, abs=0.05)
    assert len(caplog.messages) == 1 and "a.mp3: damaged at 2." in caplog.text
    assert capfd.readouterr().err == ""


def test_a_playlist_opens_no_other_file(tmp_path):
    (tmp_path / "other.wav").write_bytes(saved("WAV"))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AudioError, match="not audio"):
        AudioFile(tmp_path / "a.mp4")


def test_audio_inside_an_ark(tmp_path):
    first, second = saved("WAV", rate=16000), saved("WAV")
    (tmp_path / "wav.ark").write_bytes(b"a " + first + b"b " + second)
    (tmp_path / "wav.scp").write_text(f"a wav.ark:2\nb wav.ark:{len(first) + 4}\n")
    for listing in (tmp_path, tmp_path / "wav.ark"):
        heard = {each.id: each.open().mono() for each in read_input(listing)}
        assert len(heard["a"]) == 2 * len(SPEECH) and np.array_equal(heard["b"], SPEECH)
    with pytest.raises(DataError, match="holds audio"):
        list(read_features(tmp_path / "wav.ark"))


@pytest.mark.parametrize("entry", [b"\0BFV \4\1\0\0\0\0\0\0\0", b"\0B\4\1\0\0\0\4\7\0\0\0", b" [ 1 2 ]\n", b"4 4 7\n"])
def test_archives_of_vectors_are_named(tmp_path, entry):
    (tmp_path / "x.ark").write_bytes(b"u " + entry)
    with pytest.raises(DataError, match="u: holds a vector"):
        list(read_features(tmp_path / "x.ark"))


@pytest.mark.parametrize("name", ["car.raw", "car.08", "car"])
@pytest.mark.parametrize("order", ["BIG", "LITTLE"])
def test_headerless_aurora_noises_in_either_byte_order(tmp_path, name, order):
    (tmp_path / name).write_bytes(saved("RAW", "PCM_16", endian=order))
    assert np.array_equal(read_noise(tmp_path / name), SPEECH)
