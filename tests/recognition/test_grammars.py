import json
import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from mmf.hmm.phrase_search import PhraseSearch

import mmf
from mmf.cli.commands.demo import SAMPLES
from mmf.errors import AudioError, DataError, SettingError
from mmf.formats.manifest import read_manifest
from mmf.hmm import Topology, viterbi, word_loop, word_sequence

TOY = Topology(("a", "b", "c"), (2, 3, 2))
PHRASE = st.lists(st.sampled_from(TOY.words), min_size=1, max_size=4).map(tuple)


@pytest.fixture(scope="module")
def clips(demo):
    return [each.open().mono() for each in demo]


@pytest.fixture(scope="module")
def texts(demo):
    return [each.text for each in demo]


@pytest.fixture(scope="module", params=["paper", "best"])
def recognizer(request):
    return mmf.Recognizer.load(method=request.param)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(3), TOY.states + 2), rng.normal(0, 3, (14, TOY.states)).astype(np.float32)


def score(network, transitions, log_likelihoods):
    path = viterbi(network, network.weights(transitions, 1), log_likelihoods)
    return path.log_probability if path else -np.inf


def alone(phrase, *problem):
    return score(word_sequence(TOY, [[word] for word in phrase]), *problem)


@given(st.lists(PHRASE, min_size=1, max_size=12), st.integers(0, 999))
def test_the_search_finds_what_trying_every_phrase_finds(phrases, seed):
    transitions, log_likelihoods = problem = random_problem(seed)
    search, best = PhraseSearch(TOY, phrases), max(alone(phrase, *problem) for phrase in phrases)
    found = search.best(transitions, 1, log_likelihoods)
    assert found in phrases
    assert alone(found, *problem) == pytest.approx(best, abs=1e-3)
    assert search.best(transitions, 1, log_likelihoods, best + 0.01) is None


@pytest.mark.parametrize("seed", range(4))
def test_a_range_of_lengths_scores_as_the_best_of_its_strings(seed):
    problem = random_problem(seed)
    best = [max(alone(phrase, *problem) for phrase in product("ab", repeat=count)) for count in range(1, 8)]
    assert score(word_sequence(TOY, ["ab"] * 3, 2), *problem) == pytest.approx(max(best[1:3]), abs=1e-3)
    assert score(word_sequence(TOY, ["ab"] * 2, then="ab"), *problem) == pytest.approx(max(best[1:]), abs=1e-3)
    free = viterbi(loop := word_loop(TOY), loop.weights(problem[0], 1), problem[1])
    assert alone([word for word, _, _ in free.words], *problem) == pytest.approx(free.log_probability, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "accepted"),
    [
        ({"length": 4}, [0, 1, 3]),
        ({"length": 3}, []),
        ({"length": (5, 10)}, [2]),
        ({"length": (5, None)}, [2]),
        ({"words": "One, two four FIVE six seven"}, [0, 3]),
        ({"phrases": ["\ufeffNine Zero  six, three.\r\n", "", "seven three eight five", "six two seven nine"]}, [1]),
    ],
    ids=str,
)
def test_a_grammar_accepts_its_own_and_rejects_the_rest(clips, texts, recognizer, options, accepted):
    grammar = mmf.Grammar(**options)
    results = [recognizer.recognize(clip, 8000, grammar=grammar) for clip in clips]
    assert [result.text for result in results] == [text * (index in accepted) for index, text in enumerate(texts)]
    assert [result.rejected for result in results] == [result.match < 0.5 for result in results]


def test_noise_and_silence_are_rejected(clips, synthetic, recognizer):
    for samples in (np.zeros(8000), clips[2][:2800], synthetic.noise("rumble", 2, np.random.default_rng(0))):
        assert recognizer.recognize(samples, 8000, grammar=mmf.Grammar(length=1)).rejected


def test_a_threshold_of_zero_takes_the_nearest_of_many_phrases(clips, texts, recognizer):
    others = [word for word in recognizer.database.words if word not in texts[0]]
    phrases = [*map(" ".join, product(others, repeat=5)), "four one five nine"]
    result = recognizer.recognize(clips[0], 8000, grammar=mmf.Grammar(phrases=phrases, threshold=0))
    assert (result.text, result.match < 0.5) == (phrases[-1], True)


def test_a_users_own_phrases(toy_corpus, toy_database):
    recognizer, utterances = mmf.Recognizer.load(toy_database), read_manifest(toy_corpus / "test.csv")
    listed = {each.text for each in utterances[:4]}
    found = [recognizer.recognize(each.path, grammar=mmf.Grammar(phrases=listed)).text for each in utterances]
    assert found == [each.text * (each.text in listed) for each in utterances]


