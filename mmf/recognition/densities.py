"""The ways of filling the decoder's matrix of state log-likelihoods."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mmf.adaptation import Jacobian, interpolate
from mmf.database import Condition, Database
from mmf.features.gaussians import GaussianMixtures, interpolated_log_likelihoods
from mmf.features.views import FIRST_STEP, STEP
from mmf.frontend import Environment
from mmf.methods import Method
from mmf.observation import Observation
from mmf.recognition.results import Result, Word
from mmf.units import Floats, Hertz, Samples, Seconds


@dataclass(frozen=True, eq=False)
class ScoredFrames:
    """State scores, and where in the audio they lie."""

    starts: Floats  # in seconds; they may jump over digital silence
    hop: Seconds
    log_likelihoods: Floats  # (frames, states)
    log_posteriors: Floats | None = None  # (classes, steps), from a version 1 network

    def __len__(self) -> int:
        return len(self.starts)

    @classmethod
    def of_steps(cls, scores: Floats, first: int = 0) -> Self:
        return cls(FIRST_STEP + STEP * np.arange(first, first + len(scores)), STEP, scores)

    def times(self, first: int, end: int) -> tuple[Seconds, Seconds]:
        return round(float(self.starts[first]), 3), round(float(self.starts[end - 1]) + self.hop, 3)


class Evidence(NamedTuple):
    """A piece of audio, scored and ready to decode. Without speech it may have no frames."""

    environment: Environment = Environment()
    model_set: Condition | None = None
    frames: ScoredFrames | None = None
    observation: Observation | None = None
    audio: tuple[Samples, Hertz] | None = None

    def result(self, words: Iterable[Word]) -> Result:
        return Result(tuple(words), environment=self.environment, model_set=self.model_set)


class WordStateDensity:
    """Scores whole words' states: select, adapt, interpolate."""

    def __init__(self, database: Database, method: Method) -> None:
        self._database, self._method = database, method
        self._network = database.state_network if method.neural else None
        self._jacobians: dict[Condition, Jacobian] = {}

    def __call__(self, observation: Observation, condition: Condition | None, start: Seconds = 0) -> ScoredFrames:
        """With no `condition`, the multi-style density stands alone."""
        weight, hop = self._method.weight if condition else 0, observation.settings.hop_seconds
        starts = start + hop * (observation.frames + 1)  # a frame stands for the hop at its centre, about one hop in
        if self._network is None:
            multi_style = self._database.multi_style.densities
            selected = self._selected(observation, condition) if condition else multi_style
            scores = interpolated_log_likelihoods(selected, multi_style, weight, observation.features)
            return ScoredFrames(starts, hop, scores)
        noise = condition.noise if condition and weight and condition.noise in self._network.specialists else None
        log_posteriors = self._network.log_posteriors(observation, noise)
        if noise and weight < 1:
            log_posteriors = interpolate(log_posteriors, self._network.log_posteriors(observation), weight)
        return ScoredFrames(starts, hop, self._network.log_likelihoods(log_posteriors, len(starts)), log_posteriors)

    def _selected(self, observation: Observation, condition: Condition) -> GaussianMixtures:
        noisy = self._database.sets[condition]
        if not self._method.adaptation:
            return noisy.model.densities
        if condition not in self._jacobians:
            self._jacobians[condition] = Jacobian(noisy.model.densities, noisy.noise_cepstrum, self._database.features)
        return self._jacobians[condition].adapt(
            observation.noise_cepstrum, zero_level=self._method.adaptation == "zjac"
        )
