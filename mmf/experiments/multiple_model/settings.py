"""The recipe's keys, and the systems that they name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from mmf.database import BUNDLED_DIGITS
from mmf.errors import SettingError, check_choice
from mmf.experiments.digits import model_stages
from mmf.experiments.digits.evaluation import Outcome, System, evaluate
from mmf.experiments.digits.own_code import OwnFrontEnd, OwnFunction, OwnMethod
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.material import training_material
from mmf.experiments.stages import Runner, Stage
from mmf.methods import METHODS
from mmf.scoring import AuroraCondition
from mmf.training.settings import Listening

PAPER_METHODS = ("mtr", "select", "jac", "zjac", "interp", "paper")
# The baselines have one model set each. "reference" is the multi-style set with log energy in the place of c0.
_BASELINE_FEATURES = {"cmvn-mtr": {"cmvn": True}, "reference": {"log_energy": True}}
_PENALTIES: dict[str, float | None] = {
    **{name: method.insertion_penalty for name, method in METHODS.items()},
    "best": None,  # a network brings its own
    "clean-trained": -10.0,
    "cmvn-mtr": 10.0,
    "reference": METHODS["mtr"].insertion_penalty,
}


@dataclass(frozen=True)
class MultipleModelRecipe(DigitRecipe):
    methods: tuple[str, ...] = PAPER_METHODS  # Table 2's rows: methods and baselines
    by_snr: tuple[str, ...] = ()  # those that get a noise-by-SNR table, with clean and −5 dB
    oracles: bool = False  # Fig. 5
    weights: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()  # values of λ to try
    snr_estimators: tuple[str, ...] = ()  # to drive `paper`'s selection
    preprocessing: tuple[str, ...] = ()  # enhancement methods to train and test with
    adapt: bool = False  # `paper` in each Set B noise, before and after `mmf adapt`
    sharpen: NonNegativeInt = 0  # passes of MMI in the larger corpora's noises, which the paper does not have
    keep: Path | None = None  # a folder to store the database in
    database: Path | None = None  # one to score as it is, with no training
    typed_words: bool = False  # `best` takes the words as typed, and no layer is trained for them
    penalties: dict[str, float] = field(default_factory=dict)  # in the place of the tuned insertion penalties
    penalty_sweep: tuple[float, ...] = ()  # give each system the best of these
    own_methods: dict[str, OwnMethod] = field(default_factory=dict)  # further systems, by name

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (*self.methods, *self.by_snr, *self.penalties):
            check_choice("method or baseline", name, (*_PENALTIES, *self.own_methods))
        for name, own in self.own_methods.items():
            check_choice("method or baseline", own.method, _PENALTIES)
            if name in _PENALTIES or not re.fullmatch(r"[\w-]+", name):
                raise SettingError(f"`own_methods.{name}` needs a name of its own, of letters, digits and hyphens")
        for method in self.preprocessing:
            Listening(preprocessing=method)
        if self.database and (self.keep or self.preprocessing):
            raise SettingError("`database` is scored as it is, so it cannot go with `keep` or `preprocessing`")
        if self.adapt and (self.benchmark is not self.open_benchmark or self.is_tuning):
            raise SettingError("`adapt` needs the open benchmark's test split, whose Set B has halves to spare")
        if self.penalty_sweep and not self.is_tuning:
            raise SettingError('`penalty_sweep` tunes, so it needs split = "development", or `own_data.development`')

    def system(self, name: str, **options: Any) -> System:
        if own := self.own_methods.get(name):
            return self._own_system(name, own)
        penalties = self.penalty_sweep or (self.penalties.get(name, _PENALTIES[name]),)
        if name == "clean-trained":
            return System(self.gathered_database([], self.clean_trained_set()), "mtr", penalties)
        if name in _BASELINE_FEATURES or (name == "mtr" and not self._is_whole):
            listening = self.with_listening(None, **_BASELINE_FEATURES.get(name, {}))
            return System(listening.gathered_database([]), "mtr", penalties)
        return System(self.with_network() if name == "best" else self.gaussians(), name, penalties, options)

    def gaussians(self) -> Stage | Path:
        if self.database:
            return self.database.expanduser().absolute()
        trained = self.built_database() if self._is_whole else self.gathered_database()
        if not self.sharpen:
            return trained
        sounds = {"speech": self.benchmark.training_speech(), "material": training_material(hold_out=False)}
        return Stage(model_stages.sharpen, gaussians=trained, **sounds, passes=self.sharpen, seed=self.training.seed)

    def with_network(self) -> Stage | Path:
        if self.database:
            return self.gaussians()
        if self.typed_words:
            return Stage(model_stages.with_typed_words, [BUNDLED_DIGITS], gaussians=self.gaussians())
        material = {"speech": self.benchmark.training_speech(), "noises": self.training_noises()}
        return Stage(
            model_stages.with_word_layer,
            [BUNDLED_DIGITS],
            gaussians=self.gaussians(),
            **material,
            settings=self.training,
        )

    @property
    def _is_whole(self) -> bool:
        """Otherwise each set is a stage, which recipes share and workers train side by side."""
        return bool(self.database or self.keep or self.adapt or self.sharpen)

    def _own_system(self, name: str, own: OwnMethod) -> System:
        listening = self.training.listening
        if own.front_end:
            listening = OwnFrontEnd(**vars(listening), function=OwnFunction.find(own.front_end))
        base = replace(self, training=replace(self.training, listening=listening)).system(own.method)
        penalties = self.penalty_sweep or (self.penalties.get(name, base.penalties[0]),)
        recognize = OwnFunction.find(own.recognize) if own.recognize else None
        return replace(base, penalties=penalties, listening=listening, recognize=recognize)

    def evaluate(
        self, runner: Runner, systems: Mapping[Any, System], conditions: Iterable[AuroraCondition] | None = None
    ) -> dict[Any, Outcome]:
        """Each outcome is scored under its best penalty, where a sweep gives a choice."""
        audio = {condition: self.benchmark.test_audio(condition) for condition in conditions or self.conditions()}
        outcomes = evaluate(runner, {name: (system, audio) for name, system in systems.items()})
        choices = range(len(self.penalty_sweep) or 1)
        return {
            name: min((replace(outcome, choice=each) for each in choices), key=lambda each: each.pooled().errors)
            for name, outcome in outcomes.items()
        }
