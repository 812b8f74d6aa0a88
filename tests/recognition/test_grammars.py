import json
import re
from itertools import product

import numpy as np
import pytest

import mmf
from mmf.cli.commands.demo import SAMPLES
from mmf.errors import AudioError, SettingError
from mmf.formats.manifest import read_manifest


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
    with pytest.raises(AudioError, match="at most 30 s"):
        recognizer.recognize(np.zeros(31 * 8000), 8000, grammar=mmf.Grammar(length=4))


def test_the_command_reads_phrases_as_people_save_them(texts, cli, tmp_path):
    (path := tmp_path / "phrases.txt").write_bytes("\ufeff# codes\r\nFOUR One five two \r\n\r\nsix\ttwo".encode())
    rows = map(json.loads, cli("recognize", SAMPLES, "--phrases", path, "--format", "jsonl").stdout.splitlines())
    assert {row["id"]: row["text"] for row in rows if not row["rejected"]} == {"quiet": texts[0]}
    path.write_text("open sesame")
    refused = cli("recognize", SAMPLES, "--phrases", path, "--method", "paper", status=1).stderr
    assert re.search(f"{path}: the models have no word 'open', 'sesame': they know .*seven.*`best`", refused)
    path.write_text("# none yet")
    assert f"{path}: holds no phrases" in cli("recognize", SAMPLES, "--phrases", path, status=1).stderr


@pytest.mark.parametrize("words", [SAMPLES / "commands/robot.gram", "menu.TXT", "#JSGF V1.0; public <a> = yes;"])
def test_a_file_or_jsgf_is_not_taken_for_words(words):
    with pytest.raises(SettingError, match="is no list of words"):
        mmf.Grammar(words)


def test_counts_may_be_numpy_integers(clips, texts, recognizer):
    result = recognizer.recognize(clips[0], 8000, grammar=mmf.Grammar(length=np.int64(4)), alternatives=np.int64(2))
    assert (result.text, len(result.alternatives)) == (texts[0], 2)
