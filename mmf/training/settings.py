"""What a database is trained with. The defaults are the paper's and the Aurora reference recognizer's."""

from dataclasses import dataclass, field

from mmf.database.checks import check_preprocessing
from mmf.errors import SettingError
from mmf.features.settings import FeatureSettings
from mmf.noise.classifier import ClassifierSettings
from mmf.units import Decibels, Samples


@dataclass(frozen=True)
class Schedule:
    """Baum-Welch passes, and the Gaussians a word state and a silence state has in each round."""

    passes: tuple[int, ...] = (3, 3, 3, 7)
    word_gaussians: tuple[int, ...] = (1, 1, 2, 3)
    silence_gaussians: tuple[int, ...] = (1, 2, 3, 6)
    variance_floor: float = 0.01  # times the global variance
    prior_frames: float = 10  # of the pooled variance, which steady the variances of rare words

    def __post_init__(self) -> None:
        rounds = (self.passes, self.word_gaussians, self.silence_gaussians)
        if len({len(values) for values in rounds}) != 1 or min(min(values, default=0) for values in rounds) < 1:
            raise SettingError("passes, word_gaussians and silence_gaussians need one positive number a round")


@dataclass(frozen=True)
class Listening:
    """How training audio becomes features: the database repeats it in recognition."""

    features: FeatureSettings = field(default_factory=FeatureSettings)
    preprocessing: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "preprocessing", check_preprocessing(self.preprocessing))

    def filtered(self, samples: Samples) -> Samples:
        """Where an experiment puts a front end of its own, which no database stores."""
        return samples


@dataclass(frozen=True)
class NetworkSettings:
    """Of the layer that the words get on top of the speech network."""

    steps: int = 700  # of 30 s of audio each
    width: int = 384

    def __post_init__(self) -> None:
        if self.steps < 30 or self.width < 1:
            raise SettingError("a network needs at least 30 steps and a positive width")

    @classmethod
    def for_corpus(cls, spoken_words: int) -> "NetworkSettings":
        """More speech repays longer training."""
        return cls(min(max(spoken_words // 2, cls.steps), 3000))


@dataclass(frozen=True)
class TrainingSettings:
    listening: Listening = field(default_factory=Listening)
    schedule: Schedule = field(default_factory=Schedule)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    states: int | None = None  # for every word; None follows each word's length
    snrs_db: tuple[Decibels, ...] = (5, 10, 20)
    multi_style_snrs_db: tuple[Decibels, ...] = (20, 15, 10, 5)  # with clean speech, in equal shares
    selected_passes: int = 7  # that turn the multi-style set into a selected one
    network: NetworkSettings | None = None  # for `best`
    seed: int = 0
