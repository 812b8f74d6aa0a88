"""The model database: a multi-style set, a set for each noise and SNR, what selects among them, and a network."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from mmf.database import checks
from mmf.database.exemplars import Exemplars
from mmf.database.speech_network import SpeechNetwork
from mmf.database.state_network import StateNetwork
from mmf.errors import ModelError, check_choice
from mmf.features.gaussians import GaussianMixtures
from mmf.features.settings import FeatureSettings
from mmf.files import storage
from mmf.hmm import ModelSet, Topology
from mmf.noise.classifier import ClassifierSettings, NoiseClassifier
from mmf.units import Decibels, Floats

KIND = "model database"
FORMAT_VERSION = 2
BUNDLED_DIGITS = storage.BUNDLED / "digits"
DEFAULT_SNRS_DB: tuple[Decibels, ...] = (5, 10, 20)
_NO_WORDS = (
    "was trained from noise alone, so it has no word models to recognise with or adapt: "
    "run `mmf train` again, with DATA for words or with more noises"
)
_CLEAN_MARGIN: Decibels = 7.5  # this far above the quietest set, the multi-style set, which knows clean speech, is used


class Condition(NamedTuple):
    noise: str
    snr_db: Decibels

    def __str__(self) -> str:
        return f"{self.noise}@{self.snr_db:g}dB"


def nearest_condition(conditions: Iterable[Condition], noise: str, snr_db: Decibels) -> Condition | None:
    """None if the noise has no condition, or the audio is much cleaner than all of them."""
    own = sorted(condition for condition in conditions if condition.noise == noise)
    if not own or snr_db > own[-1].snr_db + _CLEAN_MARGIN:
        return None
    return min(own, key=lambda condition: abs(condition.snr_db - snr_db))


@dataclass(frozen=True, eq=False)
class NoisySet:
    """A model set, and the mean cepstrum of the noise that it was trained in."""

    model: ModelSet
    noise_cepstrum: Floats

    def to_arrays(self, prefix: str) -> dict[str, Floats]:
        return {**self.model.to_arrays(prefix), f"{prefix}/noise_cepstrum": self.noise_cepstrum}

    @classmethod
    def from_arrays(cls, topology: Topology, arrays: dict[str, Floats], prefix: str) -> Self:
        return cls(ModelSet.from_arrays(topology, arrays, prefix), arrays[f"{prefix}/noise_cepstrum"])


@dataclass(frozen=True, eq=False)
class Database:
    """One that was trained from noise alone has no words. It only names its sets, which are another recognizer's."""

    features: FeatureSettings
    classifier: NoiseClassifier
    word_models: ModelSet | None = None  # the multi-style set
    sets: Mapping[Condition, NoisySet] = field(default_factory=dict)
    preprocessing: str | None = None  # the enhancement method that the Gaussians' training audio went through
    exemplars: Exemplars | None = None  # on which the sets for a new noise are trained
    network: SpeechNetwork | None = None
    state_network: StateNetwork | None = None
    named_sets: tuple[Condition, ...] = ()

    @property
    def multi_style(self) -> ModelSet:
        if self.word_models is None:
            raise ModelError(f"the database {_NO_WORDS}")
        return self.word_models

    @property
    def words(self) -> tuple[str, ...]:
        return self.word_models.topology.words if self.word_models else ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(self.sets) or self.named_sets

    def select(self, noise: str, snr_db: Decibels) -> Condition | None:
        """The noise's set nearest in SNR, or None for the multi-style set."""
        check_choice("noise", noise, self.classifier.noises)
        return nearest_condition(self.conditions, noise, snr_db)

    def save(self, folder: storage.PathLike) -> None:
        if not self.words and storage.check_replaceable(Path(folder), KIND) and self.load(folder).words:
            raise ModelError(f"{folder}: holds word models, which training from noise alone would destroy")
        classifier = self.classifier
        settings: dict[str, Any] = {
            "features": asdict(self.features),
            "preprocessing": self.preprocessing,
            "noises": classifier.noises,
            "classifier": asdict(classifier.settings),
            "sets": self.conditions,
        }
        arrays = {**classifier.models.to_arrays("classifier"), "classifier/typical_scores": classifier.typical_scores}
        if self.word_models:
            settings["words"] = dict(zip(self.words, self.word_models.topology.state_counts, strict=True))
            arrays |= self.word_models.to_arrays("multi_style")
        for position, noisy in enumerate(self.sets.values()):
            arrays |= noisy.to_arrays(f"sets/{position}")
        if self.exemplars:
            arrays |= self.exemplars.to_arrays()
        networks: dict[str, bytes] = {}
        for part in (each.to_contents() for each in (self.network, self.state_network) if each):
            settings, arrays, networks = settings | part.settings, arrays | part.arrays, networks | part.networks
        storage.save(folder, KIND, FORMAT_VERSION, storage.Contents(settings, arrays, networks))

    @classmethod
    def load(cls, folder: storage.PathLike | None = None) -> Self:
        """Open a stored database; by default, the bundled one."""
        folder = BUNDLED_DIGITS if folder is None else folder
        contents = storage.load(folder, KIND, FORMAT_VERSION)
        try:
            return cls._from_contents(contents, str(folder))
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise ModelError(f"{folder}: an incomplete or inconsistent {KIND} ({error})") from error

    @classmethod
    def load_with_words(cls, folder: storage.PathLike | None = None) -> Self:
        if not (database := cls.load(folder)).words:
            raise ModelError(f"{folder}: {_NO_WORDS}")
        return database

    @classmethod
    def _from_contents(cls, contents: storage.Contents, source: str) -> Self:
        """Everything is checked here, as it is read."""
        settings, arrays = contents.settings, contents.arrays
        features = FeatureSettings(**settings["features"])
        conditions = tuple(Condition(*each) for each in settings["sets"])
        classifier = NoiseClassifier(
            tuple(settings["noises"]),
            GaussianMixtures.from_arrays(arrays, "classifier"),
            arrays["classifier/typical_scores"],
            features,
            ClassifierSettings(**settings["classifier"]),
        )
        checks.check_selection(classifier, conditions)
        preprocessing = checks.check_preprocessing(settings["preprocessing"])
        if "words" not in settings:
            return cls(features, classifier, preprocessing=preprocessing, named_sets=conditions)
        topology = Topology(tuple(settings["words"]), tuple(settings["words"].values()))
        checks.check_topology(topology)
        multi_style, sets = ModelSet.from_arrays(topology, arrays, "multi_style"), {}
        checks.check_model_set(multi_style, features, "the multi-style set")
        for position, condition in enumerate(conditions):
            sets[condition] = noisy = NoisySet.from_arrays(topology, arrays, f"sets/{position}")
            checks.check_model_set(noisy.model, features, str(condition))
            checks.check_numbers(noisy.noise_cepstrum, (features.cepstra,), str(condition))
        if (exemplars := Exemplars.from_arrays(arrays)) is not None:
            checks.expect(exemplars.fits(features.filters, topology.states, len(topology.words)), "the exemplars")
        if network := SpeechNetwork.from_contents(contents, source):
            checks.check_speech_network(network)
        if older := StateNetwork.from_contents(contents):
            older = checks.checked_density(older, features.filters, topology.states, classifier.noises, source)
        return cls(features, classifier, multi_style, sets, preprocessing, exemplars, network, older)


def bundled_network() -> SpeechNetwork:
    if (network := Database.load().network) is None:
        raise ModelError(f"{BUNDLED_DIGITS}: has no speech network: install mmf again")
    return network
