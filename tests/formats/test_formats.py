import csv
import io
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mmf.errors import AudioError, DataError, MmfError
from mmf.experiments.recipe import read_recipe
from mmf.formats.inputs import check_unique, read_input, read_noise_types, read_training_data
from mmf.formats.kaldi import write_directory
from mmf.formats.manifest import read_manifest, write_manifest
from mmf.formats.outputs import output_names, output_path
from mmf.formats.tables import to_csv, to_latex
from mmf.formats.text import read_text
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
        ("m.csv", "\ufeffpath,text\r\ufeffpath,text\rd/a b.wav,one two\r"),
        ("m.json", '[\n {\n  "path": "d/a b.wav",\n  "text": "one two"\n }\n]\n'),
        ("m.jsonl", '\n{"Path": "d/a b.wav", "text": "one two", "speaker": null}\n'),
    ],
)
def test_manifests_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_input(tmp_path / name) == [Utterance("d/a_b", str(tmp_path / "d/a b.wav"), "one two")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name,text\na.wav,one\n", "`path` column"),
        (b"path,text\na.wav,one, two\n", ":2: more cells"),
        (b'path,text\na.wav,"one\nb.wav,two\n', "quotes"),
        (b"path,text\n,one\n", ":2: the row has no `path`"),
        ("path\na.wav\n".encode("utf-16"), "UTF-8"),
        ("path\na.wav\né.wav\n".encode("cp1252"), "not UTF-8 text at line 3"),
        (b"path\n", "no audio"),
        (b'path,start\na.wav,"1,200"\n', ":2: the time 1,200 may be 1.200 or 1200"),
        (b"path,end\na.wav,#N/A\n", ":2: `end` must be seconds.*#N/A"),
        (b"path,start\na.wav,NaN\n", ":2: `start` must be seconds"),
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


def test_decimal_commas_are_read_where_one_shows_what_they_are(tmp_path):
    (tmp_path / "m.csv").write_text("path;start;end\na.wav;0,500;1,200\n")
    assert [(each.start, each.end) for each in read_input(tmp_path / "m.csv")] == [(0.5, 1.2)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "\ufeffu1 zéro 'em\r\n\r\n\ufeffu2\tsix \r\n"),
        ("t.trn", "zéro 'em (u1)\rsix (u2)"),
        ("t.mlf", '#!MLF!#\n"*/u1.rec"\nz\\303\\251ro\n\\\'em\n.\n\ufeff#!MLF!#\r\n"*\\u2.lab"\r\n0 9 six -1.5\r\n.'),
        ("t.csv", "Results\nID;Text;\nu1;zéro 'em;\n;;\nu2; six;\n"),
    ],
)
def test_transcripts_as_people_and_htk_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_transcripts(tmp_path / name).texts == {"u1": "zéro 'em", "u2": "six"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.jsonl", '{"id": "u1", "said": "six"}', ":1: .*one `text`"),
        ("t.csv", "id,text\nu1,six\nTotal\n", ":3: .*one `text`"),
        ("t.jsonl", '{"id": "u1", "text": "\\ud800"}', ":1: .*no character"),
        pytest.param("t.txt", "u1" + " six" * 260_000, "'u1' is longer than the limit", id="long"),
    ],
)
def test_bad_transcripts_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=cause):
        read_transcripts(tmp_path / name)


def test_limits_on_text_words_and_noises(tmp_path):
    touch(tmp_path, "huge.csv", *(f"noise/{index}.wav" for index in range(201)))
    os.truncate(tmp_path / "huge.csv", 1 << 36)
    with pytest.raises(DataError, match="limit of 256 MiB"):
        read_text(tmp_path / "huge.csv")
    with pytest.raises(DataError, match="201 noise types, and the limit is 200"):
        read_noise_types(tmp_path / "noise")
    (tmp_path / "m.csv").write_text("path,text\n" + "".join(f"{index}.wav,w{index}\n" for index in range(2001)))
    with pytest.raises(DataError, match="2001 different words, and the limit is 2000"):
        read_training_data(tmp_path / "m.csv")


