"""How far to believe the network's words. Each is set beside the best string of any phones, and beside silence.

The clues below go through a logistic regression with a few hidden units, whose weights are stored with the network.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmf.database.speech_network import WORD_CLUES
from mmf.runtime.compiled import compiled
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
    return _word_clues(np.array(words, float).reshape(-1, len(Found._fields)), np.array(others, float).reshape(-1, 2))


@compiled()
def _word_clues(words: Floats, others: Floats) -> Floats:
    """Compiled, since NumPy takes a third as long over one word as the network takes to hear it."""
    clues, runs, run_leads = np.empty((len(words), WORD_CLUES)), np.zeros(len(words), np.int64), np.zeros(len(words))
    for index in range(len(words)):
        if index:
            pause = words[index - 1, 1], words[index, 0]
            runs[index] = runs[index - 1] + (pause[1] - pause[0] > _SAME_RUN or _overlap(others, *pause) > 0)
        run_leads[runs[index]] += max(words[index, 2], 0)
    first = 0
    for index in range(len(words)):
        start, end, lead, price, sound, gap = words[index]
        while words[first, 1] < start - _AROUND:
            first += 1
        near_leads, near_steps = -lead, start - end
        for near in words[first:]:
            if near[0] >= end + _AROUND:
                break
            near_leads, near_steps = near_leads + near[2], near_steps + near[1] - near[0]
        row = (
            math.asinh(lead / 4),
            math.asinh((lead - price) / 4),
            math.log(end - start),
            math.asinh(sound / 4),
            math.log1p(gap / (end - start) * 2),
            math.log1p(gap / max(sound, 1) * 2),
            math.log1p(_overlap(others, start - _BESIDE, end + _BESIDE)),
            math.log1p(_overlap(others, start - _NEARBY, end + _NEARBY)),
            math.log1p(_overlap(others, start - _AROUND, end + _AROUND)),
            math.log1p((run_leads[runs[index]] - max(lead, 0)) / 4),
            math.asinh(near_leads / 4),
            math.log1p(near_steps / 4),
        )
        for place, clue in enumerate(row):
            clues[index, place] = clue
    return clues


@compiled()
def _overlap(spans: Floats, start: float, end: float) -> float:
    """How much of the sorted `spans` lies between `start` and `end`."""
    total = 0.0
    for span in spans[np.searchsorted(spans[:, 1], start) :]:
        if span[0] >= end:
            break
        total += min(span[1], end) - max(span[0], start)
    return total


def match_clues(words: Sequence[Found], rivals: Rivals | None, silence: Floats, in_slots: Sequence[int]) -> Floats:
    """`silence` is the running sum of its score. Where it falls in a pause, speech is unexplained.

    The words whose places are `in_slots` are judged apart too: a misfit there changes the meaning.
    """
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
    slots = np.array(in_slots, int)
    in_slot = shortfalls[slots] / 4, shortfalls[slots] / lengths[slots] * 2, gaps[slots] / 4, -leads[slots] / 2
    meant = len(slots) > 0, *np.max(in_slot, axis=1, initial=0)
    return np.hstack((np.arcsinh(signed), np.log1p((*misfits, *doubts, *strays, *meant)), np.log(sizes), rivalry))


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
