import pickle

import pytest

from mmf.corpora.cmudict import is_held_out
from mmf.errors import DataError
from mmf.files import storage
from mmf.lexicon import PHONES, Lexicon, lookup
from mmf.lexicon.entries import PackedEntries, pack_entries
from mmf.lexicon.letter_to_sound import LetterToSound
from mmf.training.letter_to_sound import train_letter_to_sound

LEXICON = Lexicon.load()


def sounds(word, lexicon=LEXICON):
    return [" ".join(variant) for variant in lexicon.pronounce(word).variants]


def test_listed_words_have_their_variants_and_are_no_guesses():
    assert sounds("Tomato") == ["T AH M EY T OW", "T AH M AA T OW"]
    assert sounds("the") == ["DH AH", "DH IY"]
    assert sounds("in") == ["IH N"]  # `in.` is an inch
    assert sounds("café") == sounds("cafe")
    assert sounds("a.m.") == ["EY EH M"]
    assert not any(each.guessed for each in LEXICON.pronounce_all(["o'clock", "café", "zoom_in", "21st"]).values())


@pytest.mark.parametrize(
    ("typed", "readings"),
    [
        ("0", "zero, oh"),
        ("12", "twelve"),
        ("101", "one hundred one, one hundred and one, a hundred and one, one oh one, one zero one"),
        ("007", "oh oh seven, zero zero seven"),
        ("1984", "nineteen eighty four, one thousand nine hundred and eighty four, one nine eight four"),
        ("1500", "fifteen hundred, one thousand five hundred"),
        ("2,000,050", "two million fifty, two million and fifty"),
        ("21st", "twenty first"),
        ("12th", "twelfth"),
        ("40th", "fortieth"),
        ("80s", "eighties"),
        ("-2.5", "minus two point five, negative two point five"),
        ("0.5", "zero point five, point five"),
        ("7:05", "seven oh five"),
        ("19:30", "seven thirty, nineteen thirty, half past seven"),
        ("3/4", "three quarters"),
        ("50%", "fifty percent"),
        ("$5", "five dollars"),
        ("555-0123", "five five five oh one two three"),
        ("12-ounce", "twelve ounce"),
        ("zoom_in", "zoom in"),
        ("c++", "c plus plus"),
        ("b52", "b fifty two"),
        ("xkcd", "x k c d"),
    ],
)
def test_numerals_and_marks_are_read_in_the_usual_ways(typed, readings):
    for reading in readings.split(", "):
        assert " ".join(sounds(word)[0] for word in reading.split()) in sounds(typed)


def test_unknown_words_are_guessed_alike_alone_and_together():
    words = ["blorptastic", "snarfle", "x-zibbet", "gpu", "mm'h"]
    together = LEXICON.pronounce_all(words)
    assert together == {word: LEXICON.pronounce(word) for word in words}
    assert all(each.guessed and set(each.variants[0]) <= set(PHONES) for each in together.values())
    assert sounds("snarfle")[0] == "S N AA R F AH L"
    assert "JH IY P IY Y UW" in sounds("gpu")


def test_the_model_says_most_held_out_words_as_the_dictionary_does():
    arrays = storage.load(lookup.FOLDER, lookup.KIND, lookup.VERSION).arrays
    listed = [word for word in arrays["first_words"].tobytes().decode().split() if word.isalpha()]
    guesses = LetterToSound(arrays).guess(list(filter(is_held_out, listed)))
    right = [guessed[0] in LEXICON.pronounce(word).variants for word, guessed in guesses.items()]
    assert sum(right) > 0.55 * len(right) > 15


def test_training_learns_silent_letters_and_pairs_of_phones():
    said = {"b": ("B",), "a": ("AE",), "x": ("K", "S"), "h": (), "t": ("T",)}
    words = [a + b + c + d for a in said for b in said for c in said for d in "bat"]
    entries = [(word, tuple(phone for letter in word for phone in said[letter])) for word in words]
    model = LetterToSound(train_letter_to_sound(entries[::2], steps=50))
    guesses = model.guess(words[::2])
    assert sum(guesses[word][0] == phones for word, phones in entries[::2]) > 0.9 * len(guesses)


@pytest.mark.parametrize("word", ["привет", "はい", "ok👍", "_", "?", "a" * 101])
def test_a_word_that_cannot_be_said_is_named(word):
    with pytest.raises(DataError, match=word[:2].replace("?", r"\?")):
        LEXICON.pronounce(word)


def test_a_users_file_overrides_and_adds(tmp_path):
    lines = (
        "\ufeff;;; ours\r\n# a remark\r\nTOMATO  T AH0 M AA1 T OW2 # ours\r\nда\td aa\r\nда(2) D AH\r\n\r\n# HH AE SH\n"
    )
    (path := tmp_path / "words.dict").write_bytes(lines.encode())
    own = pickle.loads(pickle.dumps(Lexicon.load(path)))
    assert sounds("tomato", own) == ["T AH M AA T OW"]
    assert sounds("tomato-red", own) == ["T AH M AA T OW R EH D"]
    assert (sounds("Да", own), sounds("#", own)) == (["D AA", "D AH"], ["HH AE SH"])
    for text, problem in (("a AH\n\nb B IX\n", "line 3: 'IX' is no phone"), ("b\n", "line 1: 'b' has no"), ("", "no")):
        path.write_text(text)
        with pytest.raises(DataError, match=f"words.dict: .*{problem}"):
            Lexicon.load(path)


def test_packing_loses_no_entry():
    entries = {f"w{number}": ((PHONES[number % 39],), ("ZH", "AA")[: 1 + number % 2]) for number in range(400)}
    packed = PackedEntries(pack_entries(entries))
    assert {word: packed.get(word) for word in entries} == entries
    assert packed.get("a") == packed.get("w") == packed.get("z") == ()


def test_words_that_sound_the_same_are_grouped():
    words = ["right", "two", "left", "write", "2", "too", "right"]
    assert LEXICON.homophones(words) == [("right", "write"), ("two", "2", "too")]
