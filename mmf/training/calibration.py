"""Fits the weights that turn a decoder's clues into chances, on speech that its models were not trained on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmf.recognition.decoder import SpeltGraph
from mmf.recognition.densities import ScoredFrames
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.units import Floats


class Attempt(NamedTuple):
    frames: ScoredFrames
    said: tuple[str, ...]  # none, for audio that must give no words
    spelt: SpeltGraph
    weight: float = 1


class Judged(NamedTuple):
    clues: Floats
    right: bool
    weight: float


def judge_words(decoder: PhoneDecoder, attempts: Iterable[Attempt]) -> list[Judged]:
    judged = []
    for frames, said, spelt, weight in attempts:
        for trace in spelt.search().advance(frames.log_likelihoods).finished():
            blocks = Levenshtein.opcodes(spelt.texts(trace), said)
            right = {index for each in blocks if each.tag == "equal" for index in range(each.src_start, each.src_end)}
            judged += [
                Judged(row, index in right, weight)
                for index, row in enumerate(decoder.word_clues(trace, spelt, frames))
            ]
    return judged


def judge_matches(decoder: PhoneDecoder, attempts: Iterable[Attempt]) -> list[Judged]:
    return [
        Judged(decoder.match_clues(trace, spelt, frames), spelt.texts(trace) == said, weight)
        for frames, said, spelt, weight in attempts
        for trace in spelt.search().advance(frames.log_likelihoods).finished()
        if trace.spans
    ]


def fit_weights(judged: list[Judged], usual: Floats, firmness: float) -> Floats:
    """A logistic regression, drawn towards the `usual` weights so that a few examples cannot lead it astray."""
    from scipy.optimize import minimize

    if not judged:
        return usual
    clues, right, shares = (np.array(column, float) for column in zip(*judged, strict=True))
    clues, pull = np.column_stack((clues, np.ones(len(clues)))), np.append(np.ones(len(usual) - 1), 0.05) * firmness

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, away = clues @ weights, weights - usual
        errors = (1 + np.tanh(odds / 2)) / 2 - right
        return shares @ (np.logaddexp(0, odds) - right * odds) + pull @ away**2 / 2, (
            shares * errors
        ) @ clues + pull * away

    return minimize(loss, usual, jac=True, method="BFGS").x
