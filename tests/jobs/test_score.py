"""`mmf score` on whole files, held to sclite where it reads them."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from mmf.errors import DataError
from mmf.jobs.score import ScoreSettings, score_files

VOCABULARY = ["oh", "zero", "one", "two", "three", "four", "five", "six", "seven", "eight"]


@pytest.fixture
def files(tmp_path):
    """Writes a reference and a hypothesis, in the forms that are named."""

    def write(forms, *contents):
        paths = [tmp_path / f"{name}.{form}" for name, form in zip(("ref", "hyp"), forms.split(), strict=True)]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return paths

    return write


@pytest.fixture
def sclite():
    """Gives each utterance's words, substitutions, deletions and insertions."""
    if not shutil.which("sctk"):
        pytest.skip("needs sctk")

    def run(reference, hypothesis, *options):
        sides = ["-r", reference, reference.suffix[1:], "-h", hypothesis, hypothesis.suffix[1:]]
        command = ["sctk", "sclite", *sides, "-i", "spu_id", "-e", "utf-8", *options, "-o", "pra", "stdout"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        counts = np.array([line.split() for line in re.findall(r"#I\) (.*)", printed)], int)
        return [(right + wrong + lost, wrong, lost, added) for right, wrong, lost, added in counts.tolist()]

    return run


def counted(paths, **settings):
    return [each[3:7] for each in score_files(*paths, ScoreSettings(**settings)).scored.utterances]


def totals(counts):
    return [(words, sum(errors)) for words, *errors in counts]


def random_pair(rng):
    """A reference with alternatives, and one of its readings with errors."""
    written, spoken = [], []
    for _ in range(rng.integers(1, 7)):
        choices = [list(rng.choice(VOCABULARY, rng.integers(1, 3))) for _ in range(rng.choice([1, 1, 2, 3]))]
        choices += [[]] * (rng.random() < 0.15)
        written.append(
            " / ".join(" ".join(each) or "@" for each in choices).join(["{ ", " }"] if choices[1:] else ["", ""])
        )
        spoken += choices[rng.integers(len(choices))]
    garbled = [[[], ["x"], [word, "y"], *[[word]] * 12][rng.integers(15)] for word in spoken]
    return " ".join(written), [word for words in garbled for word in words]


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("dial { oh / zero } five", "dial zero five"),
        ("a { b / @ } c", "a x c"),
        ("a { @ / b c } e", "a b e"),
        ("a { b c / d } e", "a x y e"),
        ("a {b/C} and/or @ {noise}", "a c and/or noise"),
        ("a { b / { c / d } f } e", "a { x / d f } e"),
        ("a b", "{ x / a } { y / @ }"),
        ("{ a / @ } b", ""),
        ("a (b) c, d", "a b c d"),
        ("你好 世界", "你 好 世间"),
    ],
)
def test_trn_is_read_as_sclite_reads_it(files, sclite, reference, hypothesis):
    paths = files("trn trn", f"{reference} (s_1)\n", f"{hypothesis} (s_1)\n")
    assert counted(paths) == sclite(*paths)
    assert totals(counted(paths, characters=True)) == totals(sclite(*paths, "-c"))


def test_random_alternatives_give_sclites_totals(files, sclite):
    rng = np.random.default_rng(0)
    pairs = [random_pair(rng) for _ in range(300)]
    references = "".join(f"{text} (s_{index:03})\n" for index, (text, _) in enumerate(pairs))
    hypotheses = "".join(f"{' '.join(words)} (s_{index:03})\n" for index, (_, words) in enumerate(pairs))
    paths = files("trn trn", references, hypotheses)
    assert totals(counted(paths)) == totals(sclite(*paths))


def test_sclites_weights_choose_more_errors_where_words_are_shifted_far(files, sclite):
    paths = files("trn trn", "a b c d e (s_1)\n", "d e x y z (s_1)\n")
    assert (sclite(*paths), counted(paths)) == ([(5, 0, 3, 3)], [(5, 5, 0, 0)])


