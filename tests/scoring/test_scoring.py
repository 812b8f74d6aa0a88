import csv
import io
import json
import re
import shutil
import subprocess

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmf
from mmf.errors import DataError
from mmf.formats.transcripts import read_transcripts
from mmf.scoring import AuroraCondition, BranchingText, aurora_averages, compare, interval
from mmf.scoring.bootstrap import mean_interval

words = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)
FORMS = {
    "text": "s1_a one two\ns2_b three\n",
    "a.trn": "one two (s1_a)\nthree (s2_b)\n",
    "a.mlf": '#!MLF!#\n"*/s1_a.lab"\nsil\none\nsp\ntwo\n.\n"/any/where/s2_b.rec"\n0 100 three -5.0\n.\n',
    "a.ctm": ";; comment\ns1_a 1 0.50 0.20 two 0.9\ns2_b 1 0.10 0.20 three\ns1_a 1 0.10 0.20 one\n",
    "a.csv": "id,text\ns1_a,one two\ns2_b,three\n",
    "a.jsonl": '{"id": "s1_a", "text": "one two"}\n{"id": "s2_b", "text": "three"}\n',
}


def random_transcripts(seed, count=300):
    rng = np.random.default_rng(seed)
    references = {
        f"s{index % 9}_{index}": list(rng.choice(list("abcdefgh"), rng.integers(1, 9))) for index in range(count)
    }
    garble = lambda word: [[], [word], [word], [word], [word], ["x"], [word, "y"]][rng.integers(7)]  # noqa: E731
    hypotheses = {key: [each for word in text for each in garble(word)] for key, text in references.items()}
    return [{key: " ".join(text) for key, text in side.items()} for side in (references, hypotheses)]


def write(path, texts, line="{key} {text}\n"):
    path.write_text("".join(line.format(key=key, text=text) for key, text in texts.items()))
    return path


