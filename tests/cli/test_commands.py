import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from mmf.cli.commands.demo import SAMPLES
from mmf.formats.inputs import read_input

MANIFEST = SAMPLES / "manifest.csv"


def test_help_imports_nothing_heavy_and_recognition_no_training_library():
    def loaded(code):
        command = [sys.executable, "-c", f"import sys, mmf.cli; {code}; print(*sys.modules)"]
        return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())

    assert not loaded("pass") & {"numpy", "numba", "rich"}
    recognising = loaded(f"mmf.Recognizer.load().recognize({str(SAMPLES / 'rumble-5dB.wav')!r})")
    assert "onnxruntime" in recognising
    assert not recognising & {"torch", "sklearn", "scipy.signal", "hmmlearn"}


def test_the_demo_hears_what_was_said(cli):
    lines = [line.split(":", 1) for line in cli("demo").stdout.splitlines() if re.match(r"  \w+:", line)]
    said, heard = ([text.strip() for label, text in lines if label.strip() == name] for name in ("said", "heard"))
    assert said[-1] == "what time is lunch"
    assert heard == [*said[:6], ""]
    meanings = [text.strip() for label, text in lines if label.strip() == "means"]
    assert meanings == ["go(aisle=12)", "turn(side=left)", "nothing in the grammar: rejected"]


@pytest.mark.parametrize(("form", "name"), [("text", "hyp"), ("jsonl", "hyp.jsonl"), ("ctm", "hyp.ctm")])
def test_every_output_form_can_be_scored(cli, tmp_path, form, name):
    (tmp_path / name).write_text(cli("recognize", MANIFEST, "--format", form).stdout)
    scored = json.loads(cli("score", MANIFEST, tmp_path / name, "--format", "json").stdout)
    assert (scored["wer"], scored["words"]) == (0, 17)


@pytest.mark.parametrize("command", [["recognize"], ["analyze", "--format", "jsonl"]])
def test_each_bad_file_gets_one_line_and_the_rest_are_processed(cli, tmp_path, command):
    shutil.copy(SAMPLES / "quiet.wav", tmp_path / "z good.wav")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "phone.m4a").write_bytes(b"\0\0\0\x20ftypM4A " * 9)
    soundfile.write(tmp_path / "short.wav", np.ones(50) / 2, 8000)
    soundfile.write(tmp_path / "nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 8000)
    done = cli(*command, tmp_path / "gone.wav", tmp_path / "gone.csv", tmp_path, status=1)
    causes = {"gone.csv": "no such", "gone.wav": "no such", "empty.wav": "empty", "nan.wav": "NaN"}
    causes |= {"phone.m4a": "not audio", "short.wav": "too short", "text.wav": "not audio"}
    for line, (name, cause) in zip(done.stderr.splitlines(), causes.items(), strict=True):
        assert cause in line.split(f"{name}: ", 1)[1]
    silent, good = done.stdout.splitlines()
    if command == ["recognize"]:
        assert (silent, good) == ("silent", "z_good four one five two")
    else:
        assert (json.loads(silent)["snr_db"], json.loads(good)["id"]) == (None, "z_good")


def test_a_piped_entry_needs_the_option(cli, tmp_path):
    (tmp_path / "wav.scp").write_text(f"u cat '{SAMPLES}/quiet.wav' |\n")
    assert "--allow-pipes" in cli("recognize", tmp_path, status=1).stderr
    assert cli("recognize", tmp_path, "--allow-pipes").stdout == "u four one five two\n"


def test_analyze_reports_files_and_windows(cli, tmp_path):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(cli("analyze", MANIFEST, "--format", "csv").stdout))}
    assert rows["quiet"].keys() >= {"path", "seconds", "noise", "global_snr_db", "speech_fraction", "clipped_fraction"}
    assert float(rows["rumble-5dB"]["snr_db"]) == pytest.approx(5, abs=2)
    assert (rows["quiet"]["model_set"], rows["rumble-20dB"]["model_set"][-5:]) == ("", "@20dB")
    parts = [soundfile.read(SAMPLES / name, 16000)[0] for name in ("rumble-20dB.wav", "rumble-5dB.wav")]
    soundfile.write(tmp_path / "both.wav", np.concatenate(parts), 8000)
    windows = [
        json.loads(line) for line in cli("analyze", tmp_path, "--window", 2, "--format", "jsonl").stdout.splitlines()
    ]
    assert [(row["start"], row["snr_db"]) for row in windows] == [
        (0, pytest.approx(20, abs=3)),
        (2, pytest.approx(5, abs=3)),
    ]


def test_mix_is_seeded_carries_transcripts_and_spares_its_input(cli, toy_corpus, tmp_path):
    noise = ("--noise", toy_corpus / "noise/hiss.wav", "--snr", 5)
    cli("mix", MANIFEST, *noise, "--out", tmp_path / "a")
    assert [each.text for each in read_input(tmp_path / "a/manifest.csv")] == [
        each.text for each in read_input(MANIFEST)
    ]
    (tmp_path / "wav.scp").write_text(f"quiet {SAMPLES}/quiet.wav\n")
    (tmp_path / "text").write_text("quiet four one five two\n")
    cli("mix", tmp_path, *noise, "--out", tmp_path / "b")
    assert read_input(tmp_path / "b")[0].text == "four one five two"
    assert "overwritten" in cli("mix", tmp_path / "a", *noise, "--out", tmp_path / "a", status=1).stderr
    assert (tmp_path / "a/quiet.wav").read_bytes() == (tmp_path / "b/quiet.wav").read_bytes()


def test_running_a_network_leaves_no_telemetry_in_the_home_folder(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "mmf", "demo"], env=variables | home, check=True, capture_output=True)
    assert not list(tmp_path.iterdir())
