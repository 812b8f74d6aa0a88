"""How far to believe the network's words. Each is set beside the best string of any phones, and beside silence.

The clues below go through a logistic regression with a few hidden units, whose weights are stored with the network.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmf.units import Floats

_BESIDE, _NEARBY, _AROUND, _SAME_RUN = 6, 35, 75, 30  # steps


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

    def of_neighbours(values: Floats) -> Floats:
        running = np.append(0, np.cumsum(values))
        return running[starts.searchsorted(ends + _AROUND)] - running[ends.searchsorted(starts - _AROUND)] - values

    breaks = (starts[1:] - ends[:-1] > _SAME_RUN) | (np.diff(np.interp(starts, edges, spoken)) > 0)
    runs = np.cumsum(np.append(0, breaks))[: len(words)]
    company = np.bincount(runs, np.maximum(leads, 0))[runs] - np.maximum(leads, 0) if len(words) else leads
    clues = (
        np.arcsinh(leads / 4),
        np.arcsinh((leads - prices) / 4),
        np.log(ends - starts),
        np.arcsinh(sounds / 4),
        *(np.log1p(other_steps(reach)) for reach in (_BESIDE, _NEARBY, _AROUND)),
        np.log1p(company / 4),
        np.arcsinh(of_neighbours(leads) / 4),
        np.log1p(of_neighbours(ends - starts) / 4),
    )
    return np.stack(clues, axis=1)


def match_clues(words: Sequence[Found], rivals: Sequence[Found] | None, unexplained: float) -> Floats:
    """`rivals` are the grammar's words that fit best in any order, if they were sought. `unexplained` is how far the
    pauses lag behind any phones."""
    starts, ends, leads, prices, sounds = np.array(words, float).T
    shortfalls, lengths = np.maximum(prices - leads, 0), ends - starts
    steps = lengths.sum()
    signed = (leads.sum() - unexplained) / 4, leads.min() / 4, sounds.sum() / steps, sounds.min() / 4
    misfits = shortfalls.max() / 4, shortfalls.sum() / steps * 4, (shortfalls / lengths).max() * 2
    sizes = len(words), lengths.mean(), (lengths / np.maximum(prices, 1)).min()
    lag = max(sum(each.sound for each in rivals or words) - sounds.sum(), 0)
    doubts = unexplained / 4, unexplained / steps * 4, lag / 4, 4 * lag / max(sounds.mean(), 1)
    return np.hstack((np.arcsinh(signed), np.log1p((*misfits, *doubts)), np.log(sizes), rivals is None))


def chance(clues: Floats, weights: Floats) -> Floats:
    return (1 + np.tanh(log_odds(clues, weights)[0] / 2)) / 2


def log_odds(clues: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """And the hidden units. `weights` has a row for each clue and one for the offsets, and a last one for the units'
    gains; and a column for each unit, and a last one for the direct path."""
    sums = clues @ weights[:-2] + weights[-2]
    units = np.tanh(sums[..., :-1])
    return sums[..., -1] + units @ weights[-1, :-1], units
