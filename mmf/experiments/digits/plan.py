"""The keys that every digit recipe has, and the stages that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from mmf.database import Condition
from mmf.errors import SettingError
from mmf.experiments.digits import model_stages
from mmf.experiments.digits.benchmarks import Aurora2, OpenBenchmark
from mmf.experiments.digits.own_data import OwnData
from mmf.experiments.stages import Stage
from mmf.scoring import AuroraCondition
from mmf.scoring.aurora import AVERAGED_SNRS_DB
from mmf.training.settings import TrainingSettings
from mmf.units import Decibels

_HMMLEARN_PASSES = 2  # for a selected set: each takes about 15 times as long as a built-in one


@dataclass(frozen=True)
class DigitRecipe:
    open_benchmark: OpenBenchmark = field(default_factory=OpenBenchmark)
    aurora2: Aurora2 | None = None  # replaces the open benchmark
    own_data: OwnData | None = None  # so does this
    training: TrainingSettings = field(default_factory=TrainingSettings)
    trainer: Literal["built-in", "hmmlearn"] = "built-in"

    def __post_init__(self) -> None:
        if self.training.listening.features.sample_rate != 8000:
            raise SettingError("the digit benchmarks are at 8000 Hz, so `sample_rate` must be too")
        if self.own_data and self.aurora2:
            raise SettingError("choose one of `[own_data]` and `[aurora2]`")

    @property
    def benchmark(self) -> OpenBenchmark | Aurora2 | OwnData:
        return self.own_data or self.aurora2 or self.open_benchmark

    @property
    def is_tuning(self) -> bool:
        """Whether it scores development data."""
        if self.own_data:
            return self.own_data.development
        return not self.aurora2 and self.open_benchmark.split == "development"

    @property
    def known_noises(self) -> tuple[str, ...]:
        return self.benchmark.noise_names()["A"]

    def conditions(
        self, snrs_db: Sequence[Decibels | None] = AVERAGED_SNRS_DB, sets: str = "ABC"
    ) -> list[AuroraCondition]:
        names = self.benchmark.noise_names()
        return [AuroraCondition(name, noise, snr_db) for name in sets for noise in names[name] for snr_db in snrs_db]

    def with_listening(self, preprocessing: str | None = None, **features: Any) -> Self:
        listening = self.training.listening
        changed = replace(listening, features=replace(listening.features, **features))
        changed = replace(changed, preprocessing=preprocessing or listening.preprocessing)
        return replace(self, training=replace(self.training, listening=changed))

    def clean_trained_set(self) -> Stage:
        return self._from_flat_start(self.benchmark.training_speech())

    def multi_style_set(self) -> Stage:
        if mixed_already := self.benchmark.multi_condition_speech():
            return self._from_flat_start(mixed_already)
        return self._from_flat_start(self.benchmark.training_speech(), self.known_noises)

    def selected_set(self, condition: Condition) -> Stage:
        arguments = {
            "speech": self.benchmark.training_speech(),
            "noise": self.benchmark.training_noise(condition.noise),
            "condition": condition,
            "multi_style": self.multi_style_set(),
            "passes": self.training.selected_passes,
            **self._shared(),
        }
        if self.trainer == "hmmlearn":
            arguments |= {
                "aligner": replace(self, trainer="built-in").selected_set(condition),
                "passes": _HMMLEARN_PASSES,
            }
        return Stage(model_stages.selected_set, **arguments)

    def gathered_database(
        self, conditions: Iterable[Condition] | None = None, multi_style: Stage | None = None
    ) -> Stage:
        """By default, the paper's: every known noise at every training SNR."""
        if conditions is None:
            conditions = [Condition(noise, float(snr)) for noise in self.known_noises for snr in self.training.snrs_db]
        return Stage(
            model_stages.gather,
            multi_style=multi_style or self.multi_style_set(),
            sets={condition: self.selected_set(condition) for condition in conditions},
            noises=self.training_noises(),
            listening=self.training.listening,
            seed=self.training.seed,
            classifier=self.training.classifier,
        )

    def built_database(self) -> Stage:
        """The Gaussian sets and their exemplars, by the builder of `mmf train`."""
        material = {"speech": self.benchmark.training_speech(), "noises": self.training_noises()}
        return Stage(model_stages.whole_database, **material, settings=replace(self.training, network=None))

    def training_noises(self) -> dict[str, Stage]:
        return {name: self.benchmark.training_noise(name) for name in self.known_noises}

    def _from_flat_start(self, speech: list[Stage], noises: Sequence[str] = ()) -> Stage:
        arguments = {
            "speech": speech,
            "noises": [self.benchmark.training_noise(name) for name in noises],
            "snrs_db": self.training.multi_style_snrs_db if noises else (),
            "states": self.training.states,
            **self._shared(),
        }
        built_in = Stage(model_stages.multi_style_set, **arguments)
        return (
            built_in
            if self.trainer == "built-in"
            else Stage(model_stages.multi_style_set, **arguments, aligner=built_in)
        )

    def _shared(self) -> dict[str, Any]:
        return {"listening": self.training.listening, "schedule": self.training.schedule, "seed": self.training.seed}
