"""Words with their times, read off the best path through scored frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mmf.database.neural_density import FRAMES_A_STEP
from mmf.hmm import Path, Topology
from mmf.methods import StateScores
from mmf.observation import Observation
from mmf.recognition.confidence import without_silence, word_confidence
from mmf.units import Floats, Seconds


class Word(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float | None = None  # the chance that it is right; only `best` gives one


@dataclass(frozen=True, eq=False)
class ScoredFrames:
    """State scores, and where in the audio they lie."""

    starts: Floats  # in seconds; they jump over digital silence
    hop: Seconds
    log_likelihoods: Floats  # (frames, states)
    log_posteriors: Floats | None  # (classes, steps), from a network

    @classmethod
    def place(cls, observation: Observation, scores: StateScores, start: Seconds = 0) -> Self:
        """For audio that began at `start`."""
        hop = observation.settings.hop_seconds
        # A frame stands for the hop at its centre, which begins about one hop in.
        return cls(start + hop * (observation.frames + 1), hop, scores.log_likelihoods, scores.log_posteriors)

    def __len__(self) -> int:
        return len(self.starts)

    def between(self, start: Seconds, end: Seconds = np.inf) -> "ScoredFrames":
        """Cut at whole steps of the network, so that parts can be joined again."""
        first, last = (-(-np.searchsorted(self.starts, (start, end)) // FRAMES_A_STEP)).tolist()
        frames = slice(first * FRAMES_A_STEP, last * FRAMES_A_STEP)
        log_posteriors = None if self.log_posteriors is None else self.log_posteriors[:, first:last]
        return ScoredFrames(self.starts[frames], self.hop, self.log_likelihoods[frames].copy("K"), log_posteriors)

    def followed_by(self, later: Self) -> "ScoredFrames":
        steps = len(self) // FRAMES_A_STEP
        frames, log_posteriors = slice(steps * FRAMES_A_STEP), None
        if self.log_posteriors is not None and later.log_posteriors is not None:
            log_posteriors = np.hstack((self.log_posteriors[:, :steps], later.log_posteriors))
        log_likelihoods = np.hstack((self.log_likelihoods[frames].T, later.log_likelihoods.T)).T
        return ScoredFrames(np.append(self.starts[frames], later.starts), self.hop, log_likelihoods, log_posteriors)

    def words(self, path: Path | None, topology: Topology) -> list[Word]:
        words = []
        for text, first, end in path.words if path else ():
            confidence = None
            if self.log_posteriors is not None:
                first, end = without_silence(self.log_posteriors, first, end)
                confidence = word_confidence(self.log_posteriors, topology.word_states[text], first, end)
            start, stop = float(self.starts[first]), float(self.starts[end - 1]) + self.hop
            words.append(Word(text, round(start, 3), round(stop, 3), confidence))
        return words


def texts(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.text for word in words)


def confidences(words: Sequence[Word]) -> list[float]:
    return [word.confidence or 0 for word in words]
