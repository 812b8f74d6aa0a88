"""Training and scoring on the real corpora. Limits leave room above the figures in docs/results.md."""

import csv
import json
import re
import shutil
import subprocess

import jiwer
import numpy as np
import pytest

import mmf
from mmf.audio import resample
from mmf.corpora import digits, fsdd, moodist, splits
from mmf.formats.kaldi import write_table

SMALL_RECIPE = """
experiment = "multiple-model"
methods = ["mtr", "paper"]
[open_benchmark]
speeds = [1]
harvest = false
draws = 1
[training]
states = 16
selected_passes = 2
[training.schedule]
passes = [3, 2, 2, 2]
"""


@pytest.fixture(scope="module")
def noisy_speech(corpora):
    scenes = moodist.scenes(corpora / "moodist")
    noises = [moodist.read_half(scenes[name], "test", 8000) for name in splits.SET_A + splits.SET_B]
    examples = digits.test_examples(corpora / "an4", "test", "g712", 0)
    return [
        (" ".join(each.words), mmf.mix(each.speech.samples, noises[index % 8], 10, 8000, channel="g712", seed=index))
        for index, each in enumerate(examples * 2)
    ]


def test_the_benchmark_is_the_published_one_and_training_never_meets_it(corpora):
    tested = digits.test_examples(corpora / "an4", "test", "g712", 0)
    speakers = {each.speaker for each in tested}
    assert (len(tested), sum(len(each.words) for each in tested), len(speakers)) == (65, 373, 28)
    trained = digits.training_strings(corpora / "an4", "test")
    assert len(trained) == 139
    assert {each.speaker for each in trained}.isdisjoint(speakers)


def test_a_small_recipe_trains_from_the_raw_corpora_and_beats_mtr(corpora, cli, tmp_path):
    (tmp_path / "small.toml").write_text(SMALL_RECIPE)
    cli("run", "small.toml", "--jobs", 1, cwd=tmp_path)
    mtr, paper = csv.DictReader((tmp_path / "exp/small/table2.csv").read_text().splitlines())
    assert float(paper["average"]) < 0.9 * float(mtr["average"]) < 20


@pytest.mark.parametrize(("method", "limit"), [("paper", 10), ("best", 5)])
def test_bundled_models_on_noisy_speech(noisy_speech, method, limit):
    recognizer = mmf.Recognizer.load(method=method)
    plain = [recognizer.recognize(samples, 8000).text for _, samples in noisy_speech]
    assert mmf.score([text for text, _ in noisy_speech], plain).wer < limit


@pytest.mark.parametrize("method", ["paper", "best"])
def test_gain_and_rate_leave_the_words_the_same(noisy_speech, method):
    recognizer = mmf.Recognizer.load(method=method)
    plain = [recognizer.recognize(samples, 8000).text for _, samples in noisy_speech]
    quiet = [(np.round(samples * 32768 * 10**-1.5).astype(np.int16), 8000) for _, samples in noisy_speech]
    stereo = [(np.stack([resample(samples, 8000, 44100)] * 2), 44100) for _, samples in noisy_speech]
    for copies in (quiet, stereo):
        assert (
            np.mean([recognizer.recognize(*copy).text == text for copy, text in zip(copies, plain, strict=True)])
            >= 0.97
        )


@pytest.mark.parametrize(
    ("method", "limit"), [("paper", 12), pytest.param("best", 2, marks=pytest.mark.xfail(reason="its WER is 3.7%"))]
)
def test_tightly_trimmed_recordings(corpora, method, limit):
    recognizer, utterances = mmf.Recognizer.load(method=method), fsdd.utterances(corpora / "fsdd")[::11]
    assert (
        mmf.score([each.text for each in utterances], [recognizer.recognize(each.path).text for each in utterances]).wer
        < limit
    )


def test_every_tightly_trimmed_word_can_be_aligned(corpora):
    recognizer = mmf.Recognizer.load()
    for each in fsdd.utterances(corpora / "fsdd")[::5]:
        assert recognizer.align(each.path, text=each.text).text == each.text


@pytest.mark.skipif(not shutil.which("compute-wer"), reason="needs Kaldi")
def test_error_totals_on_real_output_equal_kaldi_and_jiwer(noisy_speech, cli, tmp_path):
    recognizer = mmf.Recognizer.load(method="mtr")
    sides = (
        [text for text, _ in noisy_speech],
        [recognizer.recognize(samples, 8000).text for _, samples in noisy_speech],
    )
    for name, texts in zip(("ref", "hyp"), sides, strict=True):
        write_table(tmp_path / name, {f"u{index}": text for index, text in enumerate(texts)})
    ours = json.loads(cli("score", "ref", "hyp", "--format", "json", cwd=tmp_path).stdout)
    kaldi = subprocess.run(
        ["compute-wer", "--text", "ark:ref", "ark:hyp"], cwd=tmp_path, capture_output=True, text=True
    )
    assert 0 < ours["errors"] == int(re.search(r"\[ (\d+) /", kaldi.stdout)[1])
    assert ours["wer"] == pytest.approx(100 * jiwer.wer(*sides))
