import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmf.lexicon.words import split_words


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("\ufeffNine Zero  six,three.\r\n", "nine zero six three"),
        (unicodedata.normalize("NFD", "Zurück, CAFÉ"), "zurück café"),
        ("¿Sí? «Oui» „ja“ 'yes' [no]", "sí oui ja yes no"),
        ("はい、いいえ。 نعم، لا؟ हाँ। ΟΔΟΣ; İleri", "はい いいえ نعم لا हाँ οδος ileri"),
        ("ＳＴＯＰ！ wait…go—now -- please", "stop wait go now please"),
        ("it’s twenty‑one \u200fo'clock soft\u00adware", "it's twenty-one o'clock software"),
        ("1,2,3 and 1,000,000, or 12,3456", "1 2 3 and 1,000,000 or 12 3456"),
    ],
)
def test_case_form_and_punctuation_make_no_difference(typed, words):
    assert split_words(typed) == tuple(words.split())


def test_labels_and_numbers_stay_as_typed():
    words = ("zoom_in", "c++", "c#", "7", "o'clock", "*", "#", "<unk>", "-2.5", ".5", "7:30", "50%", "21st", "straße")
    assert split_words(" ".join(words)) == words


@settings(derandomize=True, max_examples=300)
@given(st.text() | st.text("a1,.-' İ\u0301\u00ad"))
def test_words_are_already_normal(text):
    words = split_words(text)
    assert split_words(" ".join(words)) == words
