"""The recipe's keys, and the systems that they name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mmf.errors import SettingError, check_choice
from mmf.experiments.digits.evaluation import Outcome, System, evaluate
from mmf.experiments.digits.own_code import OwnFrontEnd, OwnFunction, OwnMethod, OwnSystem
from mmf.experiments.digits.plan import DigitRecipe
from mmf.experiments.stages import Runner
from mmf.methods import METHODS
from mmf.scoring import AuroraCondition
from mmf.training.settings import Listening

PAPER_METHODS = ("mtr", "select", "jac", "zjac", "interp", "paper")
# One model set each. "reference" is the multi-style set with log energy in the place of c0.
BASELINE_PENALTIES = {"clean-trained": -10.0, "cmvn-mtr": 10.0, "reference": METHODS["mtr"].insertion_penalty}
_SYSTEMS = (*METHODS, *BASELINE_PENALTIES)


@dataclass(frozen=True)
class MultipleModelRecipe(DigitRecipe):
    methods: tuple[str, ...] = PAPER_METHODS  # Table 2's rows: methods and baselines
    by_snr: tuple[str, ...] = ()  # those that get a noise-by-SNR table, with clean and −5 dB
    oracles: bool = False  # Fig. 5
    weights: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()  # values of λ to try
    snr_estimators: tuple[str, ...] = ()  # to drive `paper`'s selection
    preprocessing: tuple[str, ...] = ()  # enhancement methods to train and test with
    keep: Path | None = None  # a folder to store the database in
    penalties: dict[str, float] = field(default_factory=dict)  # in the place of the tuned insertion penalties
    penalty_sweep: tuple[float, ...] = ()  # give each system the best of these
    own_methods: dict[str, OwnMethod] = field(default_factory=dict)  # further systems, by name

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (*self.methods, *self.by_snr, *self.penalties):
            check_choice("method or baseline", name, (*_SYSTEMS, *self.own_methods))
        for name, own in self.own_methods.items():
            check_choice("method or baseline", own.method, _SYSTEMS)
            if name in _SYSTEMS or not re.fullmatch(r"[\w-]+", name):
                raise SettingError(f"`own_methods.{name}` needs a name of its own, of letters, digits and hyphens")
        for method in self.preprocessing:
            Listening(preprocessing=method)
        tunable = self.own_data.development if self.own_data else self.open_benchmark.split == "development"
        if self.penalty_sweep and (self.aurora2 or not tunable):
            raise SettingError('`penalty_sweep` tunes, so it needs split = "development", or `own_data.development`')

    def system(self, name: str, **options: Any) -> System:
        if own := self.own_methods.get(name):
            return self._own_system(name, own)
        penalty = BASELINE_PENALTIES[name] if name in BASELINE_PENALTIES else METHODS[name].insertion_penalty
        penalties = self.penalty_sweep or (self.penalties.get(name, penalty),)
        if name == "clean-trained":
            return System(self.database([], self.clean_trained_set()), "mtr", penalties)
        if name in ("mtr", *BASELINE_PENALTIES):
            features = {"cmvn-mtr": {"cmvn": True}, "reference": {"log_energy": True}}.get(name, {})
            return System(self.with_listening(None, **features).database([]), "mtr", penalties)
        return System(self.best_database() if name == "best" else self.database(), name, penalties, options)

    def _own_system(self, name: str, own: OwnMethod) -> OwnSystem:
        listening = self.training.listening
        if own.front_end:
            listening = OwnFrontEnd(**vars(listening), function=OwnFunction.find(own.front_end))
        base = replace(self, training=replace(self.training, listening=listening)).system(own.method)
        penalties = self.penalty_sweep or (self.penalties.get(name, base.penalties[0]),)
        recognize = OwnFunction.find(own.recognize) if own.recognize else None
        return OwnSystem(base.database, base.method, penalties, listening=listening, recognize=recognize)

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