def test_a_ctm_is_shared_out_among_an_stms_segments_as_sclite_does(files, sclite):
    rng, stm, ctm = np.random.default_rng(1), [], []
    for track in ("one A", "one B", "two A"):
        for start in range(1, 200, 5):
            text, words = random_pair(rng)
            text = rng.choice([text, "", "IGNORE_TIME_SEGMENT_IN_SCORING"], p=[0.8, 0.1, 0.1])
            stm.append(f"{track} ann {start:.2f} {start + 4:.2f} <o,f0> {text}\n")
            for time, word in zip(
                np.linspace(start - 0.5, start + rng.uniform(3, 4.2), len(words)), words, strict=True
            ):
                lines = [f"{time:.2f} 0.25 {word} 0.9"]
                if rng.random() < 0.1:
                    lines = ["* * <ALT_BEGIN>", f"{time:.2f} 0.25 z 0.1", "* * <ALT>", *lines, "* * <ALT_END>"]
                ctm += [f"{track} {line}\n" for line in lines]
        ctm.append(f"{track} 300.00 0.25 late 0.9\n")
    paths = files("stm ctm", ";; synthetic\n" + "".join(stm), "".join(ctm))
    assert totals(counted(paths)) == totals(sclite(*paths))


def test_a_ctm_reference_may_have_alternatives(files, sclite):
    lines = ["0.0 1.0 a", "* * <ALT_BEGIN>", "1.0 1.0 um", "* * <ALT>", "* * <ALT_END>", "2.0 1.0 c"]
    for heard in ("a c", "a um c", "a um"):
        words = "".join(f"r A {time}.0 1.0 {word}\n" for time, word in enumerate(heard.split()))
        paths = files("ctm ctm", "".join(f"r A {line}\n" for line in lines), words)
        assert counted(paths) == sclite(*paths)


def test_an_stm_brings_its_speakers_and_labels_and_needs_no_suffix_or_order(files, sclite):
    stm = ["r A ann 0.0 2.0 <f> one two\n", "r A ann 3.0 4.0 <f> six\n", "r B bob 0.0 2.0 <m> three\n"]
    ctm = "r A 0.1 0.4 one\nr A 0.6 0.4 two\nr A 3.1 0.4 six\n"
    expected = sclite(*files("stm ctm", "".join(stm), ctm))
    report = score_files(*files("txt out", "".join(reversed(stm)), ctm.replace("r A", "R 1")))
    assert sorted(each[3:7] for each in report.scored.utterances) == sorted(expected)
    found = json.loads(report.render("json"))
    assert [(row["speaker"], row["wer"]) for row in found["speakers"]] == [("ann", 0), ("bob", 100)]
    assert [row["condition"] for row in found["conditions"]] == ["f", "m"]


A, B = "r A 0.1 0.2 one\n", "r B 0.5 0.2 two\n"


@pytest.mark.parametrize(
    ("forms", "reference", "hypothesis", "errors"),
    [
        ("ctm ctm", A + B, B, {"r-A": 1, "r-B": 0}),
        ("ctm ctm", A, A + B, {"r": 0, "r-B": 1}),
        ("ctm ctm", B, A, {"r": 1, "r-A": 1}),
        ("ctm ctm", A, A.replace("A", "0"), {"r": 0}),
        ("txt ctm", "r-A one\nr-B two\n", B, {"r-A": 1, "r-B": 0}),
        ("txt ctm", "r one two\n", B + A, {"r": 0}),
    ],
)
def test_a_channel_keeps_its_id_when_the_other_is_silent(files, forms, reference, hypothesis, errors):
    scored = score_files(*files(forms, reference, hypothesis)).scored
    assert {each.id: each.errors for each in scored.utterances} == errors


def mlf(entries):
    return "#!MLF!#\n" + "".join(f'"{name}"\n{word}\n.\n' for name, word in entries.items())


@pytest.mark.parametrize(
    ("references", "hypotheses", "expected"),
    [
        ({"*/u1.lab": "one"}, {"mfc/test/u1.rec": "one"}, {"u1": 0}),
        ({"*/u1.lab": "one"}, {"clean/u1.rec": "one", "car/u1.rec": "two"}, {"clean/u1": 0, "car/u1": 1}),
        ({"*/a/u1.lab": "one", "*/b/u1.lab": "two"}, {"/data/b/U1.rec": "two"}, {"a/u1": 1, "b/u1": 0}),
        (
            {"*/one.*.lab": "one", "*/t?o.*.lab": "two", "*/six.*.lab": "six"},
            {"x/one.1.rec": "one", "two.1.rec": "two"},
            {"x/one.1": 0, "two.1": 0},
        ),
        (
            {"*/u?.lab": "one", "*/u1.lab": "two", "*.lab": "six"},
            {"*/u1.rec": "one", "[v].rec": "six"},
            {"u1": 0, "[v]": 0},
        ),
    ],
)
def test_a_file_gets_the_first_entry_whose_pattern_matches(files, references, hypotheses, expected):
    scored = score_files(*files("mlf mlf", mlf(references), mlf(hypotheses))).scored
    assert {each.id: each.errors for each in scored.utterances} == expected