def test_both_spellings_of_an_accent_are_one_word(tmp_path):
    (tmp_path / "m.csv").write_bytes("path,text\na.wav,z\u00e9ro\nb.wav,ze\u0301ro\n".encode())
    assert {each.text for each in read_training_data(tmp_path / "m.csv")} == {"z\u00e9ro"}


def test_ids_must_name_files_of_their_own(tmp_path):
    with pytest.raises(DataError, match="name one file"):
        output_names([Utterance("a/b", "1.wav"), Utterance("a//b", "2.wav")])
    with pytest.raises(DataError, match="too long"):
        output_path(tmp_path, Utterance("é" * 130, "1.wav"))


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if Path(path).name == "private":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    touch(tmp_path, "a.wav", "private/b.wav")
    monkeypatch.setattr(os, "scandir", scandir)  # the superuser can list any folder
    with pytest.raises(DataError, match="private: permission denied"):
        read_input(tmp_path)


SAMPLES = {
    "m.csv": 'id,path,text,speaker,start,end\nu1,a/b.wav,"one, two",ann,0.5,1\nu2,c.wav,six,bob,,\n',
    "m.jsonl": '{"id": "u1", "path": "a.wav", "text": "one", "start": 0.5}\n{"path": "b.wav", "text": null}\n',
    "t.mlf": '#!MLF!#\n"*/u1.lab"\n0 9 one -3.5\n///\nz\\303\\251ro\n.\n"/a/u2.rec"\nsix\n.\n',
    "t.trn": "one two (u1)\n<s> six </s> (u2 -3.5)\n",
    "t.ctm": ";; note\nu1 1 0.1 0.2 one 0.9\nu1 2 0.5 0.2 two\n",
}
SCRAPS = st.sampled_from([*PIECES, "", "\\", "\\ud800", "\\u0000", "\r", "\x85", "[" * 9999, "9" * 9999]).map(
    str.encode
)


@reuse_folder
@given(
    name=st.sampled_from(sorted(SAMPLES)),
    edits=st.lists(st.tuples(st.integers(0, 99), st.integers(0, 5), SCRAPS | st.binary(max_size=2)), max_size=3),
)
def test_damaged_lists_are_refused_or_can_be_written_again(tmp_path, name, edits):
    data = SAMPLES[name].encode()
    for place, length, scrap in edits:
        data = data[:place] + scrap + data[place + length :]
    (tmp_path / name).write_bytes(data)
    try:
        if name.startswith("m."):
            utterances = read_input(tmp_path / name)
            output_names(utterances)
            write_manifest(tmp_path / "again.jsonl", utterances)
            assert [each.text for each in read_input(tmp_path / "again.jsonl")] == [each.text for each in utterances]
        assert json.dumps(read_transcripts(tmp_path / name).texts, ensure_ascii=False).encode()
    except MmfError as error:
        assert tmp_path.name in str(error) or "name one file" in str(error)


RECIPES = sorted((Path(__file__).parents[2] / "recipes").glob("*.toml"))
VALUES = [
    "-1",
    "0",
    "0.5",
    "1e308",
    "nan",
    "-inf",
    "9" * 30,
    "9" * 9999,
    "true",
    '""',
    '"x"',
    '"\\u0000"',
    "2020-01-01",
]
VALUES += ["[]", "[0]", "[-1.5]", '["x"]', "[[1]]", "{}", "{a = 1}", "[" * 9999, ""]


@reuse_folder
@given(recipe=st.sampled_from(RECIPES), line=st.integers(0, 30), value=st.sampled_from(VALUES))
def test_a_recipe_with_any_value_is_read_or_refused(tmp_path, recipe, line, value):
    text = recipe.read_text()
    values = list(re.finditer(r"(?m)(?<= = ).*$", text))
    start, end = values[line % len(values)].span()
    (tmp_path / "r.toml").write_text(text[:start] + value + text[end:])
    try:
        experiment, settings = read_recipe(tmp_path / "r.toml")
    except MmfError as error:
        assert "r.toml" in str(error)
    else:
        assert type(settings).__module__.startswith(experiment.__name__)
        assert not re.search(r"\b(nan|inf)\b", repr(settings))
