"""What else a sound could be: the best path through any string of phones, under their bigram."""

import numpy as np

from mmf.hmm.phones import CONTEXTS, EDGE, KINDS, SILENCE
from mmf.runtime.compiled import compiled
from mmf.units import Floats, Integers

PAUSE_CHANCE = 0.3  # after a word
_NEVER = np.float32(-1e30)


def at_the_start() -> Floats:
    """The score of each phone's half in each context, then of silence."""
    return np.append(np.full(2 * CONTEXTS * EDGE, _NEVER), np.float32(0))


@compiled(fastmath=True)
def subtract_best_path(scores: Floats, paths: Floats, half_states: Integers, log_bigram: Floats) -> Floats:
    """Make (steps, states) `scores` relative, so that along any path they add up to its lead over the best phones.

    `paths` carries on from call to call. `half_states` is (2, contexts, phones), flattened.
    Returns how far silence lags behind at each step.
    """
    first, second = (
        paths[: CONTEXTS * EDGE].reshape(CONTEXTS, EDGE),
        paths[CONTEXTS * EDGE : -1].reshape(CONTEXTS, EDGE),
    )
    lags, middle = np.empty(len(scores), np.float32), np.empty(EDGE, np.float32)
    for step in range(len(scores)):
        row, word_end = scores[step], _NEVER
        for phone in range(EDGE):
            middle[phone] = first[0, phone]
        for kind in range(1, CONTEXTS):
            for phone in range(EDGE):
                middle[phone] = max(middle[phone], first[kind, phone])
        for kind in range(CONTEXTS):
            for phone in range(EDGE):
                second[kind, phone] = max(second[kind, phone], middle[phone])
        for phone in range(EDGE):
            word_end = max(word_end, second[-1, phone] + log_bigram[phone, EDGE])
            entered = first[KINDS[phone]]
            for following in range(EDGE):
                entered[following] = max(
                    entered[following], second[KINDS[following], phone] + log_bigram[phone, following]
                )
        word_start = max(word_end + np.float32(np.log(1 - PAUSE_CHANCE)), paths[-1])
        best = paths[-1] = max(paths[-1], word_end + np.float32(np.log(PAUSE_CHANCE))) + row[SILENCE]
        for phone in range(EDGE):
            first[-1, phone] = max(first[-1, phone], word_start + log_bigram[EDGE, phone])
        for node in range(len(paths) - 1):
            paths[node] += row[half_states[node]]
            best = max(best, paths[node])
        for node in range(len(paths)):
            paths[node] = max(paths[node] - best, _NEVER)
        for state in range(len(row)):
            row[state] -= best
        lags[step] = -paths[-1]
    return lags