def test_an_mlfs_paths_find_plain_ids(files):
    assert counted(files("txt mlf", "u1 one\n", mlf({"mfc/test/u1.rec": "one"}))) == [(1, 0, 0, 0)]


@pytest.mark.parametrize(
    ("forms", "reference", "hypothesis", "cause"),
    [
        ("txt txt", "one two three\nfour five\n", "one two nine\nfour five\n", "ref.txt: .*'one' is an id or a word"),
        ("txt txt", "1 2 3\n4 5\n", "1 2 9\n4 5\n", "--no-ids"),
        ("txt txt", "I see.\nIt's twenty-one.\n", "I see\nIt's twenty\n", "--no-ids"),
        ("txt txt", "go up\ngo down\n", "go up\ngo down\n", "ref.txt:2: .*--no-ids"),
        ("txt txt", "go up\n", "", "--no-ids"),
        ("stm txt", "r A ann 0 1 one\n", "u1 one\n", "hyp.txt: .*must be a CTM"),
        ("ctm stm", A, "r A ann 0 1 one\n", "hyp.stm: .*only be the reference"),
        ("stm ctm", "r A ann 0 1 one\n", B, "hyp.ctm: .*no channel B"),
        ("stm ctm", "r A ann 2 1 one\n", A, "ref.stm:1: .*ends before"),
        ("stm ctm", "r A ann one\n", A, "ref.stm:1: an STM line"),
        ("trn trn", "a { b / c (s_1)\n", "a (s_1)\n", "ref.trn:1: .*never closed"),
        ("ctm ctm", A, "r A * * <ALT>\n", "hyp.ctm:1: <ALT> is out of place"),
        ("ctm ctm", A, "r A * * <ALT_BEGIN>\n" + A, "hyp.ctm: truncated"),
        ("mlf mlf", '#!MLF!#\n"*" -> "labels"\n', "", "ref.mlf:2: expected a file name"),
        pytest.param("trn trn", "{ a / b }" + " c" * 20_000 + " (s_1)", "c " * 20_000 + "(s_1)", "limit", id="long"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(files, forms, reference, hypothesis, cause):
    with pytest.raises(DataError, match=cause):
        score_files(*files(forms, reference, hypothesis))


@pytest.mark.parametrize("keys", ["u1 u2", "1 2", "a b", "ann_x bob_y", "19-198-0001 19-198-0002", "quiet car-5dB"])
def test_ids_that_are_no_words_are_taken_as_ids(files, keys):
    text = "".join(f"{key} one two\n" for key in keys.split())
    assert counted(files("txt txt", text, text)) == [(2, 0, 0, 0)] * 2


def test_lines_are_paired_in_order_or_by_wordlike_ids_when_asked(files):
    paths = files("txt txt", "one two three\nsix\nfour five\n\n\n", "one two nine\n\nfour five")
    assert counted(paths, ids=False) == [(3, 1, 0, 0), (1, 0, 1, 0), (2, 0, 0, 0)]
    assert counted(paths, ids=True) == [(2, 1, 0, 0), (0, 0, 0, 0), (1, 0, 0, 0)]
    with pytest.raises(DataError, match=r"hyp\.txt: has 1 lines"):
        counted(files("txt txt", "one\ntwo\n", "two\n"), ids=False)


def test_the_command_gives_a_character_error_rate_and_points_out_punctuation(files, cli):
    paths = files("txt txt", "Four, five.\n", "for five\n")
    assert "--ignore-punctuation" in cli("score", *paths, "--no-ids").stderr
    done = cli("score", *paths, "--no-ids", "--characters", "--ignore-punctuation", "--format", "json")
    found = json.loads(done.stdout)
    assert (found["cer"], found["characters"], "wer" in found, done.stderr) == (12.5, 8, False, "")