@given(st.lists(st.tuples(words.filter(bool), words), min_size=1, max_size=5))
def test_counts_equal_jiwer_and_alignments_explain_them(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    ours, theirs = mmf.score(references, hypotheses), jiwer.process_words(references, hypotheses)
    assert (ours.substitutions, ours.deletions, ours.insertions) == (
        theirs.substitutions,
        theirs.deletions,
        theirs.insertions,
    )
    assert ours.wer == pytest.approx(100 * theirs.wer)
    assert ours.confusions().total() == ours.errors
    for each, pair in zip(ours.utterances, pairs, strict=True):
        assert tuple(" ".join(filter(None, side)) for side in zip(*each.alignment(), strict=True)) == pair


@pytest.mark.skipif(not shutil.which("compute-wer"), reason="needs Kaldi")
def test_totals_equal_kaldi(tmp_path):
    texts = random_transcripts(0)
    files = [f"ark:{write(tmp_path / name, side)}" for name, side in zip("rh", texts, strict=True)]
    printed = subprocess.run(["compute-wer", "--text", *files], capture_output=True, text=True, check=True).stdout
    ours = mmf.score(*texts)
    assert re.findall(r"\[ (\d+) / (\d+)", printed) == [
        (str(ours.errors), str(ours.words)),
        (str(ours.sentence_errors), "300"),
    ]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("change", [str, str.upper, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n")])
def test_every_form_scores_alike(tmp_path, name, change):
    paths = [tmp_path / name, *([] if name.endswith(("csv", "jsonl")) else [tmp_path / "no-suffix"])]
    for path in paths:
        path.write_bytes(change(FORMS[name]).encode())
        scored = mmf.score({"s1_a": "one two", "s2_b": "three"}, read_transcripts(path).texts)
        assert (scored.words, scored.errors) == (3, 0)


def test_missing_and_empty_hypotheses_are_deletions_and_are_reported(tmp_path, cli):
    reference = write(tmp_path / "ref", {"a": "one two", "b": "three", "c": "four"})
    done = cli("score", reference, write(tmp_path / "hyp", {"b": "", "c": "four"}), "--format", "json")
    found = json.loads(done.stdout)
    assert (found["wer"], found["deletions"], found["missing_ids"], found["empty_ids"]) == (75, 3, ["a"], ["b"])
    assert "1 missing" in done.stderr
    assert "1 empty" in done.stderr


@pytest.mark.parametrize(("content", "cause"), [("u1 x\nu1 y\n", "'u1' appears twice"), ("u2 x\n", "'u2' is not")])
def test_duplicate_and_unknown_ids_are_errors(tmp_path, cli, content, cause):
    (tmp_path / "hyp").write_text(content)
    message = cli("score", write(tmp_path / "ref", {"u1": "x"}), tmp_path / "hyp", status=1).stderr
    assert cause in message
    assert "hyp" in message


def test_intervals_match_the_binomial_and_widen_for_unlike_speakers():
    scored = mmf.score(["a"] * 2000, ["b"] * 400 + ["a"] * 1600)
    half = 196 * np.sqrt(0.2 * 0.8 / 2000)
    assert interval(scored) == pytest.approx((20 - half, 20 + half), abs=0.15)
    assert interval(scored, {str(index): index // 200 for index in range(2000)}) == (0, 50)


def test_the_paired_test_sees_a_small_steady_gain_and_no_gain_where_there_is_none():
    references, hypotheses = random_transcripts(2)
    better = hypotheses | {key: references[key] for key in list(references)[:15]}
    baseline, system = mmf.score(references, hypotheses), mmf.score(references, better)
    paired = compare(system, baseline)
    assert interval(system)[1] > baseline.wer  # an unpaired look would miss it
    assert paired.difference_interval[0] < paired.difference < paired.difference_interval[1] < 0
    assert paired.p_value < 0.01
    assert compare(baseline, baseline).p_value == 1
    with pytest.raises(DataError, match="same references"):
        compare(system, mmf.score("a", "a"))


def test_systems_that_take_readings_of_different_lengths_can_be_compared():
    references = [BranchingText("a { b c d / @ }")] * 20
    paired = compare(mmf.score(references, ["x b c d"] * 20), mmf.score(references, ["x"] * 20))
    assert (paired.difference, paired.difference_interval, paired.error_reduction) == (-75, (-75, -75), 75)


def test_the_interval_of_a_mean_follows_the_normal_formula_and_weighs_strata_equally():
    values, speakers = np.random.default_rng(0).normal(size=400), np.arange(400)
    half = 1.96 * values.std() / 20
    assert mean_interval(values, speakers) == pytest.approx(values.mean() + np.array([-half, half]), abs=0.006)
    assert mean_interval(1.0 * (speakers < 10), speakers, strata=speakers < 10) == (0.5, 0.5)


def test_spelling_never_counts_and_punctuation_only_by_default():
    assert mmf.score("Ze\u0301ro don’t STRASSE", "zéro don't straße").errors == 0
    assert [mmf.score("Yes, go.", "yes go", ignore_punctuation=flag).errors for flag in (False, True)] == [2, 0]


def test_the_aurora_average():
    wrong = {
        ("A", "car", 20): 1,
        ("A", "car", 0): 3,
        ("A", "babble", 5): 6,
        ("B", "street", 10): 5,
        ("C", "street", 15): 9,
    }
    wrong |= {("A", "car", None): 10, ("B", "street", -5): 10}
    scores = {AuroraCondition(*key): mmf.score("a " * 10, "a " * (10 - count)) for key, count in wrong.items()}
    assert aurora_averages(scores) == pytest.approx({"A": 40, "B": 50, "C": 90, "average": 54})


def test_the_command_reports_every_section_in_every_form(tmp_path, cli):
    references, hypotheses = random_transcripts(3, 30)
    arguments = [
        *(write(tmp_path / "ref", references), write(tmp_path / "hyp", hypotheses), "--against", tmp_path / "ref"),
        *("--utt2spk", write(tmp_path / "spk", {key: key[:2] for key in references})),
        *("--utt2cond", write(tmp_path / "cond", {key: f"{'ABC'[int(key[1]) % 3]} car 5" for key in references})),
        *("--confusions", 3, "--alignments", "--format"),
    ]
    found = json.loads(cli("score", *arguments, "json").stdout)
    assert (
        sum(row["errors"] for row in found["speakers"]) == found["errors"] == mmf.score(references, hypotheses).errors
    )
    assert [row["set"] for row in found["aurora"]] == ["A", "B", "C", "average"]
    assert found["comparison"][0]["difference"] == pytest.approx(found["wer"])
    rows = list(csv.DictReader(io.StringIO(cli("score", *arguments, "csv").stdout)))
    assert float(rows[0]["wer"]) == found["wer"]
    assert (
        cli("score", *arguments, "latex").stdout.count(r"\begin{tabular}") == len({row["section"] for row in rows}) == 7
    )
    assert cli("score", *arguments, "table").stdout.count("REF:") == 30


@pytest.mark.parametrize("hypothesis", [None, float("nan"), ["three"]])
def test_a_text_that_is_no_string_is_named(hypothesis):
    with pytest.raises(DataError, match="'1' needs two strings"):
        mmf.score(iter(["one", "three"]), iter(["one", hypothesis]))
