"""What every job that writes promises: no one's files are lost, and Kaldi reads its directories."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mmf
from mmf.errors import DataError
from mmf.experiments.recipe import run_recipe
from mmf.formats.inputs import read_input
from mmf.formats.kaldi import read_table
from mmf.jobs.analyze import AnalyzeSettings, analyze
from mmf.jobs.batch import Batch
from mmf.jobs.enhance import EnhanceSettings, enhance
from mmf.jobs.filter import FilterSettings, filter_utterances
from mmf.jobs.mix import MixSettings, mix
from mmf.jobs.route import route
from mmf.jobs.segment import SegmentSettings, segment
from mmf.jobs.shared import FrontEndSettings

SAMPLES = Path(mmf.__file__).parent / "samples"
NOISE = SAMPLES / "rumble-5dB.wav"
JOBS = {
    "enhance": lambda batch, out: enhance(batch, EnhanceSettings(method="dd"), out),
    "enhance-24": lambda batch, out: enhance(batch, EnhanceSettings(method="dd", depth="24"), out),
    "mix": lambda batch, out: mix(batch, MixSettings(NOISE, (10,)), out),
    "mix-several": lambda batch, out: mix(batch, MixSettings(NOISE, (10, 20)), out),
    "filter": lambda batch, out: filter_utterances(batch, FilterSettings(min_snr=-30), out),
    "filter-list": lambda batch, out: filter_utterances(batch, FilterSettings(min_snr=-30), out / "kept.csv"),
    "segment": lambda batch, out: segment(batch, SegmentSettings(), out),
    "route": lambda batch, out: route(batch, FrontEndSettings(snr_estimator="detector"), out),
    "plot": lambda batch, out: list(analyze(batch, AnalyzeSettings(plot=out))),
    "run": lambda _, out: run_recipe(SAMPLES.parents[1] / "recipes/table2.toml", out, out / "stages", None),
}


def directory(folder, **tables):
    folder.mkdir()
    for name, text in tables.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("job", "name"),
    [
        *(("enhance", name) for name in ("a.wav", "text", "wav.scp", "segments", "feats.scp")),
        *(("filter", name) for name in ("text", "wav.scp")),
        ("segment", "segments"),
        ("filter-list", "kept.csv.rejects.csv"),
        ("mix", "a.wav"),
        ("filter-list", "kept.csv"),
        ("plot", "a.png"),
        ("run", "README.md"),
    ],
)
def test_a_persons_file_is_refused_by_name_before_any_work(tmp_path, job, name):
    batch = Batch(directory(tmp_path / "in", wav_scp="a absent.wav"))
    (directory(tmp_path / "out") / name).write_text("a out/a.wav\n")
    before = contents(tmp_path)
    with pytest.raises(DataError, match=f"out/{name}: .*would be overwritten"):
        JOBS[job](batch, tmp_path / "out")
    assert (batch.failures, contents(tmp_path)) == ([], before)


@pytest.mark.parametrize(("job", "name"), [("mix", "manifest.csv"), ("filter", "text"), ("filter-list", "kept.csv")])
def test_a_result_can_be_written_again_until_it_is_corrected(tmp_path, job, name):
    for _ in range(2):
        JOBS[job](Batch(SAMPLES / "manifest.csv"), tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("four", "five"))
    before = contents(tmp_path)
    with pytest.raises(DataError, match=name):
        JOBS[job](Batch(SAMPLES / "manifest.csv"), tmp_path)
    assert contents(tmp_path) == before


def test_later_batches_keep_the_earlier_rows(tmp_path):
    out, quiet = tmp_path / "out", SAMPLES / "quiet.wav"
    (tmp_path / "b.csv").write_text(f"id,path,text,speaker\nb,{quiet},bee,zoe\n")
    tables = {"wav_scp": f"c {quiet}", "text": "c sea", "utt2spk": "c al"}
    for source in (shutil.copy(quiet, tmp_path / "a.wav"), tmp_path / "b.csv", directory(tmp_path / "c", **tables)):
        JOBS["mix"](Batch(source), out)
    assert read_table(out / "text.partial") == {"b": "bee", "c": "sea"}
    JOBS["mix"](Batch(directory(tmp_path / "a", wav_scp=f"a {quiet}", text="a ay")), out)
    assert read_table(out / "text") == {"a": "ay", "b": "bee", "c": "sea"} and not (out / "text.partial").exists()
    listed = [(each.id, each.text, each.speaker) for each in read_input(out / "manifest.csv")]
    assert listed == [("a", "ay", None), ("b", "bee", "zoe"), ("c", "sea", "al")]


@pytest.mark.parametrize("job", ["enhance", "enhance-24", "mix", "mix-several", "filter", "route"])
def test_kaldi_reads_all_of_every_directory(tmp_path, validate_data_dir, frames_seen_by_kaldi, job):
    speech = soundfile.read(SAMPLES / "quiet.wav", 16000)[0]
    for name in ("plain.wav", "a.flac", "a.mp3", "streamed.wav"):
        soundfile.write(tmp_path / name, speech, 8000)
    soundfile.write(tmp_path / "deep.wav", speech, 8000, "PCM_24")
    soundfile.write(tmp_path / "two.wav", np.stack([0 * speech, speech], axis=1), 8000)
    with (tmp_path / "streamed.wav").open("r+b") as file:
        file.seek(40)
        file.write(bytes(4))
    names = ("plain.wav", "a.flac", "a.mp3", "streamed.wav", "deep.wav", "two.wav")
    spans = [f"{name}-cut {name} 0.5 1.5" for name in names] + ["right two.wav 0 2 1", "open plain.wav 1 -1"]
    scp = "\n".join(f"{name} {tmp_path / name}" for name in names)
    soundfile.write(tmp_path / "whole.flac", speech, 8000)
    batch = Batch([directory(tmp_path / "in", wav_scp=scp, segments="\n".join(spans)), tmp_path / "whole.flac"])
    JOBS[job](batch, tmp_path / "out")
    frames = {}
    for listing in (tmp_path / "out").rglob("wav.scp"):
        validate_data_dir(listing.parent)
        frames |= frames_seen_by_kaldi(listing.parent)
    expected = {f"{name}-cut": 98 for name in names} | {"right": 198, "open": 98, "whole": 198}
    assert not batch.failures and frames.items() >= expected.items()
