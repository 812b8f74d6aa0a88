"""What may be said, and what it means: lists of words or phrases, and JSGF."""

from mmf.recognition.grammars.grammar import DEFAULT_THRESHOLD, LONGEST_UTTERANCE, Grammar
from mmf.recognition.grammars.meaning import Meaning

__all__ = ["DEFAULT_THRESHOLD", "LONGEST_UTTERANCE", "Grammar", "Meaning"]
