"""`mmf filter`."""

import csv
import json

import numpy as np
import pytest
import soundfile
import soxr
from typer.testing import CliRunner

from mmf.cli import app
from mmf.errors import MmfError

RATE = 16_000


@pytest.fixture
def data(synthetic, tmp_path):
    """Four files, and a manifest and a segmented Kaldi directory of the same audio."""
    talk = synthetic.talk(3)
    clips = {name: synthetic.with_white_noise(talk, snr) for name, snr in (("good", 22), ("fair", 10), ("poor", -3))}
    clips["mute"] = np.zeros_like(talk)
    for folder in ("audio", "kaldi"):
        (tmp_path / folder).mkdir()
    for name, clip in clips.items():
        soundfile.write(tmp_path / f"audio/{name}.wav", clip, RATE)
    soundfile.write(tmp_path / "all.wav", np.concatenate(list(clips.values())), RATE)
    (tmp_path / "all.csv").write_text("id,path,text\n" + "".join(f"{key},audio/{key}.wav,say {key}\n" for key in clips))
    (tmp_path / "kaldi/wav.scp").write_text(f"all {tmp_path / 'all.wav'}\n")
    (tmp_path / "kaldi/segments").write_text("".join(f"{key} all {3 * n} {3 * n + 3}\n" for n, key in enumerate(clips)))
    (tmp_path / "kaldi/text").write_text("".join(f"{key} say {key}\n" for key in clips))
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, ["filter", *map(str, arguments), "--jobs", "1"], catch_exceptions=False)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--min-snr", 8], ["good", "fair"]),
        (["--min-snr", -100], ["good", "fair", "poor"]),
        (["--min-snr", 8, "--max-snr", 20], ["fair"]),
        (["--min-snr", 90], []),
        (["--min-snr", 12, "--measure", "snr_db"], ["good", "fair"]),  # G.712 takes 4 dB from this noise
        (["--min-snr", 12, "--measure", "global_snr_db"], ["good"]),
        (["--max-snr", 5, "--snr-estimator", "wada"], ["poor"]),
    ],
)
def test_a_manifest_keeps_what_passes_with_its_text(data, options, kept):
    assert run(data / "all.csv", "--out", data / "new/kept.jsonl", *options).exit_code == 0
    expected = [{"id": name, "path": f"../audio/{name}.wav", "text": f"say {name}"} for name in kept]
    assert rows(data / "new/kept.jsonl") == expected


def test_every_limit_gives_its_reason_and_every_utterance_its_measures(data):
    good = soundfile.read(data / "audio/good.wav")[0]
    clips = {"short": good[:RATE], "long": np.tile(good, 2), "clipped": (3 * good / good.max()).clip(-1, 1)}
    clips["narrow"] = soxr.resample(soxr.resample(good, RATE, 8000), 8000, RATE)
    for name, clip in clips.items():
        soundfile.write(data / f"audio/{name}.wav", clip, RATE)
    (data / "audio/broken.wav").write_text("not audio")
    limits = ("--min-snr", 3, "--min-seconds", 2, "--max-seconds", 5, "--max-clipped", 0.001, "--min-bandwidth", 5000)
    said = run(data / "audio", *limits, "--out", data / "kept.csv").stderr
    assert f"kept 2 of 9 utterances, {6 / 3600:.4g} of {25 / 3600:.4g} hours" in said
    measures, rejects = (
        {row["id"]: row for row in csv.DictReader((data / f"kept.csv.{name}.csv").read_text().splitlines())}
        for name in ("measures", "rejects")
    )
    assert {key: row["reason"].split()[0] for key, row in rejects.items()} == {
        **{"broken": "could", "mute": "no", "poor": "full_band_snr_db", "short": "seconds", "long": "seconds"},
        **{"clipped": "clipped_fraction", "narrow": "bandwidth_hz"},
    }
    assert rejects["short"]["reason"] == "seconds 1 is below 2"
    assert [int(measures[key]["bandwidth_hz"]) for key in ("good", "narrow")] == [8000, pytest.approx(4000, abs=200)]


def test_the_default_sees_hiss_above_the_telephone_band_and_ignores_pauses(synthetic, tmp_path):
    speech, rng = soxr.resample(synthetic.talk(3), RATE, 44100), np.random.default_rng(0)
    hiss = np.diff(rng.normal(size=len(speech) + 4), 4)
    soundfile.write(tmp_path / "hissing.wav", speech + hiss * speech.std() / hiss.std() / 10**0.5, 44100, "FLOAT")
    sparse = np.pad(speech, (0, 3 * len(speech)))
    soundfile.write(
        tmp_path / "sparse.wav", sparse + rng.normal(0, speech.std() / 10**1.2, len(sparse)), 44100, "FLOAT"
    )
    for measure, kept in (("snr_db", 2), ("global_snr_db", 0), (None, 1)):
        run(tmp_path, "--min-snr", 21, *(["--measure", measure] if measure else []), "--out", tmp_path / "kept.jsonl")
        assert [row["id"] for row in rows(tmp_path / "kept.jsonl")] == ["hissing", "sparse"][2 - kept :]


