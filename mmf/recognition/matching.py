"""Finds a grammar's best fits to an utterance, and judges whether that is what was said."""

import math
from dataclasses import replace

import numpy as np

from mmf.errors import SettingError
from mmf.hmm.search import Search, Trace
from mmf.recognition.decoder import Decoder
from mmf.recognition.densities import Evidence
from mmf.recognition.grammars import Grammar
from mmf.recognition.results import Hypothesis, Result

MOST_ALTERNATIVES = 100
_SPARE = 3  # more are judged than are asked for, since the match ranks them a little otherwise than the search
_SHARE_OF_BEAM = 1 / 8  # by which an alternative trails the first one, for its match to fall by e


class Matcher:
    def __init__(self, decoder: Decoder, grammar: Grammar) -> None:
        self.grammar, self._decoder = grammar, decoder
        self.spelt = decoder.spell(grammar.graph(decoder.database.words), grammar.lexicon)

    def __call__(self, evidence: Evidence, alternatives: int = 0, search: Search | None = None) -> Result:
        """`search` has been through all the evidence already, as a stream's has."""
        traces = self._traces(evidence, alternatives, search)
        best = self._hypothesis(traces[0], evidence) if traces else Hypothesis((), 0.0)
        fits = [best, *self._runners_up(traces[1:], evidence, 1 - (best.match or 0))] if traces else []
        if (best.match or 0) >= self.grammar.threshold:
            fits = fits[1:]
        else:
            best = Hypothesis((), best.match)
        others = tuple(fits[:alternatives])
        return Result(**vars(best), environment=evidence.environment, model_set=evidence.model_set, alternatives=others)

    def _traces(self, evidence: Evidence, alternatives: int, search: Search | None) -> list[Trace]:
        if evidence.frames is None:
            return []
        scores, spelt = self._decoder.searchable(evidence.frames), self.spelt
        traces = (search or spelt.search().advance(scores)).finished()
        if not traces and (alternatives or not self.grammar.threshold):  # the beam held no whole sentence
            traces = spelt.search(wide=True).advance(scores).finished()
        if traces and alternatives:
            others = spelt.search(apart=True).advance(scores).finished(alternatives + _SPARE)
            if len(others) <= alternatives:
                others = spelt.search(wide=True, apart=True).advance(scores).finished(alternatives + _SPARE)
            traces += [trace for trace in others if spelt.texts(trace) != spelt.texts(traces[0])]
        return traces

    def _runners_up(self, traces: list[Trace], evidence: Evidence, doubt: float) -> list[Hypothesis]:
        """They share the `doubt` that the best leaves. Their slots are not judged apart: that is where they differ."""
        fits = []
        for trace in traces:
            fit = self._hypothesis(trace, evidence, strict_slots=False)
            nearness = math.exp((trace.score - traces[0].score) / (_SHARE_OF_BEAM * self.spelt.beam))
            fits.append(replace(fit, match=doubt * nearness * (fit.match or 0)))
        return sorted(fits, key=lambda each: -(each.match or 0))

    def _hypothesis(self, trace: Trace, evidence: Evidence, *, strict_slots: bool = True) -> Hypothesis:
        words = self._decoder.words(trace, self.spelt, evidence.frames) if evidence.frames else []
        meaning = self.grammar.meaning(self.spelt.texts(trace))
        match = self._decoder.match(trace, self.spelt, evidence, meaning.in_slots if strict_slots else ())
        return Hypothesis(tuple(words), match, meaning.intent, meaning.slots, meaning.values)


def check_alternatives(count: int, grammar: Grammar | None) -> None:
    if not (isinstance(count, int | np.integer) and 0 <= count <= MOST_ALTERNATIVES):
        raise SettingError(f"alternatives must be a number from 0 to {MOST_ALTERNATIVES}, got {count!r}")
    if count and grammar is None:
        raise SettingError("alternatives need a grammar: `Grammar()`, or --length 1-, allows any of the words")
