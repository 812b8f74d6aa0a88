"""Words that were never recorded for the purpose: lists, JSGF, lexicons and alternatives, in files and streams."""

import json

import numpy as np
import pytest

import mmf
from mmf.audio import resample
from mmf.cli.commands.demo import SAMPLES
from mmf.corpora import an4
from mmf.errors import DataError, SettingError

RATE = 16_000
RULES = SAMPLES / "commands/robot.gram"
ROBOT = mmf.Grammar.load(RULES)
MEANINGS = {
    "aisle": ("go to aisle twelve", "go", {"aisle": "twelve"}, {"aisle": 12}),
    "turn": ("turn left", "turn", {"side": "left"}, {}),
    "other": ("", None, {}, {}),
}


def meaning(result):
    return result.text, result.intent, result.slots, result.values


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 48_000])
@pytest.mark.parametrize("name", MEANINGS)
def test_a_command_has_its_intent_and_slots_at_any_rate(best, commands, name, rate):
    result = best.recognize(resample(commands[name].open().mono(), RATE, rate), rate, grammar=ROBOT)
    assert (meaning(result), result.rejected) == (MEANINGS[name], name == "other")


@pytest.mark.parametrize("said", ["aisle other", "aisle turn", "other aisle", "turn other"])
def test_other_speech_is_neither_passed_over_nor_taken_into_a_number(best, commands, said):
    samples = np.concatenate([commands[name].open().mono() for name in said.split()])
    assert best.recognize(samples, RATE, grammar=ROBOT).rejected


def test_a_stream_gives_each_command_and_rejects_the_talk_between(best, commands):
    said = ["other", "aisle", "turn", "other", "aisle"]
    parts = [np.pad(commands[name].open().mono(), (0, RATE)) for name in said]
    chunks = np.array_split(np.concatenate(parts), 700)
    results = list(best.listen(RATE, grammar=ROBOT, partial=False).follow(chunks))
    assert list(map(meaning, results)) == [MEANINGS[name] for name in said]
    ends = np.cumsum([len(part) for part in parts]) / RATE
    assert all(result.decided_at < end for result, end in zip(results, ends, strict=True) if result.words)


def test_words_and_phrases_need_no_recordings(best, commands):
    words = mmf.Grammar("turn, left, right, stop, go")
    phrases = mmf.Grammar(phrases=["Go to aisle 11", "Go to aisle 12", "Go to aisle 20"])
    assert best.recognize(commands["turn"].path, grammar=words).text == "turn left"
    assert best.recognize(commands["aisle"].path, grammar=phrases).text == "go to aisle 12"
    assert best.recognize(commands["other"].path, grammar=words).rejected


@pytest.mark.parametrize("phrase", ["go", "twelve", "go to aisle twelve and turn left"])
def test_a_part_of_what_was_said_is_no_match_and_nor_is_more(best, commands, phrase):
    assert best.recognize(commands["aisle"].path, grammar=mmf.Grammar(phrases=[phrase])).rejected


def test_seventeen_is_not_seven(best, corpora):
    said = [each for each in an4.utterances(corpora / "an4") if "seventeen" in each.text.split()]
    assert len(said) == 5
    for each in said:
        phrases = [each.text.replace("seventeen", word) for word in ("seven", "seventy", "seventeen")]
        result = best.recognize(each.path, grammar=mmf.Grammar(phrases=phrases, threshold=0))
        assert result.text == each.text
        (word,) = (word for word in result.words if word.text == "seventeen")
        alone = each.open().mono()[round(word.start * RATE) : round(word.end * RATE)]
        assert best.recognize(np.pad(alone, RATE // 4), RATE, grammar=mmf.Grammar("seven", 1)).rejected


def test_a_lexicon_says_how_a_word_sounds(best, commands, tmp_path):
    (tmp_path / "words.dict").write_text("port L EH1 F T\nleft S T AA1 R B ER0 D\n")
    phrases = ["turn left", "turn port"]
    for lexicon, heard in ((None, "turn left"), (tmp_path / "words.dict", "turn port")):
        assert (
            best.recognize(commands["turn"].path, grammar=mmf.Grammar(phrases=phrases, lexicon=lexicon)).text == heard
        )


def test_a_coinage_is_guessed_and_said_to_be_and_homophones_are_named(best, commands):
    grammar = mmf.Grammar(phrases=["turn lefft", "turn right", "turn write"])
    guessed, alike = best.check(grammar)
    assert (guessed.split(": ")[1], alike.split(": ")[1]) == ("lefft (L EH F T)", "right/write")
    assert best.recognize(commands["turn"].path, grammar=grammar).text == "turn lefft"


def test_alternatives_are_other_sentences_with_their_meanings_and_poorer_matches(best, commands):
    plain, result = (best.recognize(commands["aisle"].path, grammar=ROBOT, alternatives=count) for count in (0, 3))
    assert (plain.alternatives, meaning(result), result.match) == ((), meaning(plain), plain.match)
    assert len({result.text, *(each.text for each in result.alternatives)}) == 4
    for each in result.alternatives:
        assert (each.intent, each.slots) == ("go", {"aisle": each.text.removeprefix("go to aisle ")})
        assert each.match < min(result.match, 1 - result.match)


def test_the_only_other_phrase_is_an_alternative_however_unlike(recognizer, clips, texts):
    result = recognizer.recognize(clips[0], 8000, grammar=mmf.Grammar(phrases=texts[:2]), alternatives=5)
    assert (result.text, [each.text for each in result.alternatives]) == (texts[0], [texts[1]])
    assert result.alternatives[0].match < 0.5


def test_a_rejected_result_keeps_its_best_fit_as_the_first_alternative(best, commands):
    path, eager = commands["other"].path, mmf.Grammar.load(RULES, threshold=0)
    result, nearest = best.recognize(path, grammar=ROBOT, alternatives=2), best.recognize(path, grammar=eager)
    assert (result.rejected, result.alternatives[0].text, result.match) == (True, nearest.text, nearest.match)
    with pytest.raises(SettingError, match="need a grammar"):
        best.recognize(path, alternatives=2)


def test_models_with_no_phones_say_so(best, toy_database):
    with pytest.raises(DataError, match="only the method `best` takes typed words"):
        mmf.Recognizer(best.database, "paper").check(ROBOT)
    with pytest.raises(DataError, match="this database has no phones"):
        mmf.Recognizer.load(toy_database).listen(8000, grammar=ROBOT)


def test_the_command_gives_meanings_and_alternatives(cli):
    options = ("--grammar", RULES, "--alternatives", 1, "--format", "jsonl")
    rows = {row["id"]: row for row in map(json.loads, cli("recognize", RULES.parent, *options).stdout.splitlines())}
    assert {key: (row["text"], row["intent"], row["slots"], row["values"]) for key, row in rows.items()} == MEANINGS
    assert [(each["text"], each["slots"]) for each in rows["turn"]["alternatives"]] == [
        ("turn right", {"side": "right"})
    ]
