"""Decodes with whole-word models: the Gaussian sets, or the network of a version 1 database."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mmf.audio import Source, resample
from mmf.audio.pieces import at_least_shortest, split_at_pauses
from mmf.database import Condition, Database
from mmf.errors import DataError
from mmf.frontend import FrontEnd
from mmf.hmm import Path, viterbi, word_loop
from mmf.hmm.model_set import ADVANCE, STAY
from mmf.hmm.network import path_of_loop
from mmf.hmm.search import Trace
from mmf.hmm.search_graph import NO_LABEL, Chain, Moves, spell_out
from mmf.hmm.word_graph import WordGraph
from mmf.lexicon import Lexicon, split_words
from mmf.methods import Method
from mmf.observation import observe
from mmf.recognition import state_confidence as belief
from mmf.recognition.decoder import Decoder, SpeltGraph, some_of
from mmf.recognition.densities import Evidence, ScoredFrames, WordStateDensity
from mmf.recognition.phone_decoder import PhoneDecoder
from mmf.recognition.results import Word
from mmf.router import decide_route
from mmf.units import Decibels, Floats, Hertz, Samples, Seconds

_BEAM = 600
_OTHER_COST, _OTHER_ENTRY = 3.5, 50  # nats a frame below the best state, and to begin a stretch of other speech
_NETWORK_NATS, _GAUSSIAN_NATS = 15, 35  # trailing the free loop by so much divides the match by e
_UNLIKE = 0.1


class WordDecoder(Decoder):
    """The database's speech network, if it has one, judges matches. If `wary`, speech unlike the words gives none."""

    def __init__(
        self, database: Database, front_end: FrontEnd, method: Method, insertion_penalty: float, *, wary: bool
    ) -> None:
        super().__init__(database, front_end, insertion_penalty)
        self._method, self._wary, self._density = method, wary, WordStateDensity(database, method)
        self._topology = database.multi_style.topology
        self._loop = word_loop(self._topology)
        self._weights: dict[tuple[Condition | None, float], Floats] = {}
        self._stored = {" ".join(split_words(word)): word for word in database.words}  # by how they may be typed
        self._stored |= {word: word for word in database.words}
        self._judge = database.network and PhoneDecoder(database, front_end, database.network)

    def weigh(
        self,
        samples: Samples,
        sample_rate: Hertz,
        start: Seconds = 0,
        *,
        describe: bool = True,
        noise: str | None = None,
        snr_db: Decibels | None = None,
    ) -> Evidence:
        """A known `noise` or `snr_db` replaces its estimate."""
        settings, preprocessing = self.database.features, self.database.preprocessing
        narrow = resample(samples, sample_rate, settings.sample_rate)
        observation = observe(narrow, settings)
        environment = self.front_end.describe(observation, [samples], sample_rate)
        if noise is not None:
            environment = replace(environment, noise=noise)
        if snr_db is not None:
            environment = replace(environment, snr_db=snr_db)
        environment, condition = decide_route(environment, self.database.conditions, any_noise=True)
        condition = condition if self._method.weight else None
        if preprocessing:
            observation = observe(narrow, settings, preprocessing)
        if observation is None or not observation.activity.has_speech:
            return Evidence(environment, condition)
        frames = self._density(observation, condition, start)
        return Evidence(environment, condition, frames, observation, (samples, sample_rate))

    def weigh_long(self, source: Source) -> Iterator[Evidence]:
        for start, samples in split_at_pauses(at_least_shortest(source), source.sample_rate):
            yield self.weigh(samples, source.sample_rate, start)

    def free_words(self, evidence: Evidence, insertion_penalty: float | None = None) -> list[Word]:
        frames, penalty = evidence.frames, self.insertion_penalty if insertion_penalty is None else insertion_penalty
        if frames is None or (path := self._free_path(frames, evidence.model_set, penalty)) is None:
            return []
        words = [self._word(text, text, first, end, frames) for text, first, end in path.words]
        if frames.log_posteriors is not None:
            chances = [word.confidence or 0 for word in words]
            return words if belief.credible(chances, evidence.environment.snr_db) else []
        return [] if words and self._wary and self._gaussian_likeness(path, frames) < _UNLIKE else words

    def spell(self, graph: WordGraph, lexicon: Lexicon, *, among_talk: bool = False) -> SpeltGraph:
        topology, transitions = self._topology, self.database.multi_style.transitions
        self._check_known(graph.words)
        chains = [
            Chain(label, tuple(topology.word_states[self._stored[word]]), self.insertion_penalty)
            for label, word in enumerate(graph.words)
        ]
        first, middle, last = topology.silence_states
        pauses = [Chain(NO_LABEL, states) for states in ((first, middle, last), (first, last), (middle,))]
        if among_talk:
            pauses.append(Chain(len(graph.words), (topology.states,), _OTHER_ENTRY))
        moves = np.log(transitions[: topology.states].clip(1e-9))
        stay, leave = (np.append(moves[:, move], 0) for move in (STAY, ADVANCE))
        spelt = spell_out(graph, chains, pauses, Moves(stay, leave, np.zeros(len(stay), bool)))
        return SpeltGraph(graph.words, spelt, _BEAM)

    def words(self, trace: Trace, spelt: SpeltGraph, frames: ScoredFrames) -> list[Word]:
        spans = (span for span in trace.spans if span.label < len(spelt.words))
        return [
            self._word(text, self._stored[text], span.start, span.end, frames)
            for text, span in zip(spelt.texts(trace), spans, strict=True)
        ]

    def match(self, trace: Trace, spelt: SpeltGraph, evidence: Evidence, in_slots: Sequence[int] = ()) -> float:
        said, frames = [self._stored[text] for text in spelt.texts(trace)], evidence.frames
        if not said or frames is None or evidence.audio is None:
            return 0.0
        if self._judge:
            return _judged(self._judge, said, in_slots, *evidence.audio)
        network = path_of_loop(self._topology, said)
        weights = network.weights(self._transitions(evidence.model_set), self.insertion_penalty)
        path = viterbi(network, weights, frames.log_likelihoods)
        if path is None or (free := self._free_path(frames, evidence.model_set, self.insertion_penalty)) is None:
            return 0.0
        lag = max(free.log_probability - path.log_probability, 0)
        against_others = math.exp(-lag / (_GAUSSIAN_NATS if frames.log_posteriors is None else _NETWORK_NATS))
        return against_others * self._likeness(path, frames, evidence)

    def searchable(self, frames: ScoredFrames) -> Floats:
        return np.column_stack((frames.log_likelihoods, frames.log_likelihoods.max(axis=1) - _OTHER_COST))

    def kept(self, frames: ScoredFrames) -> ScoredFrames:
        return replace(frames, log_likelihoods=frames.log_likelihoods[:, :0].copy())

    def _check_known(self, words: Sequence[str]) -> None:
        if unknown := [repr(word) for word in words if word not in self._stored]:
            advice = "only the method `best` takes" if self.database.network else "this database has no phones for"
            known = some_of(self._topology.words)
            raise DataError(f"the models have no word {some_of(unknown)}: they know {known}, and {advice} typed words")

    def _word(self, text: str, stored: str, first: int, end: int, frames: ScoredFrames) -> Word:
        if frames.log_posteriors is None:
            return Word(text, *frames.times(first, end))
        first, end = belief.without_silence(frames.log_posteriors, first, end)
        sureness = belief.word_confidence(frames.log_posteriors, self._topology.word_states[stored], first, end)
        return Word(text, *frames.times(first, end), sureness)

    def _free_path(self, frames: ScoredFrames, condition: Condition | None, penalty: float) -> Path | None:
        if (condition, penalty) not in self._weights:
            self._weights[condition, penalty] = self._loop.weights(self._transitions(condition), penalty)
        return viterbi(self._loop, self._weights[condition, penalty], frames.log_likelihoods)

    def _transitions(self, condition: Condition | None) -> Floats:
        return (self.database.sets[condition].model if condition else self.database.multi_style).transitions

    def _likeness(self, path: Path, frames: ScoredFrames, evidence: Evidence) -> float:
        """How like its words the audio is, from 0 to 1. A version 1 network judges this for every method."""
        snr_db, log_posteriors = evidence.environment.snr_db, frames.log_posteriors
        if log_posteriors is None and self.database.state_network and evidence.observation:
            log_posteriors = self.database.state_network.log_posteriors(evidence.observation)
        if log_posteriors is None:
            return belief.above_noise(snr_db) * self._gaussian_likeness(path, frames)
        frames = replace(frames, log_posteriors=log_posteriors)
        chances = [self._word(text, text, first, end, frames).confidence or 0 for text, first, end in path.words]
        spoken = sum(end - first for _, first, end in path.words)
        return belief.network_likeness(log_posteriors, chances, spoken, snr_db)

    def _gaussian_likeness(self, path: Path, frames: ScoredFrames) -> float:
        in_words = path.states < self._topology.silence_states.start
        return belief.gaussian_likeness(frames.log_likelihoods[in_words], path.states[in_words])


def _judged(
    judge: PhoneDecoder, said: Sequence[str], in_slots: Sequence[int], samples: Samples, sample_rate: Hertz
) -> float:
    """The network's match for just these words."""
    heard, alone = judge.weigh(samples, sample_rate, describe=False), judge.spell(WordGraph.sequence(said), Lexicon())
    traces = alone.search(wide=True).advance(heard.frames.log_likelihoods).finished() if heard.frames else []
    return judge.match(traces[0], replace(alone, unbound=judge.loop), heard, in_slots) if traces else 0.0
