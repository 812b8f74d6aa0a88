import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import mmf
from mmf.errors import DataError, MmfError
from mmf.experiments.digits.data_stages import save_examples
from mmf.experiments.kaldi_routing import data, models
from mmf.experiments.recipe import read_recipe
from mmf.files.output import new_folder
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import read_table, write_directory
from mmf.formats.utterance import Utterance
from mmf.integrations.kaldi import write_valid_directory
from mmf.training.speech import at_speeds

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def noise_database(toy_corpus, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("front-end")
    cli("train", "--noise", toy_corpus / "noise", "--out", folder)
    return folder


@pytest.fixture(scope="module")
def routed(toy_corpus, noise_database, cli, tmp_path_factory):
    """Two Kaldi directories that each have a recording `rec`, and a manifest of audio that Kaldi cannot read."""
    folder = tmp_path_factory.mktemp("awkward")
    for name, index in (("one", 1), ("two", 3)):
        (folder / name).mkdir()
        tables = {
            "wav.scp": f"rec {toy_corpus}/test{index}.wav",
            "segments": f"{name}-u rec 0.1 -1",
            "text": f"{name}-u up",
            "utt2spk": f"{name}-u {name}",
        }
        for table, content in tables.items():
            (folder / name / table).write_text(content)
    samples, rate = soundfile.read(toy_corpus / "test0.wav")
    soundfile.write(folder / "a.flac", samples, rate)
    soundfile.write(folder / "b.wav", np.stack([0 * samples, 20 * samples], axis=1), rate, "FLOAT")
    shutil.copy(toy_corpus / "test0.wav", folder / "touch pwned |")
    rows = [
        "id,path,speaker,text",
        "a,a.flac,zoe,up",
        "b,b.wav,al,down",
        "$(c),touch pwned |,zoe,up",
        "../../d,a.flac,x,",
    ]
    (folder / "list.csv").write_text("\n".join(rows))
    inputs = (folder / "one", folder / "two", folder / "list.csv")
    options = ("--db", noise_database, "--snr-estimator", "detector", "--out", folder / "out")
    assert "would lead out" in cli("route", *inputs, *options, status=1).stderr
    return folder / "out"


def test_route_makes_valid_directories_of_awkward_input(validate_data_dir, routed):
    assert read_table(routed / "utt2noise") == {
        **dict.fromkeys(["$(c)", "a", "b"], "rumble"),
        **dict.fromkeys(["one-u", "two-u"], "hiss"),
    }
    assert len(validate_data_dir(routed / "hiss@10dB")["wav.scp"]) == 2
    assert validate_data_dir(routed / "rumble@10dB")["utt2spk.original"] == [["$(c)", "zoe"], ["a", "zoe"], ["b", "al"]]
    quiet, loud = (soundfile.read(routed / f"rumble@10dB/wav/{key}.wav")[0] for key in "ab")
    assert np.corrcoef(quiet, loud)[0, 1] > 0.9999  # neither clipped, nor the silent channel


def test_kaldi_reads_every_routed_utterance_in_full(frames_seen_by_kaldi, routed):
    for folder in routed.glob("*@*"):
        lengths = {each.id: (len(each.open().mono()) - 200) // 80 + 1 for each in read_input(folder)}
        assert frames_seen_by_kaldi(folder) == lengths


def test_route_carries_the_optional_tables(validate_data_dir, toy_corpus, noise_database, cli, tmp_path):
    keys = [f"s{index // 2}-{index}" for index in range(4)]
    tables = {
        "wav.scp": [f"{key} {toy_corpus}/test{index}.wav" for index, key in enumerate(keys)],
        "utt2spk": [f"{key} {key[:2]}" for key in keys],
        "feats.scp": [f"{key} raw.ark:{index}" for index, key in enumerate(keys)],
        "spk2gender": ["s0 f", "s1 m"],
        "reco2file_and_channel": [f"{key} {key} A" for key in keys],
    }
    for name, lines in tables.items():
        (tmp_path / name).write_text("\n".join(reversed(lines)))
    cli("route", tmp_path, "--db", noise_database, "--snr-estimator", "detector", "--out", tmp_path / "out")
    written = validate_data_dir(tmp_path / "out/hiss@10dB")
    assert written.keys() == {*tables, "spk2utt"}
    assert written["feats.scp"] == [["s0-1", "raw.ark:1"], ["s1-3", "raw.ark:3"]]


NAMES = st.text("ab-_1é", min_size=1, max_size=3)


@given(st.dictionaries(NAMES, st.tuples(st.none() | NAMES, st.none() | NAMES, st.none() | NAMES), min_size=1))
def test_any_utterances_make_a_valid_directory(validate_data_dir, tmp_path_factory, rows):
    audio = tmp_path_factory.mktemp("audio")
    utterances = [
        Utterance(key, str(audio / f"{key}.wav"), text, speaker, recording=recording)
        for key, (text, speaker, recording) in rows.items()
    ]
    for each in utterances:
        soundfile.write(each.path, np.zeros(800), 8000)
    write_valid_directory(folder := tmp_path_factory.mktemp("valid"), utterances, {})
    validate_data_dir(folder)
    assert {each.id: each.path for each in read_input(folder)} == {each.id: each.path for each in utterances}


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    script = "with mmf.files.output.new_folder(pathlib.Path(sys.argv[1])) as s: (s / 'a').touch(); os._exit(9)"
    killed = subprocess.run(
        [sys.executable, "-c", f"import mmf.files.output, os, pathlib, sys\n{script}", tmp_path / "o"]
    )
    assert killed.returncode == 9 and not (tmp_path / "o").exists()
    with pytest.raises(DataError, match="not empty"), new_folder(tmp_path / "o") as slower:
        (slower / "slower").touch()
        with new_folder(tmp_path / "o") as faster:
            (faster / "faster").touch()
    assert [each.name for each in (tmp_path / "o").iterdir()] == ["faster"] and not slower.exists()


def test_mix_writes_a_training_directory_for_every_model_of_route(
    validate_data_dir, toy_corpus, noise_database, cli, tmp_path
):
    cli("mix", toy_corpus / "train.csv", "--noise", toy_corpus / "noise", "--out", tmp_path)
    front_end = mmf.FrontEnd.load(noise_database, snr_estimator="detector")
    sources = {each.id: each for each in read_input(toy_corpus / "train.csv")}
    assert {each.name for each in tmp_path.iterdir()} == {*map(str, front_end.database.conditions), "multi-style"}
    for condition in front_end.database.conditions:
        validate_data_dir(tmp_path / str(condition))
        copies = read_input(tmp_path / str(condition))
        assert {each.id: each.text for each in copies} == {key: each.text for key, each in sources.items()}
        assert front_end(copies[0].path).model_set == condition
    origins = dict(validate_data_dir(tmp_path / "multi-style")["utt2uniq"])
    copies = read_input(tmp_path / "multi-style")
    assert len(copies) == 5 * len(sources) and all(each.text == sources[origins[each.id]].text for each in copies)
    heard = [front_end.analyze(each.path) for each in copies if each.id.startswith("snr15-")]
    assert {each.noise for each in heard} == {"hiss", "rumble"}
    assert np.median([each.snr_db for each in heard]) == pytest.approx(15, abs=2)


@pytest.mark.usefixtures("kaldi")
def test_the_recipes_stages_train_and_decode_with_kaldi(synthetic, toy_corpus, tmp_path):
    def stage(function, **arguments):
        (out := tmp_path / function.__name__).mkdir()
        function(out, **arguments)
        return out

    rng = np.random.default_rng(0)
    said = enumerate(synthetic.sentences(20, rng))
    examples = [at_speeds(f"u{index}", words, synthetic.say(words, rng), 8000, [1], 0)[0] for index, words in said]
    speech = stage(save_examples, examples=examples)
    small = models.ModelSettings(states=6, gaussians=30, flat_start_passes=6, passes=2, cmvn=True)
    training = stage(data.kaldi_training_data, speech=[speech], noises=toy_corpus / "noise", snrs_db=[10])
    general = stage(models.kaldi_multi_style, data=training, settings=small)
    selected = stage(models.kaldi_selected, data=training, name="hiss@10dB", multi_style=general, settings=small)
    decoded = stage(models.kaldi_decode, data=training, models={"hiss@10dB": selected}, penalty=20, settings=small)
    assert mmf.score(read_table(training / "hiss@10dB.text"), read_table(decoded / "text")).wer < 10
    assert read_recipe(ROOT / "recipes/kaldi.toml")[1].open_benchmark.split == "test"


def test_the_pages_examples_run(kaldi, toy_corpus, tmp_path, monkeypatch, capsys):
    """The user's two scripts are stood in for by ones that have Kaldi read the audio, and that answer with `text`."""
    page = (ROOT / "docs/kaldi.md").read_text()
    for name in ("train", "test"):
        write_directory(tmp_path / "data" / name, read_input(toy_corpus / f"{name}.csv")[:4])
    read = 'compute-mfcc-feats --sample-frequency=8000 "scp:$1/wav.scp" "ark:$2/feats.ark"'
    for name, body in {"train.sh": f'mkdir -p "$2" && {read}', "decode.sh": f'{read} && cat "$1/text"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "noises").symlink_to(toy_corpus / "noise")
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/mfcc.conf").write_text("--sample-frequency=8000\n")
    (tmp_path / "clip.wav").symlink_to(toy_corpus / "test1.wav")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    kaldi("bash", "-ec", "\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)))
    assert sorted(read_table(Path("hypotheses")).items()) == list(read_table(Path("data/test/text")).items())
    assert len(list(Path("htk").glob("*.htk"))) == 4
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert re.fullmatch(r"the model for loud hiss\nclip \(\d+, 13\)\n", capsys.readouterr().out)


@pytest.mark.parametrize("speakers", ["UTT2SPK", "Utt2spk"])
def test_a_directory_saved_on_windows_reads_like_a_clean_one(tmp_path, speakers):
    (tmp_path / "my audio").mkdir()
    soundfile.write(tmp_path / "my audio/a.wav", np.arange(16000, dtype=np.int16), 8000)
    tables = {
        "wav.scp.txt": 'rec\t"my audio\\a.wav" \r\n\r\n',
        "Segments.txt": "u2 rec 1,5 2\r\n\ufeffu1  rec\t0.5 1",
        "text.txt": "u1 één\r\nu2\ttwo\r\n",
        speakers: "u1 s\ru2 s\r",
    }
    for name, content in tables.items():
        (tmp_path / name).write_bytes(content.encode("utf-8-sig"))
    read = [(each.id, each.text, each.speaker, each.open().mono()[0] * 32768) for each in read_input(tmp_path)]
    assert read == [("u2", "two", "s", 12000), ("u1", "één", "s", 4000)]
    (tmp_path / "text.txt").write_bytes("u1 one".encode("utf-16"))
    with pytest.raises(DataError, match=r"text\.txt.* not UTF-8"):
        read_input(tmp_path)


FIELDS = st.sampled_from(
    [
        "u",
        "rec",
        "a.wav",
        "0",
        "0.5",
        "-1",
        "1e400",
        "nan",
        "9e8",
        "1e-9",
        "|",
        "touch x |",
        "~nobody/",
        "/",
        "x" * 300,
        '"',
    ]
)
LINES = st.lists(st.lists(FIELDS | st.text(max_size=3), max_size=5).map(" ".join), max_size=3).map("\n".join)
SEGMENT = st.tuples(FIELDS, FIELDS).map(lambda times: "u rec {} {}".format(*times))
CONTENT = (LINES | SEGMENT).map(str.encode) | st.binary(max_size=20)


@settings(max_examples=200)
@given(
    CONTENT | FIELDS.map(lambda name: f"rec {name}".encode()),
    st.dictionaries(st.sampled_from(["text", "utt2spk", "segments"]), CONTENT),
)
def test_any_directory_gives_audio_or_our_own_error(tmp_path_factory, listing, tables):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "a.wav").symlink_to(ROOT / "mmf/samples/quiet.wav")
    for name, content in {"wav.scp": listing, **tables}.items():
        (folder / name).write_bytes(content)
    with contextlib.suppress(MmfError), contextlib.chdir(folder):
        assert all(len(each.open().mono()) for each in read_input(folder))
    assert not (folder / "x").exists()
