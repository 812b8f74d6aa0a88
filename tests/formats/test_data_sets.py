"""Data sets as other toolkits lay them out."""

import json

import numpy as np
import pytest
import soundfile

from mmf.errors import DataError
from mmf.formats.inputs import read_input, read_training_data
from mmf.formats.manifest import manifest_sheet
from mmf.formats.subsets import write_subset
from mmf.formats.transcripts import read_transcripts


@pytest.fixture
def data(tmp_path):
    """Writes a text file, beside three seconds of audio at 16 kHz in `clips/a.wav` and `clips/b.wav`."""
    (tmp_path / "clips").mkdir()
    for name in "ab":
        soundfile.write(tmp_path / f"clips/{name}.wav", np.zeros(48000), 16000)

    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return tmp_path / name

    return write


LAYOUTS = {
    "nemo.json": '{"audio_filepath": "clips/a.wav", "duration": 3.0, "text": "one", "speaker": 7}\n',
    "validated.tsv": "client_id\tpath\tsentence\tup_votes\n7\ta.wav\tone\t2\n",
    "metadata.csv": "file_name,transcription,speaker_id\nclips/a.wav,one,7\n",
    "metadata.jsonl": '{"audio": {"path": "clips/a.wav"}, "sentence": "one", "speaker_id": 7}\n',
    "save/brain.csv": "ID,duration,wav,spk_id,wrd\nu,2.95,$data_root/clips/a.wav,7,one\n",
    "save/brain.json": {"u": {"wav": "{data_root}/clips/a.wav", "length": 3, "spk_id": "7", "words": "one"}},
    "titled.csv": "Audio\nFile Name,Transcript,Speaker ID,Start time\nclips/a.wav,one,7,2026-01-31 10:00\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_give_audio_transcripts_and_speakers(data, tmp_path, name):
    manifest = data(name, LAYOUTS[name])
    (read,) = read_input(manifest)
    assert (read.path, read.text, read.speaker) == (str(tmp_path / "clips/a.wav"), "one", "7")
    assert (read.start, read.end) == (0, None)
    assert read_transcripts(manifest).texts == {read.id: "one"}
    write_subset(again := tmp_path / "out/again.jsonl", [read], [manifest], again.parent)
    assert [(each.id, len(each.open().mono())) for each in read_input(again)] == [(read.id, 48000)]


@pytest.mark.parametrize("name", sorted(LAYOUTS.keys() - {"titled.csv"}))
def test_a_subset_beside_its_manifest_is_in_the_same_form(data, name):
    manifest = data(name, LAYOUTS[name])
    write_subset(again := manifest.with_stem("kept"), read_input(manifest), [manifest], manifest.parent)
    assert manifest_sheet(again) == manifest_sheet(manifest)


def test_a_subset_keeps_bare_quotes_and_the_ids_of_a_recordings_parts(data):
    table = data("validated.tsv", 'client_id\tpath\tsentence\n7\ta.wav\t"One\n8\tb.wav\t- two, "three"\n')
    write_subset(again := table.with_stem("kept"), read_input(table), [table], table.parent)
    assert again.read_text() == table.read_text()
    parts = data(
        "m.json", "".join(f'{{"audio_filepath": "clips/a.wav", "offset": {at}, "duration": 1}}\n' for at in "01")
    )
    write_subset(again := parts.with_stem("kept"), read_input(parts)[1:], [parts], parts.parent)
    assert read_input(again) == read_input(parts)[1:]


def test_manifests_of_different_kinds_are_joined_under_our_names(data, tmp_path):
    inputs = [data("validated.tsv", LAYOUTS["validated.tsv"]), data("nemo.json", LAYOUTS["nemo.json"])]
    utterances = [each for manifest in inputs for each in read_input(manifest)]
    write_subset(tmp_path / "kept.csv", utterances, inputs, tmp_path)
    assert read_input(tmp_path / "kept.csv") == utterances


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("path,offset,duration", "0.5,1.5"),
        ("path,Start (ms),End (ms)", "500,2000"),
        ("path,startTime,endTime", '0:00.5,"00:00:02,000"'),
        ("path,onset,offset", "0.5,2"),
        ("path,begin,length", "0.5,1.5"),
        ("path,start,stop", "0.5,2"),
        ("path,start_sample,end_sample", "8000,32000"),
        ("wav,duration,start,stop", "3.0,8000,32000"),
        ("path,start,end,word_start", "0.5,2,0.7"),
    ],
)
def test_time_columns_of_any_name_and_unit(data, names, cells):
    (read,) = read_input(data("m.csv", f"{names}\nclips/a.wav,{cells}\n"))
    assert (read.start, read.end) == (0.5, 2)


