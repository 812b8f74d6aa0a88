import csv
import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mmf.errors import AudioError, DataError, MmfError
from mmf.formats.inputs import check_unique, read_input, read_noise_types, read_training_data
from mmf.formats.kaldi import write_directory
from mmf.formats.manifest import read_manifest, write_manifest
from mmf.formats.outputs import output_path
from mmf.formats.tables import to_csv, to_latex
from mmf.formats.transcripts import read_transcripts
from mmf.formats.utterance import Utterance

reuse_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_folder_ids_are_relative_paths(tmp_path):
    touch(tmp_path, "a/x.wav", "b/x.FLAC", "my take.1.mp3", "notes.txt", "._x.wav", ".cache/y.wav")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [each.id for each in read_input(tmp_path)] == ["a/x", "b/x", "my_take.1"]
    touch(tmp_path, "a/x.ogg")
    with pytest.raises(DataError, match="same id, 'a/x'"):
        check_unique(read_input(tmp_path))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "path,text\nd/a b.wav,one two\n"),
        ("m.CSV", "\ufeffPath;Text\r\n\r\nd\\a b.wav;one two\r\n;\r\n"),
        ("m.csv", 'Recordings, 2026\n\nsep=,\n text , path,\n"one two", d/a b.wav ,\n'),
        ("m.tsv", "PATH\ttext\tnote\nd/a b.wav\tone two\tfine, really\n"),
        ("m.jsonl", '\n{"Path": "d/a b.wav", "text": "one two", "speaker": null}\n'),
    ],
)
def test_manifests_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_input(tmp_path / name) == [Utterance("d/a_b", str(tmp_path / "d/a b.wav"), "one two")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,text\na.wav,one\n", "`path` column"),
        (b"path,text\na.wav,one, two\n", ":2: more cells"),
        (b'path,text\na.wav,"one\nb.wav,two\n', "quotes"),
        (b"path,text\n,one\n", ":2: the row has no `path`"),
        ("path\na.wav\n".encode("utf-16"), "UTF-8"),
        (b"path\n", "no audio"),
    ],
)
def test_bad_manifests_name_the_cause(tmp_path, content, cause):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(DataError, match=cause) as raised:
        read_input(tmp_path / "m.csv")
    assert "m.csv" in str(raised.value)


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.jsonl"])
def test_manifests_round_trip_and_formulas_stay_text(tmp_path, name):
    utterances = [Utterance("=cmd", str(tmp_path / "-a.wav"), '@say "hi", then', "'+x", 0.5, 1.5)]
    write_manifest(tmp_path / name, utterances)
    assert read_manifest(tmp_path / name) == utterances


def test_tables_keep_users_text_as_text():
    assert list(csv.reader(io.StringIO(to_csv([{"id": "=1+1", "snr": -5.0}]))))[1] == ["'=1+1", "-5.0"]
    assert r"\textbackslash{}input\{a\_b\}" in to_latex([{"id": r"\input{a_b}"}])


def test_kaldi_segments_cut_the_recording_and_round_trip(tmp_path):
    soundfile.write(tmp_path / "long one.wav", np.arange(16000, dtype=np.int16), 8000)
    (tmp_path / "wav.scp").write_text("rec long one.wav\r\n")
    (tmp_path / "segments").write_text("u1 rec 0.5 1.0\nu2 rec 1.5 -1\n")
    (tmp_path / "text").write_text("u1 one  two\nu2\n")
    write_directory(tmp_path / "copy", read_input(tmp_path))
    for folder in (tmp_path, tmp_path / "copy"):
        first, second = read_input(folder)
        assert (first.text.split(), second.text) == (["one", "two"], "")
        assert np.array_equal(first.open().mono() * 32768, np.arange(4000, 8000))
        assert np.array_equal(second.open().mono() * 32768, np.arange(12000, 16000))


def test_a_pipe_runs_only_when_allowed(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(800), 8000)
    (tmp_path / "wav.scp").write_text(f"u touch {tmp_path}/ran; cat {tmp_path}/a.wav |\n")
    with pytest.raises(AudioError, match="--allow-pipes"):
        read_input(tmp_path)[0].open()
    assert not (tmp_path / "ran").exists()
    assert len(read_input(tmp_path, allow_pipes=True)[0].open().mono()) == 800


@pytest.mark.parametrize("key", ["../x", "/etc/x", "a/../../x", "..\\x"])
def test_ids_cannot_leave_the_output_folder(key):
    with pytest.raises(DataError, match="lead out"):
        output_path(Path("out"), Utterance(key, "a.wav"))


def test_folders_name_words_and_noises(tmp_path):
    touch(
        tmp_path,
        "words/lights on/1.wav",
        "words/stop/ann/1.wav",
        "noise/car.wav",
        "noise/shop/1.ogg",
        "noise/shop/2.ogg",
    )
    assert [each.text for each in read_training_data(tmp_path / "words")] == ["lights on", "stop"]
    assert {name: len(files) for name, files in read_noise_types(tmp_path / "noise").items()} == {"car": 1, "shop": 2}


PIECES = [
    "path",
    "text",
    "id",
    "start",
    "a.wav",
    "u1",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    '"',
    "1.5",
    "-1",
    "nan",
    "|",
    ".",
    "/",
    "..",
    "(",
]
PIECES += [")", "{", "}", ":", "[]", "#!MLF!#\n", '"*/a.lab"\n', "\n.\n", "///", "\0", "é", '{"path": ', "1e999"]


@reuse_folder
@given(
    name=st.sampled_from(["m.csv", "m.jsonl", "wav.scp", "segments", "t.mlf", "t.ctm", "t.trn", "t.txt"]),
    content=st.lists(st.sampled_from(PIECES)).map("".join),
)
def test_parsers_give_a_result_or_our_own_error(tmp_path, name, content):
    (tmp_path / "wav.scp").write_text("u1 a.wav\n")
    (tmp_path / "segments").unlink(missing_ok=True)
    (tmp_path / name).write_text(content)
    for read in (read_transcripts, lambda path: read_input(tmp_path if name == "segments" else path)):
        try:
            assert read(tmp_path / name) is not None
        except MmfError as error:
            assert tmp_path.name in str(error)
