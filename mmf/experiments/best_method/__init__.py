"""What `best` gains over the baselines, where the gain comes from, and how it behaves off the benchmark."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import PositiveInt, TypeAdapter

from mmf.errors import SettingError
from mmf.experiments import multiple_model
from mmf.experiments.best_method.adaptation import report_adaptation, with_specialists
from mmf.experiments.best_method.new_material import report_examples, report_speakers
from mmf.experiments.best_method.rejection import report_rejection
from mmf.experiments.report import Report
from mmf.experiments.stages import Runner
from mmf.training.settings import NetworkSettings

_BASELINES = ("mtr", "cmvn-mtr")


@dataclass(frozen=True)
class BestRecipe(multiple_model.MultipleModelRecipe):
    methods: tuple[str, ...] = ()
    ablations: dict[str, dict[str, Any]] = field(default_factory=dict)  # changes to `training.network`, by name
    margins: bool = False  # `best` against both multi-style baselines, set by set
    rejection: bool = False  # noise alone, other speech, and the calibration of confidence
    adapt: bool = False  # each Set B noise, before and after `mmf adapt`
    new_speakers: tuple[str, ...] = ()  # of FSDD, each left out of training in turn
    examples_a_word: tuple[PositiveInt, ...] = ()
    noisy_examples: tuple[PositiveInt, ...] = ()  # the same, of recordings that are noisy already

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.training.network is None or self.aurora2 or self.own_data:
            raise SettingError("this experiment needs `[training.network]` and the open benchmark")
        for changes in self.ablations.values():
            TypeAdapter(NetworkSettings).validate_python(changes, extra="forbid")

    def with_network(self, **changes: Any) -> "BestRecipe":
        network = replace(self.training.network or NetworkSettings(), **changes)
        return replace(self, training=replace(self.training, network=network))


def run(recipe: BestRecipe, runner: Runner, report: Report) -> None:
    multiple_model.run(recipe, runner, report)
    if recipe.margins:
        _report_margins(recipe, runner, report)
    if recipe.ablations:
        _report_ablations(recipe, runner, report)
    if recipe.rejection:
        report_rejection(recipe, runner, report)
    if recipe.adapt:
        report_adaptation(recipe, runner, report)
    if recipe.new_speakers:
        report_speakers(recipe, recipe.new_speakers, runner, report)
    if recipe.examples_a_word:
        report_examples(recipe, recipe.examples_a_word, recipe.noisy_examples, runner, report)


def _report_margins(recipe: BestRecipe, runner: Runner, report: Report) -> None:
    systems = {name: recipe.system(name) for name in (*_BASELINES, "best")}
    outcomes = recipe.evaluate(runner, systems)
    best = outcomes.pop("best")
    rows = [{"system": "best", **best.summary()}]
    rows += [{"system": name, **each.summary(), **best.difference_from(each)} for name, each in outcomes.items()]
    report.table("margins", "WER (%), and how `best` differs from each system", rows)


def _report_ablations(recipe: BestRecipe, runner: Runner, report: Report) -> None:
    systems = {"best": recipe.system("best"), "a network selected for each known noise": with_specialists(recipe)}
    systems |= {name: recipe.with_network(**changes).system("best") for name, changes in recipe.ablations.items()}
    outcomes = recipe.evaluate(runner, systems | {"no network (paper)": recipe.system("paper")})
    rows = [{"system": name, **outcome.summary(outcomes["best"])} for name, outcome in outcomes.items()]
    report.table("ablation", "WER (%) with and without each part, and the difference from `best`", rows)
