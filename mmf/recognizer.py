"""Audio in, words out: estimate the environment, score the states, decode."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from mmf.audio import AudioInput, open_audio, resample
from mmf.audio.pieces import at_least_shortest, split_at_pauses
from mmf.confidence import credible, without_silence, word_confidence
from mmf.database import Condition, Database
from mmf.errors import SettingError
from mmf.frontend import Environment, FrontEnd
from mmf.hmm import viterbi, word_loop
from mmf.methods import StateScorer, StateScores, find_method
from mmf.observation import Observation, observe
from mmf.storage import PathLike
from mmf.units import Decibels, Floats, Hertz, Samples, Seconds


class Word(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float | None = None  # the chance that it is right; only `best` gives one


@dataclass(frozen=True)
class Result:
    """For audio long enough to be cut into pieces, the environment is that of the piece with the most words."""

    words: tuple[Word, ...]
    environment: Environment
    model_set: Condition | None

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


class Evidence(NamedTuple):
    """A piece of audio, scored and ready to decode. Without speech it has no scores."""

    environment: Environment
    model_set: Condition | None
    observation: Observation | None = None
    scores: StateScores | None = None


class Recognizer:
    """`method` is a key of `mmf.methods.METHODS`; the other settings default to that method's own."""

    def __init__(
        self,
        database: Database,
        method: str = "best",
        *,
        snr_estimator: str | None = None,
        interpolation_weight: float | None = None,
        insertion_penalty: float | None = None,
    ) -> None:
        self.database, self._method = database, find_method(method, database)
        if interpolation_weight is not None:
            self._method = replace(self._method, weight=interpolation_weight)
        self.insertion_penalty = self._method.insertion_penalty if insertion_penalty is None else insertion_penalty
        if not abs(self.insertion_penalty) < 1e6:
            raise SettingError(f"the insertion penalty must be a number of ordinary size, got {insertion_penalty}")
        self.front_end = FrontEnd(database, snr_estimator=snr_estimator or self._method.snr_estimator)
        self._scorer = StateScorer(database, self._method)
        self._network = word_loop(database.multi_style.topology)
        self._weights: dict[tuple[Condition | None, float], Floats] = {}

    @classmethod
    def load(cls, folder: PathLike | None = None, method: str = "best", **settings: Any) -> Self:
        """Use the database in `folder`; by default, the bundled digits."""
        return cls(Database.load(folder), method, **settings)

    def recognize(self, audio: AudioInput, sample_rate: Hertz | None = None) -> Result:
        """`audio` is a path, or an array with its `sample_rate`."""
        source = open_audio(audio, sample_rate)
        words: list[Word] = []
        most, fullest = -1, Evidence(Environment(), None)
        for start, samples in split_at_pauses(at_least_shortest(source), source.sample_rate):
            evidence = self.weigh(samples, source.sample_rate)
            found = self.decode(evidence, start=start)
            words += found
            if len(found) > most:
                most, fullest = len(found), evidence
        return Result(tuple(words), fullest.environment, fullest.model_set)

    def weigh(
        self, samples: Samples, sample_rate: Hertz, noise: str | None = None, snr_db: Decibels | None = None
    ) -> Evidence:
        """Score mono float32 samples. A known `noise` or `snr_db` replaces its estimate."""
        settings, preprocessing = self.database.features, self.database.preprocessing
        narrow = resample(samples, sample_rate, settings.sample_rate)
        observation = observe(narrow, settings)
        environment = self.front_end.describe(observation, [samples], sample_rate)
        if noise is not None:
            environment = replace(environment, noise=noise)
        if snr_db is not None:
            environment = replace(environment, snr_db=snr_db)
        condition = self.front_end.select(environment) if self._method.weight else None
        if preprocessing:
            observation = observe(narrow, settings, preprocessing)
        if observation is None or not observation.activity.has_speech:
            return Evidence(environment, condition)
        return Evidence(environment, condition, observation, self._scorer(observation, condition))

    def decode(self, evidence: Evidence, insertion_penalty: float | None = None, start: Seconds = 0) -> list[Word]:
        """Word times count from `start`."""
        if evidence.observation is None or evidence.scores is None:
            return []
        penalty = self.insertion_penalty if insertion_penalty is None else insertion_penalty
        log_likelihoods, log_posteriors = evidence.scores
        path = viterbi(self._network, self._arc_weights(evidence.model_set, penalty), log_likelihoods)
        frames, hop, words = evidence.observation.frames, self.database.features.hop_seconds, []
        for text, first, end in path.words if path else ():
            confidence = None
            if log_posteriors is not None:
                first, end = without_silence(log_posteriors, first, end)
                confidence = word_confidence(log_posteriors, self._network.topology.word_states[text], first, end)
            # A frame stands for the hop at its centre, which begins about one hop in.
            times = (round(start + hop * int(hops), 3) for hops in (frames[first] + 1, frames[end - 1] + 2))
            words.append(Word(text, next(times), next(times), confidence))
        confidences = [word.confidence or 0 for word in words]
        return words if log_posteriors is None or credible(confidences, evidence.environment.snr_db) else []

    def _arc_weights(self, condition: Condition | None, penalty: float) -> Floats:
        if (condition, penalty) not in self._weights:
            model = self.database.sets[condition].model if condition else self.database.multi_style
            self._weights[condition, penalty] = self._network.weights(model.transitions, penalty)
        return self._weights[condition, penalty]
