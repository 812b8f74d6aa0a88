"""How far to believe the network's words. Each is set beside the best string of any phones, and beside silence.

The clues below go through a logistic function, whose weights are stored with the network.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmf.units import Floats

_NEARBY, _BESIDE, _SAME_RUN = 35, 6, 30  # steps


class Found(NamedTuple):
    """A word on the best path, in steps and nats."""

    start: int
    end: int
    lead: float  # over the best phones, which pay for their bigram
    price: float  # what its own phones would have paid: the lead of a perfect fit
    sound: float  # its lead over silence


def word_clues(words: Sequence[Found], others: Sequence[tuple[int, int]]) -> Floats:
    """(words, clues). Syllables of talk can be perfect words, so `others`, the spans of other speech, count too."""
    starts, ends, leads, prices, sounds = np.array(words, float).reshape(-1, 5).T
    edges = np.array([(-1, -1), *others], float).ravel()
    spoken = np.cumsum(np.diff(edges, prepend=-1) * (np.arange(len(edges)) % 2))

    def other_steps(reach: int) -> Floats:
        return np.interp(ends + reach, edges, spoken) - np.interp(starts - reach, edges, spoken)

    breaks = (starts[1:] - ends[:-1] > _SAME_RUN) | (np.diff(np.interp(starts, edges, spoken)) > 0)
    runs = np.cumsum(np.append(0, breaks))[: len(words)]
    company = np.bincount(runs, np.maximum(leads, 0))[runs] - np.maximum(leads, 0) if len(words) else leads
    clues = (
        np.arcsinh(leads / 4),
        np.arcsinh((leads - prices) / 4),
        np.log(ends - starts),
        np.arcsinh(sounds / 4),
        np.log1p(other_steps(_NEARBY)),
        np.log1p(other_steps(_BESIDE)),
        np.log1p(company / 4),
    )
    return np.stack(clues, axis=1)


def match_clues(words: Sequence[Found], unexplained: float, choices: float) -> Floats:
    """`unexplained` is how far the pauses lag behind the best phones, and `choices` the nats that the words tell."""
    starts, ends, leads, prices, sounds = np.array(words, float).T
    shortfalls, steps = np.maximum(prices - leads, 0), (ends - starts).sum()
    return np.array([
        np.arcsinh((leads.sum() - unexplained - choices) / 4),
        np.log1p(shortfalls.max() / 4),
        np.log1p(shortfalls.sum() / steps * 4),
        np.log1p(unexplained / 4),
        np.arcsinh(sounds.sum() / 4),
        np.arcsinh(leads.min() / 4),
        np.log(steps / len(words)),
    ])  # fmt: skip


def chance(clues: Floats, weights: Floats) -> Floats:
    return (1 + np.tanh((clues @ weights[:-1] + weights[-1]) / 2)) / 2
