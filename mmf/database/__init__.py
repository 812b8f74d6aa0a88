"""The model database: a multi-style set, a set for each noise and SNR, and what selects among them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from mmf.database import checks
from mmf.database.exemplars import Exemplars
from mmf.database.neural_density import NeuralDensity
from mmf.errors import ModelError, check_choice
from mmf.features.gaussians import GaussianMixtures
from mmf.features.settings import FeatureSettings
from mmf.files import storage
from mmf.hmm import ModelSet, Topology
from mmf.noise.classifier import ClassifierSettings, NoiseClassifier
from mmf.units import Decibels, Floats

KIND = "model database"
FORMAT_VERSION = 1
BUNDLED_DIGITS = storage.BUNDLED / "digits"
DEFAULT_SNRS_DB: tuple[Decibels, ...] = (5, 10, 20)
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
    features: FeatureSettings
    classifier: NoiseClassifier
    multi_style: ModelSet
    sets: Mapping[Condition, NoisySet] = field(default_factory=dict)
    preprocessing: str | None = None  # the enhancement method that the training audio went through
    exemplars: Exemplars | None = None  # on which the models for a new noise are trained
    neural: NeuralDensity | None = None

    @property
    def words(self) -> tuple[str, ...]:
        return self.multi_style.topology.words

    def select(self, noise: str, snr_db: Decibels) -> Condition | None:
        """The noise's set nearest in SNR, or None for the multi-style set."""
        check_choice("noise", noise, self.classifier.noises)
        return nearest_condition(self.sets, noise, snr_db)

    def save(self, folder: storage.PathLike) -> None:
        words = dict(zip(self.words, self.multi_style.topology.state_counts, strict=True))
        settings, arrays = _selection_contents(self, words=words)
        arrays |= self.multi_style.to_arrays("multi_style")
        for position, noisy in enumerate(self.sets.values()):
            arrays |= noisy.to_arrays(f"sets/{position}")
        if self.exemplars:
            arrays |= self.exemplars.to_arrays()
        networks: dict[str, bytes] = {}
        if self.neural:
            neural_arrays, networks = self.neural.to_contents()
            arrays, settings["specialists"] = arrays | neural_arrays, list(self.neural.specialists)
        storage.save(folder, KIND, FORMAT_VERSION, storage.Contents(settings, arrays, networks))

    @classmethod
    def load(cls, folder: storage.PathLike | None = None) -> "Database":
        """Open a stored database; by default, the bundled digits."""
        database = load_database(folder)
        if isinstance(database, NoiseDatabase):
            raise ModelError(
                f"{folder}: was trained from noise alone, so it has no word models to recognise with or adapt: "
                "run `mmf train` again, with DATA for words or with more noises"
            )
        return database

    @classmethod
    def _from_contents(cls, contents: storage.Contents, source: str) -> Self:
        settings, arrays = contents.settings, contents.arrays
        selection = NoiseDatabase._from_contents(contents, source)
        features, classifier = selection.features, selection.classifier
        topology = Topology(tuple(settings["words"]), tuple(settings["words"].values()))
        checks.check_topology(topology)
        multi_style, sets = ModelSet.from_arrays(topology, arrays, "multi_style"), {}
        checks.check_model_set(multi_style, features, "the multi-style set")
        for position, condition in enumerate(selection.sets):
            sets[condition] = noisy = NoisySet.from_arrays(topology, arrays, f"sets/{position}")
            checks.check_model_set(noisy.model, features, str(condition))
            checks.check_numbers(noisy.noise_cepstrum, (features.cepstra,), str(condition))
        if (exemplars := Exemplars.from_arrays(arrays)) is not None:
            checks.expect(exemplars.fits(features.filters, topology.states, len(topology.words)), "the exemplars")
        if neural := NeuralDensity.from_contents(contents, settings.get("specialists", ())):
            neural = checks.checked_density(neural, features.filters, topology.states, classifier.noises, source)
        return cls(features, classifier, multi_style, sets, selection.preprocessing, exemplars, neural)


@dataclass(frozen=True, eq=False)
class NoiseDatabase:
    """All that a front end needs. Its `sets` are names only: the models are another recognizer's."""

    features: FeatureSettings
    classifier: NoiseClassifier
    sets: tuple[Condition, ...]
    preprocessing: str | None = None

    def select(self, noise: str, snr_db: Decibels) -> Condition | None:
        check_choice("noise", noise, self.classifier.noises)
        return nearest_condition(self.sets, noise, snr_db)

    def save(self, folder: storage.PathLike) -> None:
        if storage.check_replaceable(Path(folder), KIND) and isinstance(load_database(folder), Database):
            raise ModelError(f"{folder}: holds word models, which training from noise alone would destroy")
        storage.save(folder, KIND, FORMAT_VERSION, storage.Contents(*_selection_contents(self)))

    @classmethod
    def _from_contents(cls, contents: storage.Contents, source: str) -> Self:
        classifier, sets = _stored_classifier(contents), tuple(Condition(*each) for each in contents.settings["sets"])
        checks.check_selection(classifier, sets)
        return cls(
            classifier.features, classifier, sets, checks.check_preprocessing(contents.settings["preprocessing"])
        )


def load_database(folder: storage.PathLike | None = None) -> Database | NoiseDatabase:
    """Open a database with or without words; by default, the bundled digits."""
    folder = BUNDLED_DIGITS if folder is None else folder
    contents = storage.load(folder, KIND, FORMAT_VERSION)
    try:
        return (Database if "words" in contents.settings else NoiseDatabase)._from_contents(contents, str(folder))
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise ModelError(f"{folder}: an incomplete or inconsistent {KIND} ({error})") from error


def _selection_contents(database: Database | NoiseDatabase, **more: Any) -> tuple[dict[str, Any], dict[str, Floats]]:
    classifier = database.classifier
    settings = {
        "features": asdict(database.features),
        "preprocessing": database.preprocessing,
        **more,
        "noises": classifier.noises,
        "classifier": asdict(classifier.settings),
        "sets": list(database.sets),
    }
    arrays = {**classifier.models.to_arrays("classifier"), "classifier/typical_scores": classifier.typical_scores}
    return settings, arrays


def _stored_classifier(contents: storage.Contents) -> NoiseClassifier:
    return NoiseClassifier(
        tuple(contents.settings["noises"]),
        GaussianMixtures.from_arrays(contents.arrays, "classifier"),
        contents.arrays["classifier/typical_scores"],
        FeatureSettings(**contents.settings["features"]),
        ClassifierSettings(**contents.settings["classifier"]),
    )
