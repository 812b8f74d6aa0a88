"""Fits the weights that turn a decoder's clues into chances, on speech that its models were not trained on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmf.database.speech_network import CLUE_UNITS
from mmf.recognition.confidence import log_odds, logistic
from mmf.recognition.decoder import SpeltGraph
from mmf.recognition.densities import ScoredFrames
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.units import Floats

_OFFSET_PULL = 0.05


class Attempt(NamedTuple):
    frames: ScoredFrames
    said: tuple[str, ...]  # none, for audio that must give no words
    spelt: SpeltGraph
    weight: float = 1
    misheard: float = 1  # times the weight, for a match with other words
    slot_words: Collection[str] = ()


class Judged(NamedTuple):
    clues: Floats
    right: bool
    weight: float


def judge_words(decoder: PhoneDecoder, attempts: Iterable[Attempt]) -> list[Judged]:
    judged = []
    for frames, said, spelt, weight, *_ in attempts:
        for trace in spelt.search().advance(frames.log_likelihoods).finished():
            blocks = Levenshtein.opcodes(spelt.texts(trace), said)
            right = {index for each in blocks if each.tag == "equal" for index in range(each.src_start, each.src_end)}
            judged += [
                Judged(row, index in right, weight)
                for index, row in enumerate(decoder.word_clues(trace, spelt, frames))
            ]
    return judged


def judge_matches(decoder: PhoneDecoder, attempts: Iterable[Attempt]) -> list[Judged]:
    judged = []
    for frames, said, spelt, weight, misheard, slot_words in attempts:
        for trace in spelt.search().advance(frames.log_likelihoods).finished():
            if trace.spans:
                in_slots = [place for place, word in enumerate(spelt.texts(trace)) if word in slot_words]
                clues, right = decoder.match_clues(trace, spelt, frames, in_slots), spelt.texts(trace) == said
                judged.append(Judged(clues, right, weight * (right or misheard)))
    return judged


def blank_weights(clues: int) -> Floats:
    """They give even odds. The units differ, or they would all learn the same."""
    weights = np.zeros((clues + 2, CLUE_UNITS + 1))
    weights[:-1, :-1] = np.random.default_rng(0).normal(0, 0.1, (clues + 1, CLUE_UNITS))
    return weights


def fit_weights(judged: list[Judged], usual: Floats, firmness: float) -> Floats:
    """They are drawn towards the `usual` weights, so that a few examples cannot lead them astray."""
    from scipy.optimize import minimize

    if not judged:
        return usual
    clues, right, shares = (np.array(column, float) for column in zip(*judged, strict=True))
    pull = np.full(usual.shape, float(firmness))
    pull[-2, -1] *= _OFFSET_PULL

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(usual.shape)
        (odds, units), away = log_odds(clues, weights), weights - usual
        errors = shares * (logistic(odds) - right)
        back = errors[:, None] * np.column_stack(((1 - units**2) * weights[-1, :-1], np.ones(len(units))))
        slopes = np.vstack((clues.T @ back, back.sum(axis=0), np.append(errors @ units, 0))) + pull * away
        return shares @ (np.logaddexp(0, odds) - right * odds) + (pull * away**2).sum() / 2, slopes.ravel()

    return minimize(loss, usual.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 600}).x.reshape(usual.shape)
