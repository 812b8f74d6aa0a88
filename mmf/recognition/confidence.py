"""How far to believe the network's words. Each is set beside the best string of any phones, and beside silence.

The clues below go through a logistic regression with a few hidden units, whose weights are stored with the network.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmf.units import Floats

_BESIDE, _SYLLABLE, _NEARBY, _AROUND, _SAME_RUN = 6, 8, 35, 75, 30  # steps


class Found(NamedTuple):
    """A word on the best path, in steps and nats."""

    start: int
    end: int
    lead: float  # over the best phones, which pay for their bigram
    price: float  # what its own phones would have paid: the lead of a perfect fit
    sound: float  # its lead over silence
    gap: float  # how far it lags behind the best state of each step, which pays for no bigram; 0 if it is trained


class Rivals(NamedTuple):
    """A grammar's words as they fit best in any number and order."""

    sound: float  # their lead over silence
    log_odds: float  # of the surest one that the match lacks


def word_clues(words: Sequence[Found], others: Sequence[tuple[int, int]]) -> Floats:
    """(words, clues). Syllables of talk can be perfect words, so `others`, the spans of other speech, count too."""
    starts, ends, leads, prices, sounds, gaps = np.array(words, float).reshape(-1, 6).T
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
        np.log1p(gaps / (ends - starts) * 2),
        np.log1p(gaps / np.maximum(sounds, 1) * 2),
        *(np.log1p(other_steps(reach)) for reach in (_BESIDE, _NEARBY, _AROUND)),
        np.log1p(company / 4),
        np.arcsinh(of_neighbours(leads) / 4),
        np.log1p(of_neighbours(ends - starts) / 4),
    )
    return np.stack(clues, axis=1)


def match_clues(words: Sequence[Found], rivals: Rivals | None, silence: Floats) -> Floats:
    """`silence` is the running sum of its score. Where it falls in a pause, speech is unexplained."""
    starts, ends, leads, prices, sounds, gaps = np.array(words, float).T
    firsts, lasts = np.append(0, ends).astype(int), np.append(starts, len(silence) - 1).astype(int)
    unexplained = np.maximum(silence[firsts] - silence[lasts], 0).sum()
    # Right beside a word, it is likely to be the rest of a longer one.
    after = silence[firsts] - silence[np.minimum(firsts + _SYLLABLE, lasts)]
    before = silence[np.maximum(lasts - _SYLLABLE, firsts)] - silence[lasts]
    attached = max(after[1:].max(), before[:-1].max(), 0)
    shortfalls, lengths = np.maximum(prices - leads, 0), ends - starts
    steps = lengths.sum()
    signed = (leads.sum() - unexplained) / 4, leads.min() / 4, sounds.sum() / steps, sounds.min() / 4
    misfits = shortfalls.max() / 4, shortfalls.sum() / steps * 4, (shortfalls / lengths).max() * 2
    sizes = len(words), lengths.mean(), (lengths / np.maximum(prices, 1)).min()
    lag = max(rivals.sound - sounds.sum(), 0) if rivals else 0
    doubts = attached / 2, unexplained / 4, unexplained / steps * 4, lag / 4, 4 * lag / max(sounds.mean(), 1)
    strays = gaps.max() / 4, gaps.sum() / steps * 2, (gaps / np.maximum(sounds, 4)).max() * 2
    rivalry = rivals is None, max(rivals.log_odds, 0) / 3 if rivals else 0
    return np.hstack((np.arcsinh(signed), np.log1p((*misfits, *doubts, *strays)), np.log(sizes), rivalry))


def chance(clues: Floats, weights: Floats) -> Floats:
    return logistic(log_odds(clues, weights)[0])


def logistic(odds: Floats) -> Floats:
    return (1 + np.tanh(odds / 2)) / 2


def log_odds(clues: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """And the hidden units. `weights` has a row for each clue and one for the offsets, and a last one for the units'
    gains; and a column for each unit, and a last one for the direct path."""
    sums = clues @ weights[:-2] + weights[-2]
    units = np.tanh(sums[..., :-1])
    return sums[..., -1] + units @ weights[-1, :-1], units