def test_a_tables_rows_come_out_whole(data):
    good = data / "audio/good.wav"
    (data / "wide.csv").write_text(
        ",Gain,Path,note,note,ID\n"
        f'007,-3.50,{good},"a, ""b""",-1+cmd,\n'
        "008,+1e-3,audio/poor.wav,c,d,p\n"
        "009,,audio/fair.wav,e,f,my take\n"
    )
    run(data / "wide.csv", "--min-snr", 8, "--out", data / "new/kept.csv")
    assert (data / "new/kept.csv").read_text().splitlines() == [
        ",Gain,Path,note,note.1,ID",
        f'007,-3.50,{good},"a, ""b""",\'-1+cmd,{str(good.with_suffix("")).lstrip("/")}',
        "009,,../audio/fair.wav,e,f,my take",
    ]
    run(data / "wide.csv", "--min-snr", 90, "--out", data / "none.csv")
    assert (data / "none.csv").read_text() == ",Gain,Path,note,note.1,ID\n"


def test_json_rows_keep_their_types_and_join_other_inputs(data):
    row = {"PATH": "audio/good.wav", "speaker": 7, "tags": ["a", {"b": None}], "checked": True, "Note": None}
    (data / "one.jsonl").write_text(json.dumps(row))
    run(data / "one.jsonl", "--min-snr", 8, "--out", data / "new/kept.jsonl")
    assert rows(data / "new/kept.jsonl") == [row | {"id": "audio/good", "PATH": "../audio/good.wav"}]
    run(data / "one.jsonl", data / "audio/fair.wav", "--min-snr", 8, "--out", data / "kept.csv")
    assert (data / "kept.csv").read_text().splitlines() == [
        "id,PATH,speaker,tags,checked,Note",
        'audio/good,audio/good.wav,7,"[""a"", {""b"": null}]",true,',
        "fair,audio/fair.wav,,,,",
    ]


def test_a_kaldi_directory_keeps_its_segments_and_can_be_written_again(data):
    for limit in (-100, 8):
        run(data / "kaldi", "--min-snr", limit, "--out", data / "kept")
    assert (data / "kept/segments").read_text() == "fair all 3.0 6.0\ngood all 0.0 3.0\n"
    assert (data / "kept/text").read_text() == "fair say fair\ngood say good\n"


def test_a_manifest_becomes_a_directory_that_kaldi_accepts(validate_data_dir, data):
    (data / "m.csv").write_text("id,path,speaker,start\na,audio/good.wav,zoe,0.5\nb,audio/fair.wav,ann,\n")
    assert "utt2spk.original" in run(data / "m.csv", "--min-snr", 0, "--out", data / "kept").stderr
    assert validate_data_dir(data / "kept")["segments"] == [["a", "a", "0.5", "3.0"], ["b", "b", "0", "3.0"]]
    run(data / "all.csv", "--min-snr", 0, "--out", data / "kept")
    assert validate_data_dir(data / "kept").keys() == {"wav.scp", "text", "utt2spk", "spk2utt"}


def test_bad_files_are_named_and_the_rest_are_kept(cli, data):
    (data / "audio/notes.wav").write_text("not audio")
    soundfile.write(data / "audio/blip.wav", np.ones(10), RATE)
    done = cli("filter", data / "audio", "--min-snr", 20, "--out", data / "kept.jsonl", status=1)
    blip, notes, summary = done.stderr.splitlines()
    assert "blip.wav" in blip and "notes.wav" in notes and "kept 1 of 6" in summary
    assert [row["id"] for row in rows(data / "kept.jsonl")] == ["good"]


def test_an_earlier_result_survives_a_run_that_reads_nothing(data):
    run(data / "all.csv", "--min-snr", 5, "--out", data / "kept.csv")
    earlier = (data / "kept.csv").read_text()
    assert run(data / "typo.wav", "--min-snr", 5, "--out", data / "kept.csv").exit_code == 1
    assert (data / "kept.csv").read_text() == earlier


@pytest.mark.parametrize(
    ("source", "out", "options", "complaint"),
    [
        ("all.csv", "all.csv", ["--min-snr", 5], "is an input"),
        ("kaldi", "kaldi", ["--min-snr", 5], "is an input"),
        ("kaldi/wav.scp", "kaldi", ["--min-snr", 5], "is an input"),
        ("all.csv", "audio", ["--min-snr", 5], "would be overwritten"),
        ("all.csv", "all.wav", ["--min-snr", 5], "is a file"),
        ("all.csv", "kept.txt", ["--min-snr", 5], "a manifest ending in"),
        ("all.csv", "kept.csv", [], "give a limit"),
        ("all.csv", "kept.csv", ["--min-snr", "nan"], "lies from nan"),
        ("all.csv", "kept.csv", ["--min-snr", 5, "--snr-estimator", "best"], "unknown SNR estimator"),
    ],
)
def test_a_bad_request_changes_nothing(data, source, out, options, complaint):
    def contents():
        return {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(MmfError, match=complaint):
        run(data / source, "--out", data / out, *options)
    assert contents() == before
