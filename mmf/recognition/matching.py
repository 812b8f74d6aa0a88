"""Finds a grammar's best fit to an utterance, and judges whether that is what was said.

The match is a product of two doubts: whether other words of the vocabulary fit better, by a likelihood ratio
against the free loop, and whether the sound is words of the vocabulary at all.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from mmf.database import Database
from mmf.database.neural_density import FRAMES_A_STEP
from mmf.errors import SettingError
from mmf.hmm import Path, viterbi, word_loop, word_sequence
from mmf.hmm.phrase_search import PhraseSearch
from mmf.recognition.confidence import credible
from mmf.recognition.grammars import Grammar, check_known
from mmf.recognition.recognizer import Evidence
from mmf.recognition.words import ScoredFrames, Word, confidences
from mmf.units import Decibels, Floats

MOST_STATES = 20_000  # of all the words, times the length: this bounds the decoder's memory
# Chosen on the development split. Gaussians overstate their evidence more than the network does.
_NETWORK_NATS, _GAUSSIAN_NATS = 15, 35  # a likelihood ratio this large divides the match by e
_OTHER_SPEECH_POWER = 3
_USUAL_SHORTFALL, _SHORTFALL_SPREAD = 3.25, 0.25  # in nats a frame, of a word's own states below the best state
_SNR_SPREAD: Decibels = 1.5


class Matcher:
    def __init__(self, grammar: Grammar, database: Database) -> None:
        self._grammar, self._neural = grammar, database.neural
        self._topology = topology = database.multi_style.topology
        self._loop = word_loop(topology)
        self._search: PhraseSearch | None = None
        if grammar.phrases is not None:
            check_known(chain.from_iterable(grammar.phrases), topology.words)
            self._search = PhraseSearch(topology, grammar.phrases)
            return
        words, slots = grammar.words or topology.words, grammar.most or grammar.least
        check_known(words, topology.words)
        if slots > (longest := MOST_STATES // sum(len(topology.word_states[word]) for word in words)):
            raise SettingError(f"a length of {slots} is over the limit of {longest} for these {len(words)} words")
        self._network = word_sequence(topology, [words] * slots, grammar.least, () if grammar.most else words)

    def __call__(
        self, evidence: Evidence, frames: ScoredFrames, transitions: Floats, penalty: float
    ) -> tuple[list[Word], float]:
        """The words, or none if they are rejected, and the match. `frames` are all of the evidence's."""
        nats, threshold = _GAUSSIAN_NATS if frames.log_posteriors is None else _NETWORK_NATS, self._grammar.threshold
        if (free := viterbi(self._loop, self._loop.weights(transitions, penalty), frames.log_likelihoods)) is None:
            return [], 0.0
        path: Path | None = free
        if not self._grammar.allows(tuple(word for word, _, _ in free.words)):
            hopeless = free.log_probability + nats * math.log(min(threshold, 1e-3)) if threshold else -math.inf
            path = self._best_path(frames, transitions, penalty, hopeless)
        if path is None:
            return [], 0.0
        against_others = math.exp(min(path.log_probability - free.log_probability, 0) / nats)
        match = against_others * self._likeness(evidence, frames, path)
        return frames.words(path, self._topology) if match >= threshold else [], match

    def _best_path(self, frames: ScoredFrames, transitions: Floats, penalty: float, floor: float) -> Path | None:
        if self._search is None:
            network = self._network
        elif phrase := self._search.best(transitions, penalty, frames.log_likelihoods, floor):
            network = word_sequence(self._topology, [[word] for word in phrase])
        else:
            return None
        return viterbi(network, network.weights(transitions, penalty), frames.log_likelihoods)

    def _likeness(self, evidence: Evidence, frames: ScoredFrames, path: Path) -> float:
        """How like its words the audio is, from 0 to 1. A database's network judges this for every method."""
        snr_db, log_posteriors = evidence.environment.snr_db, frames.log_posteriors
        if log_posteriors is None and self._neural and evidence.observation:
            log_posteriors = self._neural.log_posteriors(evidence.observation)
        in_words = np.flatnonzero(path.states < self._topology.silence_states.start)
        if log_posteriors is None:
            scores = frames.log_likelihoods[in_words]
            shortfall = float(np.mean(scores.max(axis=1) - scores[np.arange(len(scores)), path.states[in_words]]))
            above_noise = 0.0 if snr_db is None else _logistic(snr_db / _SNR_SPREAD)
            return above_noise * _logistic((_USUAL_SHORTFALL - shortfall) / _SHORTFALL_SPREAD)
        chances = confidences(replace(frames, log_posteriors=log_posteriors).words(path, self._topology))
        other_speech = min(float(np.exp(log_posteriors[-1]).sum()) * FRAMES_A_STEP / len(in_words), 1)
        sureness = math.sqrt(min(chances) * sum(chances) / len(chances))  # one wrong word spoils a PIN
        return credible(chances, snr_db) * sureness * (1 - other_speech) ** _OTHER_SPEECH_POWER


@lru_cache(maxsize=8)
def matcher(grammar: Grammar, database: Database) -> Matcher:
    return Matcher(grammar, database)


def _logistic(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2