def test_bad_grammars_are_refused(recognizer):
    for options in (
        *({"length": length} for length in (0, (3, 2), "4", 2.5)),
        {"words": []},
        {"phrases": "one two"},
        {"phrases": [1234]},
        {"phrases": ["one"], "length": 1},
        {"threshold": 50},
        {"length": 10**9},
    ):
        with pytest.raises(SettingError):
            recognizer.check(mmf.Grammar(**options))
    with pytest.raises(DataError, match=r"no word 'lights', 'on': they know .*seven"):
        recognizer.listen(8000, grammar=mmf.Grammar(phrases=["one", "Lights on"]))
    with pytest.raises(AudioError, match="at most 30 s"):
        recognizer.recognize(np.zeros(31 * 8000), 8000, grammar=mmf.Grammar(length=4))


def test_the_command_reads_phrases_as_people_save_them(texts, cli, tmp_path):
    (path := tmp_path / "phrases.txt").write_bytes("\ufeff# codes\r\nFOUR One five two \r\n\r\nsix\ttwo".encode())
    rows = map(json.loads, cli("recognize", SAMPLES, "--phrases", path, "--format", "jsonl").stdout.splitlines())
    assert {row["id"]: row["text"] for row in rows if not row["rejected"]} == {"quiet": texts[0]}
    path.write_text("open sesame")
    assert f"{path}: the models have no word 'open'" in cli("recognize", SAMPLES, "--phrases", path, status=1).stderr


def test_alignment_finds_known_splices_in_a_long_recording(synthetic, toy_database):
    rng, parts, times = np.random.default_rng(0), [], []
    said = rng.choice(["up", "down", "sideways"], 70).tolist()
    for word, gap in zip(said, rng.choice([0.05, 0.2, 1, 25], 70, p=[0.4, 0.3, 0.27, 0.03]), strict=True):
        sound = synthetic.say([word], rng)
        loud = np.flatnonzero(np.abs(sound) > 0.05 * sound.max())
        parts += [np.zeros(round(gap * 8000), np.float32), sound[loud[0] : loud[-1]]]
        times.append(np.cumsum([len(part) for part in parts])[-2:] / 8000)
    noisy = mmf.mix(np.pad(np.concatenate(parts), (0, 2000)) * 0.3, synthetic.noise("hiss", 9, rng), 15, 8000)
    words = mmf.Recognizer.load(toy_database).align(noisy, 8000, text=" ".join(said)).words
    assert len(noisy) > 60 * 8000
    assert [word.text for word in words] == said
    np.testing.assert_allclose([word[1:3] for word in words], times, atol=0.1)


def test_alignment_keeps_a_wrong_word_and_refuses_what_cannot_fit(clips):
    recognizer = mmf.Recognizer.load()
    words = recognizer.align(clips[1], 8000, text="Nine, zero, FOUR, three.").words
    assert [word.confidence > 0.5 for word in words] == [True, True, False, True]
    assert recognizer.align(clips[1], 8000, text="").words == ()
    for samples, text, cause in (
        (clips[1], "one " * 40, "too little speech"),
        (np.zeros(8000), "one", "too little speech"),
        (clips[1], "nine ten", "no word 'ten'"),
    ):
        with pytest.raises(DataError, match=cause):
            recognizer.align(samples, 8000, text=text)


def test_sclite_finds_every_aligned_word_in_its_own_segment(clips, texts, cli, tmp_path):
    if not shutil.which("sctk"):
        pytest.skip("sctk is not installed")
    for name in ("long", "untranscribed"):
        soundfile.write(tmp_path / f"{name}.wav", np.concatenate(clips * 5), 8000)
    (tmp_path / "long.txt").write_text("\n".join(texts * 5))
    done = cli("align", tmp_path, status=1)
    assert "untranscribed has no transcript" in done.stderr
    (tmp_path / "hyp.ctm").write_text(done.stdout)
    starts = np.cumsum([0, *map(len, clips)]) / 8000
    segments = product(starts[-1] * np.arange(5), zip(starts, starts[1:], texts, strict=False))
    lines = (
        f"long 1 voice {offset + start:.2f} {offset + end:.2f} {text}\n" for offset, (start, end, text) in segments
    )
    (tmp_path / "ref.stm").write_text("".join(lines))
    command = "sctk sclite -r ref.stm stm -h hyp.ctm ctm -o rsum stdout"
    report = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Sum +\| +20 +85 +\| +85 +0 +0 +0 ", report), report
