"""Decides the words, and how many states each gets, from transcripts and durations alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mmf.features.settings import FeatureSettings
from mmf.hmm import Topology
from mmf.observation import observe
from mmf.training.speech import Example

RARE_COUNT = 5
_STATES_A_FRAME = 0.4  # 16 states for a digit of 0.4 s
_FEWEST_STATES, _MOST_STATES = 4, 40
_PRIOR_EXAMPLES = 3.0
_PRIOR_LETTERS = 4  # even a word of one letter takes time


def rare_words(examples: Sequence[Example]) -> dict[str, int]:
    """Those said too seldom to train well. Copies of an utterance at other speeds count once."""
    counts = Counter(word for words in {each.id: each.words for each in examples}.values() for word in words)
    return {word: count for word, count in sorted(counts.items()) if count < RARE_COUNT}


def choose_topology(examples: Sequence[Example], states: int | None, settings: FeatureSettings) -> Topology:
    """`states` for every word, or with None a number that follows each word's spoken length."""
    words = tuple(sorted({word for example in examples for word in example.words}))
    if states is not None:
        return Topology(words, (states,) * len(words))
    counts = np.clip(np.round(_word_frames(examples, words, settings) * _STATES_A_FRAME), _FEWEST_STATES, _MOST_STATES)
    return Topology(words, tuple(map(int, counts)))


def _word_frames(examples: Sequence[Example], words: tuple[str, ...], settings: FeatureSettings) -> np.ndarray:
    """Regress each utterance's speech frames on its words, drawn towards lengths that follow the spelling."""
    import scipy.sparse
    import scipy.sparse.linalg

    columns = {word: column for column, word in enumerate(words)}
    cells = np.array([(row, columns[word]) for row, example in enumerate(examples) for word in example.words]).T
    counts = scipy.sparse.csr_array((np.ones(cells.shape[1]), tuple(cells)), (len(examples), len(words)))
    observations = (observe(example.speech.samples, settings) for example in examples)
    frames = np.array([each.activity.speech.sum() if each else 0 for each in observations])
    prior = np.array([len(word) + _PRIOR_LETTERS for word in words], float)
    prior *= frames.sum() / (counts @ prior).sum()
    return prior + scipy.sparse.linalg.lsqr(counts, frames - counts @ prior, damp=_PRIOR_EXAMPLES**0.5)[0]