def test_speechbrains_nested_segment(data):
    (read,) = read_input(data("m.json", {"u": {"wav": {"file": "clips/a.wav", "start": 8000, "stop": 32000}}}))
    assert (read.id, read.start, read.end) == ("u", 0.5, 2)


@pytest.mark.parametrize(("duration", "end"), [(1.5, 1.5), (2.97, None), (2, None), (3000, None)])
def test_a_duration_alone_cuts_only_a_longer_recording(data, duration, end):
    assert read_input(data("m.csv", f"path,duration\nclips/a.wav,{duration}\n"))[0].end == end


@pytest.mark.parametrize("name", ["start_frame", "speech_end"])
def test_a_time_column_that_cannot_be_read_is_refused(data, name):
    with pytest.raises(DataError, match=f"`{name}` looks like a time"):
        read_input(data("m.csv", f"path,{name}\nclips/a.wav,12\n"))


def test_rows_of_one_recording_get_ids_of_their_own(data):
    rows = [{"audio_filepath": "clips/a.wav", "offset": start, "duration": 1.0, "text": "x"} for start in (0, 1.25)]
    manifest = data("m.json", "\n".join(map(json.dumps, rows)))
    ids = ["clips/a-00000000-00001000", "clips/a-00001250-00002250"]
    assert [each.id for each in read_input(manifest)] == list(read_transcripts(manifest).texts) == ids
    sides = read_input(data("m.csv", "path,channel\nclips/a.wav,A\nclips/a.wav,B\n"))
    assert [each.id for each in sides] == ["clips/a-0", "clips/a-1"]


@pytest.mark.parametrize("speaker", ["client_id", "speaker"])
@pytest.mark.parametrize("texts", [['"One', 'two"'], ['"One," he said', "two"]])
def test_bare_quotes_in_a_tsv_are_text(data, speaker, texts):
    table = data("m.tsv", f"{speaker}\tpath\tsentence\nx\ta.wav\t{texts[0]}\ny\tb.wav\t{texts[1]}\n")
    assert [each.text for each in read_input(table)] == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("validated.tsv", LAYOUTS["validated.tsv"]),
        ("metadata.csv", LAYOUTS["metadata.csv"]),
        ("clips/metadata.jsonl", '{"file_name": "a.wav", "text": "one", "speaker": 7}'),
    ],
)
def test_a_folder_brings_its_transcripts_and_all_its_audio(data, tmp_path, name, content):
    data(name, content)
    for read in (read_input, read_training_data):
        found = [(each.id, each.text, each.speaker) for each in read(tmp_path)]
        assert found == [("clips/a", "one", "7"), ("clips/b", None, None)]


def test_librispeech(data, tmp_path, caplog):
    data("19/19-198.trans.txt", "19-198-0000 NORTHANGER ABBEY\n19-198-0001 THIS LITTLE WORK\n")
    data("19/19-198-0000.flac", "")
    (read,) = read_input(tmp_path / "19")
    assert (read.id, read.text, read.speaker) == ("19-198-0000", "NORTHANGER ABBEY", "19")
    assert "audio that is not in it" in caplog.text and "19-198-0001" in caplog.text


def test_a_folder_yields_audio_of_any_name_and_names_the_rest(data, tmp_path, caplog):
    (tmp_path / "clips/b.wav").rename(tmp_path / "clips/call.001")
    data("clips/a.phn", "0 3050 h#\n")
    (tmp_path / "clips/c.raw").write_bytes(bytes(900))
    assert [each.id for each in read_input(tmp_path / "clips")] == ["a", "call.001"]
    assert caplog.messages == [f"{tmp_path}/clips: left out, since no audio header was found: c.raw"]
