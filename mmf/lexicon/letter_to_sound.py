"""Guesses how a word sounds from its spelling.

Each letter stands for a sound of none, one or two phones. A small network chooses it from the letters around and
the sounds already chosen. It reads from the right, because English endings decide the stress and so the vowels.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mmf.lexicon.phones import PHONES, Phones
from mmf.units import Floats, Integers

LETTERS = " 'abcdefghijklmnopqrstuvwxyz"  # the space pads
REACH = 7  # letters seen on each side
HISTORY = 5  # sounds seen
LAYERS = 3
_CODES = bytes.maketrans(LETTERS.encode(), bytes(range(len(LETTERS))))
_CLOSE_CALL = 0.7  # nats: a runner-up this near makes a second guess
_WORDS_A_BATCH = 1024


def letter_codes(words: Sequence[str]) -> Integers:
    """[words, longest + 2 REACH], reversed and padded."""
    width = max(map(len, words)) + REACH
    text = "".join(" " * REACH + word[::-1].ljust(width) for word in words)
    return np.frombuffer(text.encode().translate(_CODES), np.uint8).reshape(len(words), -1)


class LetterToSound:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._sounds = [tuple(PHONES[index] for index in pair if index >= 0) for pair in arrays["sounds"].tolist()]
        self._letter_vectors = arrays["letter_vectors"].astype(np.float32)
        self._sound_vectors = arrays["sound_vectors"].astype(np.float32)
        self._layers = [
            (arrays[f"weights{layer}"].astype(np.float32), arrays[f"biases{layer}"].astype(np.float32))
            for layer in range(LAYERS)
        ]

    def guess(self, words: Sequence[str]) -> dict[str, tuple[Phones, ...]]:
        """The likeliest pronunciation of each word of `LETTERS`, and a second where one letter was a close call."""
        ordered, guesses = sorted(words, key=len, reverse=True), {}
        for start in range(0, len(ordered), _WORDS_A_BATCH):
            batch = ordered[start : start + _WORDS_A_BATCH]
            for word, *choices in zip(batch, *(each.tolist() for each in self._choose(batch)), strict=True):
                variants = (
                    tuple([phone for sound in choice[len(word) - 1 :: -1] for phone in self._sounds[sound]])
                    for choice in choices
                )
                guesses[word] = tuple(dict.fromkeys(filter(None, variants)))
        return guesses

    def _choose(self, words: Sequence[str]) -> tuple[Integers, Integers]:
        """The best and the second choice of sounds, [words, letters from the right]. The longest words come first."""
        letters, lengths = self._letter_vectors[letter_codes(words)], np.array([len(word) for word in words])
        sounds = np.zeros((len(words), HISTORY + lengths[0]), np.intp)
        best = sounds[:, HISTORY:]
        runners_up, margins = np.zeros_like(best), np.full(best.shape, np.inf)
        for step in range(lengths[0]):
            rows = np.arange(count := np.count_nonzero(lengths > step))
            around = letters[:count, step : step + 2 * REACH + 1].reshape(count, -1)
            before = self._sound_vectors[sounds[:count, step : step + HISTORY]].reshape(count, -1)
            scores = self._scores(np.hstack([around, before]))
            best[:count, step] = first = scores.argmax(axis=1)
            top, scores[rows, first] = scores[rows, first], -np.inf
            runners_up[:count, step] = second = scores.argmax(axis=1)
            margins[:count, step] = top - scores[rows, second]
        doubtful = (margins == margins.min(axis=1, keepdims=True)) & (margins < _CLOSE_CALL)
        return best, np.where(doubtful, runners_up, best)

    def _scores(self, values: Floats) -> Floats:
        for layer, (weights, biases) in enumerate(self._layers):
            values = (np.maximum(values, 0, out=values) if layer else values) @ weights.T
            values += biases
        return values
