"""Audio in, words out: estimate the environment, score the states, decode."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from mmf.audio import AudioInput, open_audio, resample
from mmf.audio.pieces import LONGEST_PIECE, at_least_shortest, opening
from mmf.database import Condition, Database
from mmf.errors import AudioError, SettingError
from mmf.files.storage import PathLike
from mmf.frontend import Environment, FrontEnd
from mmf.hmm import viterbi, word_loop
from mmf.methods import StateScorer, StateScores, find_method
from mmf.observation import Observation, observe
from mmf.recognition.confidence import credible
from mmf.recognition.grammars import LONGEST_UTTERANCE, Grammar
from mmf.recognition.words import ScoredFrames, Word, confidences
from mmf.units import Decibels, Floats, Hertz, Samples, Seconds

if TYPE_CHECKING:
    from mmf.recognition.live import Listener
    from mmf.recognition.matching import Matcher


@dataclass(frozen=True)
class Result:
    """For long audio, the environment is that of the utterance with the most words."""

    words: tuple[Word, ...]
    environment: Environment
    model_set: Condition | None
    match: float | None = None  # under a grammar, from 0 to 1; below its threshold there are no words

    @property
    def rejected(self) -> bool:
        return self.match is not None and not self.words

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


class Evidence(NamedTuple):
    """A piece of audio, scored and ready to decode. Without speech it has no scores."""

    environment: Environment
    model_set: Condition | None
    observation: Observation | None = None
    scores: StateScores | None = None

    def frames(self, start: Seconds = 0) -> ScoredFrames | None:
        if self.observation is None or self.scores is None:
            return None
        return ScoredFrames.place(self.observation, self.scores, start)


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
        if not isinstance(database, Database):
            raise SettingError("a recognizer needs a database with words: this one was trained from noise alone")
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

    @property
    def neural(self) -> bool:
        """Whether a network scores the states, and so gives words a confidence."""
        return self._method.neural

    def recognize(
        self, audio: AudioInput, sample_rate: Hertz | None = None, *, grammar: Grammar | None = None
    ) -> Result:
        """`audio` is a path, or an array with its `sample_rate`. Under a `grammar` it is one utterance."""
        source = open_audio(audio, sample_rate)
        self.check(grammar)
        blocks, rate = at_least_shortest(source), source.sample_rate
        longest = round((LONGEST_UTTERANCE if grammar else LONGEST_PIECE) * rate)
        if len(samples := opening(blocks, longest)) <= longest:
            return self.interpret(self.weigh(samples, rate), grammar)
        if grammar:
            raise AudioError(
                f"{source.name}: a grammar describes one utterance, of at most {LONGEST_UTTERANCE} s: "
                "for several, stream the audio to `mmf recognize -` or `Recognizer.listen`"
            )
        from mmf.recognition.live import Listener

        words: list[Word] = []
        fullest = Result((), self.front_end.analyze(samples[:longest], rate), None)
        for result in Listener(self, rate, prompt=False).follow(chain([samples], blocks)):
            words += result.words
            fullest = result if len(result.words) > len(fullest.words) else fullest
        return Result(tuple(words), fullest.environment, fullest.model_set)

    def listen(
        self, sample_rate: Hertz, channels: int = 1, *, grammar: Grammar | None = None, pause: Seconds | None = None
    ) -> "Listener":
        """Open a stream, in which a `pause` of 0.35 s by default ends an utterance."""
        from mmf.recognition.live import PAUSE, Listener

        return Listener(self, sample_rate, channels, grammar, PAUSE if pause is None else pause)

    def align(self, audio: AudioInput, sample_rate: Hertz | None = None, *, text: str) -> Result:
        """The times of the words of `text`, in a recording of any length."""
        from mmf.recognition.alignment import align

        return align(self, open_audio(audio, sample_rate), text)

    def check(self, grammar: Grammar | None) -> None:
        """Refuse a grammar that has unknown words or is too large."""
        if grammar is None:
            return
        if not isinstance(grammar, Grammar):
            raise SettingError(f"a grammar must be an mmf.Grammar, got {type(grammar).__name__}")
        self._matcher(grammar)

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
        """The words of a free loop. Their times count from `start`."""
        if (frames := evidence.frames(start)) is None:
            return []
        penalty = self.insertion_penalty if insertion_penalty is None else insertion_penalty
        return self._free_words(evidence, frames, penalty)

    def interpret(
        self,
        evidence: Evidence,
        grammar: Grammar | None = None,
        start: Seconds = 0,
        within: tuple[Seconds, Seconds] | None = None,
    ) -> Result:
        """Decode evidence that began at `start`. Without a grammar, words may be sought only `within` two times."""
        words: list[Word] = []
        match, frames = 0.0 if grammar else None, evidence.frames(start)
        if frames and within:
            frames = frames.between(*within)
        if frames and grammar:
            scoring = (self.transitions(evidence.model_set), self.insertion_penalty)
            words, match = self._matcher(grammar)(evidence, frames, *scoring)
        elif frames:
            words = self._free_words(evidence, frames, self.insertion_penalty)
        return Result(tuple(words), evidence.environment, evidence.model_set, match)

    def transitions(self, condition: Condition | None) -> Floats:
        return (self.database.sets[condition].model if condition else self.database.multi_style).transitions

    def _free_words(self, evidence: Evidence, frames: ScoredFrames, penalty: float) -> list[Word]:
        key = (evidence.model_set, penalty)
        if key not in self._weights:
            self._weights[key] = self._network.weights(self.transitions(evidence.model_set), penalty)
        words = frames.words(viterbi(self._network, self._weights[key], frames.log_likelihoods), self._network.topology)
        believed = frames.log_posteriors is None or credible(confidences(words), evidence.environment.snr_db)
        return words if believed else []

    def _matcher(self, grammar: Grammar) -> "Matcher":
        from mmf.recognition.matching import matcher

        return matcher(grammar, self.database)
