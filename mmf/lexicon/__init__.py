"""Typed words: how they are written, and how they sound."""

from mmf.lexicon.lookup import Lexicon, Pronunciations
from mmf.lexicon.phones import PHONES, Phones
from mmf.lexicon.words import split_words

__all__ = ["PHONES", "Lexicon", "Phones", "Pronunciations", "split_words"]
