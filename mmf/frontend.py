"""The preprocessing hook: which noise is present, how loud, and which model set suits it."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mmf.audio import AudioInput, like_input, open_audio
from mmf.audio.arrays import Resampler
from mmf.audio.channels import at_best_snr
from mmf.audio.mixing import check_snr
from mmf.audio.pieces import at_least_shortest
from mmf.audio.source import AudioArray, Source
from mmf.database import DEFAULT_SNRS_DB, Condition, Database
from mmf.database.checks import check_preprocessing
from mmf.errors import SettingError
from mmf.features.settings import FeatureSettings
from mmf.files.storage import PathLike
from mmf.noise.classifier import NoiseClassifier
from mmf.noise.detector import global_snr
from mmf.observation import BlockObserver, Observation
from mmf.units import Decibels, Hertz, Samples

if TYPE_CHECKING:
    from mmf.snr import Estimator, SnrEstimate

DETECTOR = "detector"


@dataclass(frozen=True)
class Environment:
    """The SNRs are None without speech, and the noise is None in digital silence."""

    noise: str | None = None  # the nearest known type
    familiar: bool = False  # whether it really resembles that type
    snr_db: Decibels | None = None
    global_snr_db: Decibels | None = None
    speech_fraction: float = 0.0
    uncertainty_db: Decibels | None = None  # of the SNRs, from estimators that give one


@dataclass(frozen=True, eq=False)
class Decision:
    environment: Environment
    model_set: Condition | None  # None: the multi-style set
    audio: Samples  # at the input's rate, length and gain; enhanced only if preprocessing is on


class FrontEnd:
    """`snr_estimator` is one of `mmf.snr.ESTIMATORS`, a trained estimator's folder, or the paper's "detector".

    `preprocessing` is an enhancement method, or "none"; by default, what the database was trained with.
    """

    def __init__(self, database: Database, *, snr_estimator: str = "default", preprocessing: str | None = None) -> None:
        self.database = database
        self.estimator = None if snr_estimator == DETECTOR else _load_estimator(snr_estimator)
        self.preprocessing = check_preprocessing(preprocessing or database.preprocessing)

    @classmethod
    def load(cls, folder: PathLike | None = None, **settings: Any) -> Self:
        return cls(Database.load(folder), **settings)

    @classmethod
    def train(
        cls,
        noises: Mapping[str, AudioInput | Sequence[AudioInput]],
        sample_rate: Hertz | None = None,
        *,
        snrs_db: Iterable[Decibels] = DEFAULT_SNRS_DB,
        preprocessing: str | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> Self:
        """Learn from noise alone: each name has a recording, or a list of them. It selects among `snrs_db`."""
        if not isinstance(noises, Mapping) or not noises or not all(isinstance(name, str) for name in noises):
            raise SettingError('give each noise a name and a recording, as in {"fan": "fan.wav"}')
        levels = sorted(set(map(float, snrs_db)))
        for snr_db in levels:
            check_snr(snr_db)
        features, preprocessing = FeatureSettings(), check_preprocessing(preprocessing)
        recordings = {
            name: [open_audio(each, sample_rate).mono(features.sample_rate) for each in _as_list(audio)]
            for name, audio in noises.items()
        }
        classifier = NoiseClassifier.train(recordings, features, seed=seed)
        sets = tuple(Condition(name, snr_db) for name in noises for snr_db in levels)
        return cls(Database(features, classifier, preprocessing=preprocessing, named_sets=sets), **settings)

    def save(self, folder: PathLike) -> None:
        """Store the database, for `load` and for `--db`."""
        self.database.save(folder)

    def __call__(self, audio: AudioInput, sample_rate: Hertz | None = None) -> Decision:
        source = open_audio(audio, sample_rate)
        source.keep()
        environment = self.analyze(source)
        if self.preprocessing:
            from mmf.enhancement.stream import enhance_blocks, join_blocks

            samples = join_blocks(enhance_blocks(source, method=self.preprocessing), audio)
        elif isinstance(source, AudioArray) and source is not audio:
            samples = like_input(source.samples, audio)  # type: ignore[arg-type]
        else:
            samples = source.mono() if source.channels == 1 else source.read()
        return Decision(environment, self.select(environment), samples)

    def analyze(self, audio: AudioInput, sample_rate: Hertz | None = None) -> Environment:
        """Of channels that hold different sounds, the one with the highest SNR is described."""
        return at_best_snr(open_audio(audio, sample_rate), self._analyze_mono)

    def _analyze_mono(self, source: Source) -> Environment:
        """One pass serves the observer and the estimator."""
        settings, rate = self.database.features, source.sample_rate
        observer, resampler = BlockObserver(settings), Resampler(rate, settings.sample_rate)

        def observed() -> Iterator[Samples]:
            for block in at_least_shortest(source):
                observer.add(resampler(block))
                yield block
            if len(rest := resampler.flush()):
                observer.add(rest)

        blocks = observed()
        snr = self.estimator.estimate(blocks, rate) if self.estimator else None
        deque(blocks, maxlen=0)
        return self._environment(observer.observation(), snr)

    def describe(self, observation: Observation | None, blocks: Iterable[Samples], sample_rate: Hertz) -> Environment:
        """The environment of audio that has been observed already. The SNR estimator reads its mono `blocks`."""
        snr = self.estimator.estimate(blocks, sample_rate) if self.estimator and observation else None
        return self._environment(observation, snr)

    def _environment(self, observation: Observation | None, snr: "SnrEstimate | None") -> Environment:
        if observation is None:
            return Environment()
        activity = observation.activity
        noise, familiar, _ = self.database.classifier.classify(observation.bands, activity.noise)
        if snr:
            return Environment(noise, familiar, snr.snr_db, snr.global_snr_db, snr.speech_fraction, snr.uncertainty_db)
        if not activity.has_speech:
            return Environment(noise, familiar)
        fraction = int(np.count_nonzero(activity.speech)) / len(activity.speech)
        return Environment(noise, familiar, activity.snr_db, global_snr(observation.bands.power, activity), fraction)

    def select(self, environment: Environment) -> Condition | None:
        if environment.noise is None or environment.snr_db is None:
            return None
        return self.database.select(environment.noise, environment.snr_db)


def _as_list(audio: Any) -> Sequence[AudioInput]:
    """A list of numbers is one recording."""
    several = isinstance(audio, list | tuple) and not (audio and isinstance(audio[0], int | float | np.number))
    return audio if several else [audio]


def _load_estimator(name: str) -> "Estimator":
    from mmf.snr import load_estimator  # the paper's method needs none of that package

    return load_estimator(name)
