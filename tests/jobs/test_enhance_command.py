import csv

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from mmf.cli import app
from mmf.enhancement import METHODS, enhance
from mmf.enhancement.learned import bundled_model
from mmf.errors import MmfError


def write_noise(path, rate=8000, channels=1, level=0.05, subtype="PCM_16"):
    """Synthetic: noise with a loud tone in its second half."""
    samples = np.random.default_rng(0).normal(0, level, (rate, channels))
    samples[rate // 2 :] += 8 * level * np.sin(np.arange(rate // 2) * 2000 / rate)[:, None]
    soundfile.write(path, samples, rate, subtype)
    return path


def invoke(*arguments):
    return CliRunner().invoke(app, ["enhance", *map(str, arguments)], catch_exceptions=False)


def test_a_manifest_is_enhanced_with_its_transcripts_and_bad_files_are_named(cli, tmp_path):
    stereo = write_noise(tmp_path / "stereo.flac", 44100, 2)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], 8000, "FLOAT")
    (tmp_path / "list.csv").write_text("path,text\nempty.wav,a\ntext.wav,b\nnan.wav,c\nstereo.flac,one two\n")
    done = cli("enhance", tmp_path / "list.csv", "--out", tmp_path / "out", status=1)
    for line, name in zip(done.stderr.splitlines(), ("empty.wav", "text.wav", "nan.wav"), strict=True):
        assert name in line
    manifest, audio = sorted((tmp_path / "out").glob("[!.]*"))
    assert [row["text"] for row in csv.DictReader(manifest.read_text().splitlines())] == ["one two"]
    samples, rate = soundfile.read(audio)
    assert (audio.name, rate, soundfile.info(audio).subtype) == ("stereo.wav", 44100, "PCM_16")
    np.testing.assert_allclose(samples, enhance(stereo), atol=2**-15)


@pytest.mark.parametrize("method", METHODS)
def test_the_options_reach_the_filter(tmp_path, method):
    path = write_noise(tmp_path / "a.wav")
    tracker = "presence" if method == "best" else "pauses"
    options = ["--method", method, "--tracker", tracker, "--mu", 2, "--beta", 0.7, "--floor", -15, "--depth", "float"]
    assert invoke(path, "--out", tmp_path / "out", *options).exit_code == 0
    expected = enhance(path, method=method, tracker=tracker, mu=2, beta=0.7, floor_db=-15)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out/a.wav", dtype="float32")[0], expected)


def test_an_input_is_never_overwritten(tmp_path):
    path = write_noise(tmp_path / "a.wav")
    before = path.read_bytes()
    with pytest.raises(MmfError, match="would be overwritten"):
        invoke(path, "--out", tmp_path)
    assert path.read_bytes() == before


def test_floats_beyond_full_scale_are_not_clipped(tmp_path):
    path = write_noise(tmp_path / "a.wav", level=1000, subtype="FLOAT")
    result = invoke(path, "--out", tmp_path / "out", "--method", "dd")
    assert (result.exit_code, "holds floats" in result.stderr) == (0, True)
    written, _ = soundfile.read(tmp_path / "out/a.wav", dtype="float32")
    np.testing.assert_array_equal(written, enhance(path, method="dd"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--floor", "6"], "0 dB or less"),
        (["--model", "absent"], "not a speech enhancer"),
        (["--model", "model", "--method", "dd"], "only the method 'best'"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    bundled_model().save("model")
    with pytest.raises(MmfError, match=complaint):
        invoke(write_noise(tmp_path / "a.wav"), "--out", "out", *options)
    assert not (tmp_path / "out").exists()
