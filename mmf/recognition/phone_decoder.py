"""Decodes with the speech network: typed words by their phones, and trained words by states of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mmf.audio import Source, resample
from mmf.audio.pieces import at_least_shortest
from mmf.database import Database
from mmf.database.speech_network import Calibration, NetworkStream, SpeechNetwork
from mmf.frontend import FrontEnd
from mmf.hmm.phones import EDGE, PHONE_NUMBERS, SILENCE, halves
from mmf.hmm.search import Trace
from mmf.hmm.search_graph import NO_LABEL, Chain, Moves, spell_out
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon, Phones
from mmf.observation import observe
from mmf.recognition.confidence import Found, Rivals, chance, log_odds, logistic, match_clues, word_clues
from mmf.recognition.decoder import Decoder, SpeltGraph, some_of
from mmf.recognition.densities import Evidence, ScoredFrames
from mmf.recognition.results import Word
from mmf.router import decide_route
from mmf.units import Floats, Hertz, Samples, Seconds

LIKELY = 0.5  # without a grammar, a word with less confidence is dropped
_LIKELY_WITHIN = 0.25  # between two likely words, where a wrong one is more often misheard than made up
_LONG_VOWELS = frozenset(("EY", "OW", "AY", "AW", "OY", "UW"))
_BEAM = 30
_BESIDE: Seconds = 0.3  # a longer pause ends a string
_MOST_UNBOUND = 30  # words: strings of many more would fit anything
_SURE_RIVAL = 3  # log odds, which no right string of digits reached on development data
_OTHER_ENTRY = 3  # nats, to begin a stretch of other speech


class PhoneDecoder(Decoder):
    def __init__(
        self, database: Database, front_end: FrontEnd, network: SpeechNetwork, insertion_penalty: float | None = None
    ) -> None:
        usual = self._calibration(network, network.trained is not None).insertion_penalty
        super().__init__(database, front_end, usual if insertion_penalty is None else insertion_penalty)
        self.network = network
        counts = network.trained.state_counts if network.trained else {}
        ends = network.other + 1 + np.cumsum([0, *counts.values()])
        self._trained = {word: tuple(range(*ends[index : index + 2])) for index, word in enumerate(counts)}
        optional = np.isin(np.arange(ends[-1]), network.half_states[:, 1])
        for states in self._trained.values():
            optional[list(states[1::2])] = True
        self._moves = Moves(np.zeros(ends[-1]), np.zeros(ends[-1]), optional)

    def weigh(self, samples: Samples, sample_rate: Hertz, start: Seconds = 0, *, describe: bool = True) -> Evidence:
        steps = NetworkStream(self.network, sample_rate).push(samples, last=True)
        frames = ScoredFrames.of_steps(steps.scores)
        frames = replace(frames, starts=frames.starts + start) if start else frames
        return self.described(frames, samples, sample_rate) if describe else Evidence(frames=frames)

    def described(self, frames: ScoredFrames, samples: Samples, sample_rate: Hertz) -> Evidence:
        settings = self.database.features
        observation = observe(resample(samples, sample_rate, settings.sample_rate), settings)
        environment = self.front_end.describe(observation, [samples], sample_rate)
        return Evidence(*decide_route(environment, self.database.conditions), frames)

    def weigh_long(self, source: Source) -> Iterator[Evidence]:
        stream, done, blocks = NetworkStream(self.network, source.sample_rate), 0, at_least_shortest(source)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            scores = stream.push(block, last=following is None).scores
            frames = ScoredFrames.of_steps(scores, done)
            yield Evidence(frames=frames) if done else self.described(frames, block, source.sample_rate)
            block, done = following, done + len(scores)

    @cached_property
    def loop(self) -> SpeltGraph:
        """A borrowed network knows none of the database's words, and only tells speech from silence."""
        words = self.database.words if self.database.network else ("a",)
        return self.spell(WordGraph.loop(words, 0), Lexicon(), among_talk=True)

    def free_words(self, evidence: Evidence) -> list[Word]:
        frames = evidence.frames
        traces = self.loop.search().advance(frames.log_likelihoods).finished() if frames else []
        return self.likely_words(traces[0], frames) if frames and traces else []

    def likely_words(self, trace: Trace, frames: ScoredFrames) -> list[Word]:
        words = self.words(trace, self.loop, frames)
        kept = [(word.confidence or 0) >= LIKELY for word in words]
        within = {
            place
            for place, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False), 1)
            if kept[place - 1] and kept[place + 1] and max(word.start - before.end, after.start - word.end) < _BESIDE
        }
        return [
            word
            for place, word in enumerate(words)
            if (word.confidence or 0) >= (_LIKELY_WITHIN if place in within else LIKELY)
        ]

    def spell(self, graph: WordGraph, lexicon: Lexicon, *, among_talk: bool = False) -> SpeltGraph:
        typed = lexicon.pronounce_all(word for word in graph.words if word not in self._trained)
        chains, prices = [], []
        for label, word in enumerate(graph.words):
            variants = typed[word].variants if word in typed else ()
            spellings = [self._states(phones) for phones in variants] or [self._trained[word]]
            chains += [Chain(label, states, self.insertion_penalty) for states in spellings]
            prices.append(min(map(self._price, variants), default=len(spellings[0])))
        trained, pauses = len(typed) < len(graph.words), [Chain(NO_LABEL, (SILENCE,))]
        stay = self._moves.stay.copy()
        if among_talk:
            stay[self.network.other] = -self._calibration(self.network, trained).other_cost
            pauses.append(Chain(len(graph.words), (self.network.other,), _OTHER_ENTRY))
        spelt = spell_out(graph, chains, pauses, self._moves._replace(stay=stay))
        bound = SpeltGraph(graph.words, spelt, _BEAM, prices)
        if among_talk or not 0 < len(graph.words) <= _MOST_UNBOUND:
            return bound
        loop = spell_out(WordGraph.loop(graph.words, 0), chains, pauses, self._moves)
        return replace(bound, unbound=replace(bound, graph=loop))

    @cached_property
    def named_states(self) -> list[tuple[str, Sequence[int]]]:
        """Those of each of the database's words, in its usual pronunciation, and then of `sil`."""
        typed = Lexicon().pronounce_all(word for word in self.database.words if word not in self._trained)
        usual = {word: self._states(each.variants[0]) for word, each in typed.items()} | self._trained
        return [*((word, usual[word]) for word in self.database.words), ("sil", (SILENCE,))]

    def doubts(self, words: Sequence[str], lexicon: Lexicon, *, rivals: bool) -> list[str]:
        typed = lexicon.pronounce_all(word for word in words if word not in self._trained)
        guessed = [f"{word} ({' '.join(each.variants[0])})" for word, each in typed.items() if each.guessed]
        alike = ["/".join(group) for group in lexicon.homophones(typed)] if rivals else []
        notes = {
            "guessed these pronunciations, which a lexicon can correct": guessed,
            "these words sound the same": alike,
        }
        return [f"{note}: {some_of(items)}" for note, items in notes.items() if items]

    def words(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames) -> list[Word]:
        if not (texts := spelt.texts(trace)):
            return []
        found = self._found(trace, spelt, frames)
        chances = logistic(self._log_odds(trace, spelt, found))
        return [
            Word(text, *frames.times(each.start, each.end), sure)
            for text, each, sure in zip(texts, found, chances.tolist(), strict=True)
        ]

    def match(self, trace: Trace, spelt: SpeltGraph, evidence: Evidence, in_slots: Sequence[int] = ()) -> float:
        if not trace.spans or evidence.frames is None:
            return 0.0
        weights = self._calibration(self.network, not self._trained.keys().isdisjoint(spelt.texts(trace))).match_weights
        clues, rivals = self._match_evidence(trace, spelt, evidence.frames, in_slots)
        match = float(chance(clues, weights))
        # Confidence is calibrated on the database's own words, so one that is sure and left out rules the match out.
        if rivals and rivals.log_odds > _SURE_RIVAL and set(spelt.words) <= set(self.database.words):
            return min(match, float(logistic(np.array(-rivals.log_odds))))
        return match

    def _log_odds(self, trace: Trace, spelt: SpeltGraph, found: Sequence[Found]) -> Floats:
        """Typed words keep the network's own calibration beside trained ones."""
        clues = self._word_clues(trace, spelt, found)
        odds = log_odds(clues, self.network.calibration.word_weights)[0]
        if not self.network.trained:
            return odds
        trained = [text in self._trained for text in spelt.texts(trace)]
        return np.where(trained, log_odds(clues, self.network.trained.calibration.word_weights)[0], odds)

    def word_clues(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames) -> Floats:
        return self._word_clues(trace, spelt, self._found(trace, spelt, frames))

    def _word_clues(self, trace: Trace, spelt: SpeltGraph, found: Sequence[Found]) -> Floats:
        return word_clues(found, [(span.start, span.end) for span in trace.spans if span.label == len(spelt.words)])

    def match_clues(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames, in_slots: Sequence[int]) -> Floats:
        return self._match_evidence(trace, spelt, frames, in_slots)[0]

    def _match_evidence(
        self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames, in_slots: Sequence[int]
    ) -> tuple[Floats, Rivals | None]:
        rivals = self._rivals(spelt.texts(trace), spelt.unbound, frames)
        silence = _running(frames.log_likelihoods[:, SILENCE])
        return match_clues(self._found(trace, spelt, frames), rivals, silence, in_slots), rivals

    def _rivals(self, said: Sequence[str], unbound: SpeltGraph | None, frames: ScoredFrames) -> Rivals | None:
        if not unbound or not (traces := unbound.search().advance(frames.log_likelihoods).finished()):
            return None
        from rapidfuzz.distance import Indel  # slow to import, and only small grammars need it

        found = self._found(traces[0], unbound, frames)
        odds = self._log_odds(traces[0], unbound, found)
        lacking = [each.src_pos for each in Indel.editops(unbound.texts(traces[0]), said) if each.tag == "delete"]
        return Rivals(sum(each.sound for each in found), odds[lacking].max(initial=0))

    def has_speech(self, frames: ScoredFrames) -> bool:
        """Whether any phone ever beats silence: a faint word may not do so by enough to lead the best path."""
        return bool((self._best(frames) > frames.log_likelihoods[:, SILENCE]).any())

    def searchable(self, frames: ScoredFrames) -> Floats:
        return frames.log_likelihoods

    def kept(self, frames: ScoredFrames) -> ScoredFrames:
        return replace(
            frames, log_likelihoods=np.column_stack((frames.log_likelihoods[:, SILENCE], self._best(frames)))
        )

    def _best(self, frames: ScoredFrames) -> Floats:
        return frames.log_likelihoods[:, : self.network.other].max(axis=1)

    def _found(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames) -> list[Found]:
        silence, best = _running(frames.log_likelihoods[:, SILENCE]), _running(self._best(frames))
        return [
            Found(
                start,
                end,
                lead := left - entered + self.insertion_penalty,
                spelt.prices[label],
                lead - silence[end] + silence[start],
                0 if spelt.words[label] in self._trained else max(best[end] - best[start] - lead, 0),
            )
            for label, start, end, entered, left in trace.spans
            if label < len(spelt.words)
        ]

    def _states(self, phones: Phones) -> tuple[int, ...]:
        """A long vowel's first half is repeated, or a word such as "oh" would fit into any one step."""
        states: list[int] = []
        for phone, (first, second) in zip(
            phones, self.network.half_states.ravel()[halves(phones)].tolist(), strict=True
        ):
            states += [first] * (1 if phone not in _LONG_VOWELS else 2 if len(phones) > 1 else 3) + [second]
        return tuple(states)

    def _price(self, phones: Phones) -> float:
        numbers = [EDGE, *(PHONE_NUMBERS[phone] for phone in phones), EDGE]
        return -float(self.network.loop_tables[1][numbers[:-1], numbers[1:]].sum())

    @staticmethod
    def _calibration(network: SpeechNetwork, trained: bool) -> Calibration:
        return network.trained.calibration if trained and network.trained else network.calibration


def _running(scores: Floats) -> Floats:
    return np.append(0, np.cumsum(scores, dtype=float))
