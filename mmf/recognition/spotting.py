"""A quick first pass that finds where the utterances are.

Energy cannot tell speech from a crowd or a passing car, so the multi-style density decodes the audio, and an
utterance is a run of its words without a pause.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mmf.audio import resample
from mmf.database import Database
from mmf.hmm import viterbi, word_loop
from mmf.hmm.model_set import SILENCE_STATES
from mmf.methods import StateScorer, find_method
from mmf.observation import Observation, observe
from mmf.recognition.words import ScoredFrames, Word
from mmf.units import Floats, Hertz, Samples, Seconds

_DOUBTFUL = 0.3  # a word with less confidence neither begins nor ends an utterance
_ONSET: Seconds = 0.15
_ONSET_STEPS = 3
_ABOVE_NOISE, _BELOW_SPEECH, _LOUD_FRAMES = 3.5, 0.03, 5  # two ratios of power, and how often a word must pass both
_FADE: Seconds = 0.15  # how far a word may reach beyond its loud part


class Spotter:
    def __init__(self, database: Database) -> None:
        method, model = find_method("best", database), database.multi_style
        self._database, self._scorer = database, StateScorer(database, method)
        self._network = word_loop(model.topology)
        self._weights = self._network.weights(model.transitions, method.insertion_penalty)

    def __call__(self, samples: Samples, sample_rate: Hertz, start: Seconds) -> tuple[list[Word], bool]:
        """The words in mono samples that began at `start`, and whether another seems to be beginning at their end."""
        settings = self._database.features
        narrow = resample(samples, sample_rate, settings.sample_rate)
        observation = observe(narrow, settings, self._database.preprocessing)
        if observation is None or not observation.activity.has_speech:
            return [], False
        frames = ScoredFrames.place(observation, self._scorer(observation, None), start)
        words = frames.words(viterbi(self._network, self._weights, frames.log_likelihoods), self._network.topology)
        if (last := frames.between(start + len(samples) / sample_rate - _ONSET).log_posteriors) is None:
            return _standing_out(words, frames.starts, observation), False
        silence = np.exp(last[-1 - SILENCE_STATES : -1]).sum(axis=0)
        return words, bool(np.count_nonzero(silence < 0.5) >= _ONSET_STEPS)


def _standing_out(words: Sequence[Word], starts: Floats, observation: Observation) -> list[Word]:
    """Gaussians give no confidence and find words in any noise, so keep those that rise well above it."""
    power, activity, kept = observation.bands.telephone_power, observation.activity, []
    least = max(activity.noise_power * _ABOVE_NOISE, activity.speech_power * _BELOW_SPEECH)
    for word in words:
        inside = (starts >= word.start) & (starts < word.end)
        if len(loud := starts[inside & (power > least)]) >= _LOUD_FRAMES:
            start, end = max(word.start, float(loud[0]) - _FADE), min(word.end, float(loud[-1]) + _FADE)
            kept.append(Word(word.text, round(start, 3), round(end, 3)))
    return kept


def utterances(words: Sequence[Word], pause_after: Callable[[Sequence[Word]], Seconds]) -> Iterator[list[Word]]:
    """Split at the pauses, whose length may depend on the words so far."""
    run: list[Word] = []
    for word in words:
        if run and word.start - run[-1].end >= pause_after(sure := _without_doubtful_end(run)):
            yield sure
            run = []
        if run or _is_sure(word):
            run.append(word)
    if run:
        yield _without_doubtful_end(run)


def _without_doubtful_end(run: list[Word]) -> list[Word]:
    return run[: 1 + max(index for index, word in enumerate(run) if _is_sure(word))]


def _is_sure(word: Word) -> bool:
    return word.confidence is None or word.confidence >= _DOUBTFUL
